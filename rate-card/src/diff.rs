//! What differs between two cards.

use std::collections::{BTreeMap, BTreeSet};

use prism_receipt::{Hash, Time};
use serde::Serialize;

use crate::{Card, Endpoint, Term};

#[derive(Debug, Serialize)]
pub struct Diff {
    pub old: Hash,
    pub new: Hash,
    /// The ids of endpoints.
    pub added: Vec<String>,
    pub removed: Vec<String>,
    pub changes: Vec<Change>,
}

/// One rate or fact. A later date of observation is not a change.
#[derive(Debug, PartialEq, Eq, Serialize)]
pub struct Change {
    /// Absent for the card as a whole.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub endpoint: Option<String>,
    pub what: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub until: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub old: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub new: Option<String>,
}

type Facts = BTreeMap<String, String>;

pub fn diff(old: &Card, new: &Card) -> Diff {
    let only_in = |one: &Card, other: &Card| {
        let ids = one.document().endpoints.iter().map(|endpoint| endpoint.id.clone());
        ids.filter(|id| other.endpoint(id).is_none()).collect()
    };
    let mut changes: Vec<_> = compare(None, whole(old), whole(new)).collect();
    for before in &old.document().endpoints {
        let Some(after) = new.endpoint(&before.id) else { continue };
        let id = Some(&before.id);
        if before != after {
            changes.extend(compare(id, facts(before), facts(after)));
        }
        let periods = before.prices.iter().chain(&after.prices);
        let cuts: BTreeSet<_> = periods.flat_map(|it| [it.from, it.until]).chain([None]).collect();
        let first = changes.len();
        for (from, until) in cuts.iter().copied().zip(cuts.iter().copied().skip(1).chain([None])) {
            let at = from.unwrap_or(Time::MIN);
            for change in compare(id, rates(old, before, at), rates(new, after, at)) {
                let goes_on = |it: &&mut Change| {
                    (&it.what, &it.old, &it.new, it.until)
                        == (&change.what, &change.old, &change.new, from)
                };
                match changes[first..].iter_mut().find(goes_on) {
                    Some(earlier) => earlier.until = until,
                    None => changes.push(Change { from, until, ..change }),
                }
            }
        }
    }
    Diff {
        old: old.digest(),
        new: new.digest(),
        added: only_in(new, old),
        removed: only_in(old, new),
        changes,
    }
}

fn compare(
    endpoint: Option<&String>,
    mut old: Facts,
    mut new: Facts,
) -> impl Iterator<Item = Change> {
    let names: BTreeSet<_> = old.keys().chain(new.keys()).cloned().collect();
    names.into_iter().filter_map(move |what| {
        let (old, new) = (old.remove(&what), new.remove(&what));
        (old != new).then(|| Change {
            endpoint: endpoint.cloned(),
            what,
            from: None,
            until: None,
            old,
            new,
        })
    })
}

fn whole(card: &Card) -> Facts {
    let card = card.document();
    let mut facts = Facts::from([("max_age_days".into(), card.max_age_days.to_string())]);
    if let Some(Term { name, from, until, margin }) = &card.contract {
        facts.insert("contract".into(), format!("{name}, from {from} until {until}"));
        facts.extend(margin.map(|share| ("margin".into(), share.to_string())));
    }
    let aliased = card.providers.iter().filter(|(_, it)| !it.aliases.is_empty());
    facts.extend(aliased.map(|(id, it)| (format!("aliases of {id}"), it.aliases.join(", "))));
    facts
}

/// The members that say what an endpoint is, as text.
fn facts(endpoint: &Endpoint) -> Facts {
    let mut members = serde_json::to_value(endpoint).unwrap_or_default();
    // Left out, it would be shown as no retention.
    members["retention"] = serde_json::to_value(endpoint.retention).unwrap_or_default();
    let text = |value: &serde_json::Value| value.as_str().map_or(value.to_string(), String::from);
    let members = members.as_object().into_iter().flatten();
    let kept = members.filter(|(name, _)| !matches!(name.as_str(), "prices" | "disagreements"));
    kept.map(|(name, value)| (name.clone(), text(value))).collect()
}

fn rates(card: &Card, endpoint: &Endpoint, at: Time) -> Facts {
    let Some(prices) = endpoint.prices_at(at) else { return Facts::new() };
    let currency = prices.currency.unwrap_or(card.document().currency);
    let rows = prices.rows.iter().map(|row| (format!(" ({})", row.label()), &row.rates));
    let mut facts = Facts::from_iter(prices.free.then(|| ("every meter".into(), "free".into())));
    facts.extend(prices.fixed.then(|| ("fixed".into(), "never stale".into())));
    for (label, rates) in rows.chain([(String::new(), &prices.fees)]) {
        facts.extend(
            rates
                .iter()
                .map(|(meter, rate)| (format!("{meter}{label}"), format!("{rate} {currency}"))),
        );
    }
    facts
}
