//! Which receipts a report is about.

use prism_receipt::{Draft, Period};

#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub period: Period,
    pub org: Option<String>,
    /// A receipt must have all these names and values.
    pub tags: Vec<(String, String)>,
}

impl Selection {
    pub fn holds(&self, draft: &Draft) -> bool {
        self.period.holds(draft.t0) && self.owns(draft)
    }

    /// Whether it is of the org and the tags, whatever its time.
    pub fn owns(&self, draft: &Draft) -> bool {
        let has =
            |(name, value): &(String, String)| draft.tags.get(name).is_some_and(|it| it == value);
        self.org.as_ref().is_none_or(|org| *org == draft.org) && self.tags.iter().all(has)
    }
}
