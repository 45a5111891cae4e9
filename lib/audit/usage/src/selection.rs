//! Which receipts a report is about.

use chrono::NaiveDate;
use chrono_tz::Tz;
use prism_receipt::{Draft, Period, Time};

#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub period: Period,
    /// Where days, weeks and months start.
    pub zone: Tz,
    pub org: Option<String>,
    /// A receipt must have all these names and values.
    pub tags: Vec<(String, String)>,
}

impl Selection {
    pub fn holds(&self, draft: &Draft) -> bool {
        self.period.holds(draft.t0) && self.owns(draft)
    }

    pub fn day(&self, at: Time) -> NaiveDate {
        if self.zone == Tz::UTC {
            at.date()
        } else {
            at.utc().with_timezone(&self.zone).date_naive()
        }
    }

    /// Whether it is of the org and the tags, whatever its time.
    pub fn owns(&self, draft: &Draft) -> bool {
        let has =
            |(name, value): &(String, String)| draft.tags.get(name).is_some_and(|it| it == value);
        self.org.as_ref().is_none_or(|org| *org == draft.org) && self.tags.iter().all(has)
    }
}
