//! Totals for a period, in groups, with the reasons for what was refused or left unpriced.

pub(crate) mod part;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use chrono_tz::Tz;
use prism_chain::Fold;
use prism_receipt::{Delivery, Kind, Period, Receipt};
use serde::Serialize;

use crate::caching::CachingFold;
use crate::daily::DailyFold;
use crate::groups::Groups;
use crate::{Caching, Daily, Dimension, Estimate, NONE, Selection, Totals};

#[derive(Clone, Debug, Default)]
pub struct Query {
    pub receipts: Selection,
    pub by: Vec<Dimension>,
}

#[derive(Debug, Serialize)]
pub struct Usage {
    pub period: Period,
    pub time_zone: Tz,
    pub totals: Totals,
    pub caching: Caching,
    pub daily: Daily,
    pub by: BTreeMap<Dimension, Vec<Group>>,
    pub refusals: Vec<Reason>,
    pub unpriced: Vec<Reason>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub estimate: Option<Estimate>,
}

#[derive(Debug, Serialize)]
pub struct Group {
    pub key: String,
    #[serde(flatten)]
    pub totals: Totals,
}

#[derive(Debug, Serialize)]
pub struct Reason {
    pub reason: String,
    pub calls: u64,
    /// Those of them that were never sent to a provider.
    pub undispatched: u64,
    pub models: Vec<String>,
}

impl Usage {
    /// One dimension's groups, starting with the one that has the latest receipt.
    pub fn latest_first(mut self, dimension: &Dimension) -> Vec<Group> {
        let mut groups = self.by.remove(dimension).unwrap_or_default();
        groups.sort_by_key(|group| Reverse(group.totals.last));
        groups
    }
}

pub struct UsageFold<'q> {
    query: &'q Query,
    totals: Totals,
    caching: CachingFold,
    daily: DailyFold<'q>,
    by: Vec<Groups<Totals>>,
    refusals: Groups<Tally>,
    unpriced: Groups<Tally>,
}

impl<'q> UsageFold<'q> {
    pub fn new(query: &'q Query) -> Self {
        let by = query.by.iter().map(|_| Groups::default()).collect();
        UsageFold {
            query,
            totals: <_>::default(),
            caching: <_>::default(),
            daily: DailyFold::new(&query.receipts),
            by,
            refusals: <_>::default(),
            unpriced: <_>::default(),
        }
    }

    pub fn finish(self) -> Usage {
        let sorted = |(dimension, groups): (&Dimension, Groups<Totals>)| {
            let mut groups: Vec<_> =
                groups.0.into_iter().map(|(key, totals)| Group { key, totals }).collect();
            groups.sort_unstable_by(|a, b| a.key.cmp(&b.key));
            if !dimension.is_calendar() {
                // Currencies are ranked one after another, never added.
                groups.sort_by_cached_key(|Group { totals, .. }| {
                    let spend =
                        |currency| totals.money.get(currency).map(|it| it.charged + it.covered);
                    Reverse((self.totals.money.keys().map(spend).collect::<Vec<_>>(), totals.calls))
                });
            }
            (dimension.clone(), groups)
        };
        Usage {
            period: self.query.receipts.period,
            by: self.query.by.iter().zip(self.by).map(sorted).collect(),
            time_zone: self.query.receipts.zone,
            caching: self.caching.finish(&self.totals.usage),
            daily: self.daily.daily,
            totals: self.totals,
            refusals: reasons(self.refusals),
            unpriced: reasons(self.unpriced),
            estimate: None,
        }
    }
}

impl Fold for UsageFold<'_> {
    fn add(&mut self, receipt: &Receipt) {
        let draft = &receipt.draft;
        if !self.query.receipts.holds(draft)
            || matches!(draft.kind, Kind::Verdict { .. } | Kind::Other { .. })
        {
            return;
        }
        self.totals.add(receipt);
        self.caching.add(receipt);
        self.daily.add(receipt);
        for (dimension, groups) in self.query.by.iter().zip(&mut self.by) {
            groups.add(&dimension.key(draft, &self.query.receipts), receipt);
        }
        let Some(call) = draft.call() else { return };
        if call.delivery == Delivery::Refused {
            self.refusals.add(call.reason.as_deref().unwrap_or(NONE), receipt);
        } else if let Some(reason) = call.unpriced() {
            self.unpriced.add(reason, receipt);
        }
    }

    fn merge(&mut self, other: Self) {
        self.totals.merge(other.totals);
        self.caching.merge(other.caching);
        self.daily.merge(other.daily);
        self.by.iter_mut().zip(other.by).for_each(|(ours, theirs)| ours.merge(theirs));
        self.refusals.merge(other.refusals);
        self.unpriced.merge(other.unpriced);
    }
}

/// The calls that share a reason.
#[derive(Default, Serialize, serde::Deserialize)]
struct Tally {
    calls: u64,
    undispatched: u64,
    models: Groups<()>,
}

impl Fold for Tally {
    fn add(&mut self, receipt: &Receipt) {
        let Some(call) = receipt.draft.call() else { return };
        self.calls += 1;
        self.undispatched +=
            u64::from(call.delivery == Delivery::Refused && call.attempts.is_empty());
        self.models.add(&call.model, receipt);
    }

    fn merge(&mut self, other: Self) {
        self.calls += other.calls;
        self.undispatched += other.undispatched;
        self.models.merge(other.models);
    }
}

fn reasons(tallies: Groups<Tally>) -> Vec<Reason> {
    let reason = |(reason, Tally { calls, undispatched, models })| {
        let mut models: Vec<_> = models.0.into_keys().collect();
        models.sort_unstable();
        Reason { reason, calls, undispatched, models }
    };
    let mut reasons: Vec<_> = tallies.0.into_iter().map(reason).collect();
    reasons.sort_unstable_by(|a, b| (b.calls, &a.reason).cmp(&(a.calls, &b.reason)));
    reasons
}
