//! Whose a model is. Who hosts it doesn't matter.

use std::collections::{BTreeMap, BTreeSet};

use prism_card::Card;

use crate::Settings;

/// Here a model's name is whatever its owner called the file, so the name proves nothing.
const OWN_MACHINES: [&str; 2] = ["local", "ollama"];

pub(crate) struct Lineages {
    known: BTreeSet<String>,
    stated: BTreeMap<String, String>,
}

impl Lineages {
    pub fn new(settings: &Settings, card: &Card) -> Result<Self, String> {
        let listed = card.document().endpoints.iter().filter_map(|it| it.family.as_deref());
        let all = BTreeSet::from_iter(listed.chain(settings.other_families.iter().map(|it| &**it)));
        let known = all.into_iter().map(|it| it.trim().to_lowercase()).collect();
        let mut lineages = Lineages { known, stated: BTreeMap::new() };
        for (model, family) in &settings.families {
            let unknown = |why| format!("{model}: {why}; a new one goes in `other_families`");
            let family = lineages.family(family).map_err(unknown)?;
            if let Some(other) = on_card(card, model).into_iter().find(|it| **it != family) {
                return Err(format!("{model} is of {other} on the rate card, not of {family}"));
            }
            lineages.stated.insert(model.to_lowercase(), family);
        }
        Ok(lineages)
    }

    /// An unknown name would differ from every verifier's, and so let the caller's own judge it.
    pub fn family(&self, typed: &str) -> Result<String, String> {
        self.known.get(&typed.trim().to_lowercase()).cloned().ok_or_else(|| {
            let known = Vec::from_iter(self.known.iter().map(String::as_str)).join(", ");
            format!("{typed:?} is not a known family, which is named for its maker ({known})")
        })
    }

    pub fn of(&self, card: &Card, provider: &str, model: &str) -> Option<String> {
        let listed = Some(on_card(card, model)).filter(|it| it.len() == 1);
        let listed = listed.filter(|_| !OWN_MACHINES.contains(&provider));
        let listed = listed.and_then(|mut it| it.pop_first()).map(str::to_lowercase);
        listed.or_else(|| self.stated.get(&model.to_lowercase()).cloned())
    }
}

/// What every host that lists this name says of it.
fn on_card<'c>(card: &'c Card, model: &str) -> BTreeSet<&'c str> {
    let endpoints = card.document().providers.keys().flat_map(|it| card.named(it, model));
    endpoints.filter_map(|it| it.family.as_deref()).collect()
}
