//! One endpoint from what both sources say of it.

use prism_receipt::{Rates, Time};

use super::facts::Facts;
use super::{Group, Place, genai, litellm};
use crate::format::Modality;
use crate::history::{join, scaled};
use crate::{Disagreement, Endpoint, Prices, Row};

/// Whether they are of one price list: some row for short standard calls has the same basic rates.
pub(super) fn agree(ours: &Prices, theirs: &Prices) -> bool {
    let basic = |row: &Row| {
        ["input", "output"].map(|meter| row.rates.get(meter).copied().unwrap_or_default())
    };
    let mut plain = ours.rows.iter().filter(|row| row.tier.is_none() && row.above.is_none());
    theirs.standard().is_some_and(|theirs| plain.any(|ours| basic(ours) == basic(theirs)))
}

/// The endpoint, and one more for each region that costs extra.
pub(super) fn endpoints(place: &Place, group: &Group, facts: &Facts) -> Vec<Endpoint> {
    let mut aliases = group.names.clone();
    let own = group.genai.and_then(|model| aliases.iter().position(|name| *name == model.id));
    let model = aliases.remove(own.unwrap_or(0));
    if place.provider == "google" {
        aliases.extend(group.names.iter().map(|name| format!("models/{name}")));
    }
    let mut endpoint = Endpoint {
        provider: place.provider.into(),
        region: place.region.clone(),
        needs_region: place.needs_region,
        jurisdiction: facts.jurisdiction(place.provider, place.region.as_deref()),
        prices: group.genai.map(|model| model.history.clone()).unwrap_or_default(),
        aliases,
        model,
        ..Endpoint::default()
    };
    (endpoint.family, endpoint.reasoning) =
        facts.lineage(&endpoint.model, group.litellm.map(|it| it.reasons));
    if let Some(entry) = group.litellm.filter(|entry| !entry.prices.rows.is_empty()) {
        complete(&mut endpoint, &entry.prices);
    }
    if endpoint.prices.is_empty() {
        let sources = [group.genai.map(|_| genai::SOURCE), group.litellm.map(|_| litellm::SOURCE)];
        let sources: Vec<_> = sources.into_iter().flatten().collect();
        endpoint.unpriced = Some(format!("{} gave no price by the token", sources.join(" and ")));
    }
    describe_meters(&mut endpoint);

    let uplifts =
        group.litellm.iter().flat_map(|entry| &entry.uplifts).filter(|_| place.region.is_none());
    let uplifted = |&(region, factor): &(&str, _)| {
        let mut prices = endpoint.prices.clone();
        for row in prices.iter_mut().flat_map(|prices| &mut prices.rows) {
            row.rates = scaled(&row.rates, factor)?;
        }
        let (jurisdiction, region) =
            (facts.jurisdiction(place.provider, Some(region)), Some(region.into()));
        Some(Endpoint {
            region,
            needs_region: true,
            jurisdiction,
            prices,
            disagreements: Vec::new(),
            ..endpoint.clone()
        })
    };
    uplifts.filter_map(uplifted).chain([endpoint.clone()]).collect()
}

/// Adds LiteLLM's rows and meters to each period that is of the same price list.
fn complete(endpoint: &mut Endpoint, theirs: &Prices) {
    if endpoint.prices.is_empty() {
        return endpoint.prices.push(theirs.clone());
    }
    let mut disagreements = Vec::new();
    let ever_banded = endpoint.prices.iter().flat_map(|it| &it.rows).any(|row| row.above.is_some());
    for ours in &mut endpoint.prices {
        let is_current = ours.period().holds(Time::start_of(theirs.observed));
        let (agrees, mut blended) = (agree(ours, theirs), ours.clone());
        let has_windows = |prices: &Prices| prices.rows.iter().any(|row| !row.during.is_empty());
        if agrees && has_windows(ours) && has_windows(theirs) {
            // Only LiteLLM knows the days of the week.
            blended.rows.retain(|row| row.tier.is_some());
        }
        let mut fill = |label: String, ours: &mut Rates<'static>, theirs: &Rates| {
            for (meter, &rate) in theirs.iter() {
                match ours.get(meter) {
                    None if rate.is_zero() => {}
                    None => ours.set(meter.to_owned(), rate),
                    Some(&ours) if ours != rate && is_current => disagreements.push(Disagreement {
                        source: litellm::SOURCE.into(),
                        row: label.clone(),
                        meter: meter.into(),
                        ours,
                        theirs: rate,
                    }),
                    Some(_) => {}
                }
            }
        };
        // A band that genai-prices never had is one that it left out. One that it dropped is over.
        let known_band = |row: &Row| {
            !ever_banded || row.above.is_none() || ours.rows.iter().any(|it| it.above == row.above)
        };
        for row in &theirs.rows {
            match blended.rows.iter_mut().find(|ours| ours.same_calls(row)) {
                Some(ours) => fill(row.label(), &mut ours.rates, &row.rates),
                None if known_band(row) && (row.during.is_empty() || has_windows(ours)) => {
                    blended.rows.push(row.clone())
                }
                None if row.tier.is_none() => {
                    let mut flat = ours.standard().map(|it| it.rates.clone()).unwrap_or_default();
                    fill(row.label(), &mut flat, &row.rates);
                }
                None => {}
            }
        }
        fill("fees".into(), &mut blended.fees, &theirs.fees);
        if agrees && blended != *ours {
            blended.sources.push(litellm::SOURCE.into());
            *ours = Prices { observed: ours.observed.min(theirs.observed), ..blended };
        }
    }
    for prices in &mut endpoint.prices {
        prices.rows.sort_by_key(|row| (row.tier.clone(), row.above, !row.during.is_empty()));
    }
    join(&mut endpoint.prices);
    endpoint.disagreements = disagreements;
}

fn describe_meters(endpoint: &mut Endpoint) {
    let is_gemini =
        matches!(&*endpoint.provider, "google" | "vertex") && endpoint.model.starts_with("gemini");
    let rows = endpoint.prices.iter().flat_map(|prices| &prices.rows);
    let as_text = |(modality, name): &(Modality, &str)| {
        let has_own = |row: &Row| {
            row.rates
                .get(&format!("input_{name}"))
                .is_some_and(|own| Some(own) != row.rates.get("input"))
        };
        // Others charge more for audio, whether or not a source has the rate.
        (is_gemini || *modality == Modality::Image) && !rows.clone().any(has_own)
    };
    if endpoint.unpriced.is_none() {
        endpoint.as_text =
            Modality::ALL.into_iter().filter(as_text).map(|(modality, _)| modality).collect();
    }
}
