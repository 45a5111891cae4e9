//! Makes a card from the price data of genai-prices and LiteLLM.
//!
//! genai-prices has history, so its rates come first. LiteLLM adds the models, tiers and meters
//! that it lacks, and where the two differ the card says so. Neither's loose matching is kept: only
//! names that a source spells out become aliases.

mod blend;
mod facts;
mod genai;
mod litellm;
mod number;
mod resold;
mod rule;

use std::collections::BTreeMap;

use chrono::NaiveDate;
use prism_receipt::{Currency, Time};

use self::facts::Facts;
use crate::card::key;
use crate::format::VERSION;
use crate::{Card, Document, Endpoint, Error, Source};

const MAX_AGE_DAYS: u32 = 30;

/// A source's JSON, and the release that it is from.
pub struct Release<'a> {
    pub json: &'a str,
    pub version: &'a str,
    /// When its prices count as observed, unless it says otherwise.
    pub date: NaiveDate,
}

/// Where a name is sold.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    provider: &'static str,
    region: Option<String>,
    needs_region: bool,
}

impl Place {
    /// A Bedrock id says where it runs, and one that doesn't runs in the region called.
    fn of(provider: &'static str, name: &str) -> Self {
        let profiles = ["global", "us", "eu", "apac", "au", "jp", "in", "ca", "us-gov"];
        let profile = name.split('.').next().filter(|prefix| profiles.contains(prefix));
        let region = (provider == "aws").then(|| profile.unwrap_or("in-region"));
        Place {
            provider,
            region: region.filter(|it| *it != "global").map(String::from),
            needs_region: false,
        }
    }
}

/// The names of one endpoint, and what each source says of it.
#[derive(Default)]
struct Group<'s> {
    names: Vec<String>,
    genai: Option<&'s genai::Model>,
    litellm: Option<&'s litellm::Entry>,
}

pub fn import(genai_prices: Option<Release>, litellm: Option<Release>) -> Result<Card, Error> {
    let mut facts = Facts::load()?;
    let within = |source: &'static str| {
        move |Error { path, cause }| Error::new(format!("{source} {path}").trim(), cause)
    };
    let models = genai_prices
        .as_ref()
        .map(genai::read)
        .transpose()
        .map_err(within(genai::SOURCE))?
        .unwrap_or_default();
    let entries = litellm
        .as_ref()
        .map(litellm::read)
        .transpose()
        .map_err(within(litellm::SOURCE))?
        .unwrap_or_default();

    let mut endpoints = std::mem::take(&mut facts.endpoints);
    for ((place, _), group) in groups(&models, &entries, &facts) {
        endpoints.extend(blend::endpoints(&place, &group, &facts));
    }
    facts.amend(&mut endpoints);
    settle_regions(&mut endpoints);
    resold::follow_makers(&mut endpoints);
    let mut endpoints: Vec<_> = endpoints.into_iter().map(Endpoint::with_id).collect();
    endpoints.sort_by(|a, b| a.id.cmp(&b.id));
    endpoints.dedup_by(|later, first| later.id == first.id);

    let credits = [
        (genai::SOURCE, &genai_prices, "https://github.com/pydantic/genai-prices"),
        (litellm::SOURCE, &litellm, "https://github.com/BerriAI/litellm"),
    ];
    for (id, release, url) in credits {
        if let Some(Release { version, date, .. }) = release {
            let title = format!("{id} {version}, released {date}");
            facts.sources.insert(
                id.into(),
                Source { title, url: Some(url.into()), licence: Some("MIT".into()) },
            );
        }
    }
    let date =
        credits.iter().filter_map(|(_, release, _)| release.as_ref()).map(|it| it.date).max();
    Card::new(Document {
        v: VERSION,
        name: format!(
            "List prices of {}",
            date.ok_or_else(|| Error::new("", "there is no source"))?
        ),
        currency: Currency::USD,
        max_age_days: MAX_AGE_DAYS,
        sources: facts.sources,
        providers: facts.providers,
        contract: None,
        endpoints,
    })
}

/// Gathers the names that are one endpoint, under its place and the name that leads them.
fn groups<'s>(
    models: &'s [genai::Model],
    entries: &'s [litellm::Entry],
    facts: &Facts,
) -> BTreeMap<(Place, String), Group<'s>> {
    let mut groups = BTreeMap::<_, Group>::new();
    let mut leaders = BTreeMap::<(Place, String), String>::new();
    let first_match =
        |provider, name: &str| models.iter().find(|it| it.provider == provider && it.matches(name));
    for model in models {
        let is_its = |name: &String| {
            first_match(model.provider, name).is_some_and(|first| first.id == model.id)
        };
        let known = facts
            .aliases
            .get(model.provider)
            .into_iter()
            .flatten()
            .filter(|name| model.matches(name));
        for name in model.names.iter().chain(known).filter(|name| is_its(name)) {
            let place = Place::of(model.provider, name);
            if leaders.insert((place.clone(), name.to_lowercase()), model.id.clone()).is_none() {
                let group = groups.entry((place, model.id.clone())).or_default();
                group.genai = Some(model);
                group.names.push(name.clone());
            }
        }
    }
    // Shorter names come first, so that a dated one finds the one that it is a snapshot of.
    let mut entries: Vec<_> = entries.iter().collect();
    entries.sort_by_key(|entry| entry.name.len());
    for entry in entries {
        let name = (entry.place.clone(), entry.name.to_lowercase());
        let at = Time::start_of(entry.prices.observed);
        // A rule that merely matches a name is believed only if the prices bear it out.
        let model =
            first_match(entry.place.provider, &entry.name).filter(|_| !entry.place.needs_region);
        let model = model.filter(|it| {
            it.history.iter().any(|it| it.period().holds(at) && blend::agree(it, &entry.prices))
        });
        let undated = leaders.get(&(entry.place.clone(), litellm::undated(&name.1).into()));
        let undated = undated.filter(|leader| {
            let other = groups
                .get(&(entry.place.clone(), leader.to_string()))
                .and_then(|group| group.litellm);
            other.is_some_and(|other| other.prices.rows == entry.prices.rows)
        });
        let leader = leaders
            .get(&name)
            .or(model.map(|it| &it.id))
            .or(undated)
            .unwrap_or(&entry.name)
            .clone();
        let group = groups.entry((entry.place.clone(), leader.clone())).or_default();
        group.genai = group.genai.or(model.filter(|model| model.id == leader));
        group.litellm = group.litellm.or(Some(entry));
        if leaders.insert(name, leader).is_none() {
            group.names.push(entry.name.clone());
        }
    }
    for ((place, _), group) in &mut groups {
        let shown = group
            .genai
            .and_then(|model| model.display_name.clone())
            .filter(|_| place.provider == "anthropic");
        group.names.extend(shown.filter(|name| {
            leaders.insert((place.clone(), name.to_lowercase()), String::new()).is_none()
        }));
    }
    groups
}

/// Gives all regions of a model its names. On Bedrock, where regions are priced differently, a
/// call that names none then gets no price rather than one region's.
fn settle_regions(endpoints: &mut [Endpoint]) {
    let mut unasked = BTreeMap::new();
    for (at, endpoint) in endpoints.iter().enumerate().filter(|(_, it)| !it.needs_region) {
        unasked.extend(endpoint.names().map(|name| (key(&endpoint.provider, name), at)));
    }
    let regional: Vec<_> = (0..endpoints.len()).filter(|at| endpoints[*at].needs_region).collect();
    for at in regional {
        let this = &endpoints[at];
        let Some(&main) = this.names().find_map(|name| unasked.get(&key(&this.provider, name)))
        else {
            continue;
        };
        let differs = this
            .prices
            .last()
            .zip(endpoints[main].prices.last())
            .is_some_and(|(a, b)| !blend::agree(a, b));
        if this.provider == "aws" && differs && !this.region().starts_with("us-gov") {
            (endpoints[main].needs_region, endpoints[main].region) =
                (true, Some("us-east-1".into()));
            endpoints[main].jurisdiction = Some("US".into());
        }
        (endpoints[at].model, endpoints[at].aliases) =
            (endpoints[main].model.clone(), endpoints[main].aliases.clone());
    }
}
