//! Which endpoints have seen an org's prompts.

use std::collections::BTreeMap;

use prism_card::Card;
use prism_chain::Fold;
use prism_receipt::Receipt;

pub struct InUse<'c> {
    card: &'c Card,
    /// Calls and failed attempts, by provider and by the card's id for the endpoint if it has one.
    pub counts: BTreeMap<(String, String), u64>,
}

impl<'c> InUse<'c> {
    pub fn new(card: &'c Card) -> Self {
        InUse { card, counts: BTreeMap::new() }
    }
}

impl Fold for InUse<'_> {
    fn add(&mut self, receipt: &Receipt) {
        let Some(call) = receipt.draft.call() else { return };
        let mut count = |provider: &str, id: &str| {
            let provider = self.card.provider_id(provider).unwrap_or(provider);
            *self.counts.entry((provider.into(), id.into())).or_default() += 1;
        };
        if let Some(provider) = &call.provider {
            match self.card.endpoint_of(call) {
                Ok(endpoint) => count(provider, &endpoint.id),
                Err(_) => count(provider, &format!("{provider}/{}", call.model)),
            }
        }
        // An attempt that failed was still sent the prompt.
        for attempt in
            call.attempts.iter().filter(|it| Some(&it.endpoint) != call.endpoint.as_ref())
        {
            if attempt.outcome != prism_receipt::Outcome::Ok {
                let by_id = attempt.endpoint.split('/').next();
                count(attempt.provider.as_deref().or(by_id).unwrap_or_default(), &attempt.endpoint);
            }
        }
    }

    fn merge(&mut self, other: Self) {
        other
            .counts
            .into_iter()
            .for_each(|(key, calls)| *self.counts.entry(key).or_default() += calls);
    }
}
