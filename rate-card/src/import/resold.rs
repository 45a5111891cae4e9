//! Models that a cloud resells. genai-prices gives them their maker's prices, and LiteLLM has the
//! cloud's own, with no history and without the dated names that responses carry.

use std::collections::{BTreeMap, BTreeSet};

use prism_receipt::Time;

use super::{blend::agree, genai, litellm};
use crate::card::key;
use crate::{Disagreement, Endpoint, Prices, Row};

/// Each cloud and a maker, and whether genai-prices says that the maker's prices hold there.
const MAKERS: [(&str, &str, bool); 7] = [
    ("azure", "openai", true),
    ("azure", "anthropic", true),
    ("azure", "deepseek", true),
    ("azure", "xai", true),
    ("azure", "moonshot", true),
    ("vertex", "anthropic", true),
    ("vertex", "google", false),
];

pub(super) fn follow_makers(endpoints: &mut [Endpoint]) {
    let (mut unasked, mut taken) = (BTreeMap::new(), BTreeSet::new());
    for (at, endpoint) in endpoints.iter().enumerate() {
        for name in endpoint.names().map(|name| key(&endpoint.provider, name)) {
            unasked.extend((!endpoint.needs_region).then(|| (name.clone(), at)));
            taken.insert(name);
        }
    }
    for at in BTreeSet::from_iter(unasked.values().copied()) {
        let resold = endpoints[at].clone();
        let mut makers = MAKERS.iter().filter(|(cloud, ..)| *cloud == resold.provider);
        let Some((made, same_prices)) = makers.find_map(|(_, maker, same_prices)| {
            let made = resold.names().find_map(|name| unasked.get(&key(maker, name)))?;
            Some((endpoints[*made].clone(), *same_prices))
        }) else {
            continue;
        };
        let snapshots: Vec<_> = made
            .names()
            .filter(|name| is_snapshot(name, &resold) && taken.insert(key(&resold.provider, name)))
            .collect();
        let lone = match &resold.prices[..] {
            [only] if same_prices && only.sources == [litellm::SOURCE] => Some(only),
            _ => None,
        };
        let earlier = lone.map(|ours| before(ours, &made.prices)).unwrap_or_default();
        for endpoint in endpoints.iter_mut() {
            if (&endpoint.provider, &endpoint.model) == (&resold.provider, &resold.model) {
                endpoint.aliases.extend(snapshots.iter().map(|name| name.to_string()));
                // No source has what other regions cost before the change.
                if let ([only], Some(last)) = (&mut endpoint.prices[..], earlier.last()) {
                    only.from = last.until;
                }
            }
        }
        endpoints[at].prices.splice(..0, earlier);
        endpoints[at].disagreements.extend(lone.into_iter().flat_map(|it| disputed(it, &made)));
    }
}

fn is_snapshot(name: &str, of: &Endpoint) -> bool {
    let undated = name.strip_suffix("-001").unwrap_or(litellm::undated(name));
    undated != name && of.names().any(|ours| ours == undated)
}

/// The maker's standard prices before it came to those that the cloud has now.
fn before(ours: &Prices, history: &[Prices]) -> Vec<Prices> {
    let standard = |prices: &Prices| {
        Vec::from_iter(prices.rows.iter().filter(|row| row.tier.is_none()).cloned())
    };
    let basic = |prices: &Prices| -> Vec<_> {
        let rates = |row: &Row| ["input", "output"].map(|meter| row.rates.get(meter).copied());
        standard(prices).iter().map(|row| (row.above, rates(row))).collect()
    };
    let begun = |it: &Prices| it.from <= Some(Time::start_of(ours.observed));
    let Some(same) = history.iter().rposition(|it| begun(it) && agree(it, ours)) else {
        return Vec::new();
    };
    let changed = history[..same].iter().rposition(|it| basic(it) != basic(&history[same]));
    let earlier = &history[..changed.map_or(0, |at| at + 1)];
    earlier.iter().map(|it| Prices { rows: standard(it), ..it.clone() }).collect()
}

fn disputed(ours: &Prices, made: &Endpoint) -> Vec<Disagreement> {
    let theirs = made
        .prices_at(Time::start_of(ours.observed))
        .filter(|it| it.sources.iter().any(|source| source == genai::SOURCE));
    let Some((ours, theirs)) = ours.standard().zip(theirs.and_then(Prices::standard)) else {
        return Vec::new();
    };
    let differs = |(meter, &rate): (&str, _)| {
        Some(Disagreement {
            source: genai::SOURCE.into(),
            row: ours.label(),
            meter: meter.into(),
            ours: rate,
            theirs: *theirs.rates.get(meter).filter(|theirs| **theirs != rate)?,
        })
    };
    ours.rates.iter().filter_map(differs).collect()
}
