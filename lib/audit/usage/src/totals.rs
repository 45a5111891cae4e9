//! Sums over receipts.

use std::collections::BTreeMap;

use prism_chain::Fold;
use prism_receipt::{Call, Charge, Currency, Delivery, Kind, Money, Named, Receipt, Time};
use serde::{Deserialize, Deserializer, Serialize};

/// Quantities by meter. They are wide because a single one may be 2⁵³.
pub type Meters = Named<'static, u128>;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Totals {
    pub calls: u64,
    pub delivered: u64,
    pub partial: u64,
    pub refused: u64,
    /// The writer died after dispatch.
    pub unknown: u64,
    pub failover: u64,
    /// Calls whose price is unknown. They are in no sum of money.
    pub unpriced: u64,
    /// Calls, other than refused ones, whose usage is unknown.
    pub unmetered: u64,
    pub estimated: u64,
    pub stale: u64,
    pub covered: u64,
    pub synthetic: u64,
    pub imported: u64,
    pub adjustments: u64,
    /// The earliest and the latest `t0`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last: Option<Time>,
    /// The calls' own meters, not those of failed attempts.
    pub usage: Meters,
    pub money: BTreeMap<Currency, Sums>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sums {
    #[serde(deserialize_with = "sum")]
    pub cost: Money,
    #[serde(deserialize_with = "sum")]
    pub margin: Money,
    /// `cost` + `margin` + `adjusted`.
    #[serde(deserialize_with = "sum")]
    pub charged: Money,
    /// Failed attempts that a provider billed, and that were not passed on.
    #[serde(deserialize_with = "sum")]
    pub absorbed: Money,
    /// What calls under a flat plan would have cost.
    #[serde(deserialize_with = "sum")]
    pub covered: Money,
    /// Debits less credits.
    #[serde(deserialize_with = "sum")]
    pub adjusted: Money,
}

/// Money that is read back as a sum, and not as a receipt's amount.
#[derive(Serialize, Deserialize)]
pub(crate) struct Sum(#[serde(deserialize_with = "sum")] pub Money);

fn sum<'de, D: Deserializer<'de>>(from: D) -> Result<Money, D::Error> {
    Money::from_sum(&String::deserialize(from)?)
        .ok_or(serde::de::Error::custom("not a sum of money"))
}

impl Totals {
    fn add_call(&mut self, call: &Call) {
        self.calls += 1;
        *match call.delivery {
            Delivery::Delivered => &mut self.delivered,
            Delivery::Partial => &mut self.partial,
            Delivery::Refused => &mut self.refused,
            Delivery::Unknown => &mut self.unknown,
        } += 1;
        self.failover += u64::from(call.is_failover());
        self.estimated += u64::from(call.estimated);
        self.covered += u64::from(call.covered);
        match &call.usage {
            Some(usage) => (usage.iter().filter(|(_, quantity)| **quantity > 0))
                .for_each(|(meter, quantity)| *self.usage.entry(meter) += u128::from(*quantity)),
            None => self.unmetered += u64::from(call.delivery != Delivery::Refused),
        }
        match &call.charge {
            Some(Charge::Priced { price, margin, charged }) => {
                self.stale += u64::from(price.stale);
                let sums = self.money.entry(price.currency).or_default();
                if call.covered {
                    sums.covered += price.cost;
                } else {
                    sums.cost += price.cost;
                    sums.margin += *margin;
                    sums.charged += *charged;
                }
            }
            Some(Charge::Unpriced { .. }) => self.unpriced += 1,
            None => {}
        }
        for price in call.attempts.iter().filter_map(|attempt| attempt.price.as_ref()) {
            self.money.entry(price.currency).or_default().absorbed += price.cost;
        }
    }

    fn span(&mut self, t0: Time) {
        self.first = Some(self.first.map_or(t0, |first| first.min(t0)));
        self.last = self.last.max(Some(t0));
    }
}

impl Fold for Totals {
    fn add(&mut self, Receipt { draft, .. }: &Receipt) {
        match &draft.kind {
            Kind::Call(call) => {
                self.add_call(call);
                self.synthetic += u64::from(draft.synthetic);
                self.imported += u64::from(draft.is_imported());
            }
            Kind::Adjustment(adjustment) => {
                self.adjustments += 1;
                let sums = self.money.entry(adjustment.currency).or_default();
                sums.adjusted += adjustment.change.signed();
                sums.charged += adjustment.change.signed();
            }
            Kind::Verdict { .. } | Kind::Other { .. } | Kind::Unsupported(_) => return,
        }
        self.span(draft.t0);
    }

    fn merge(&mut self, other: Self) {
        macro_rules! add {
            ($to:ident, $from:ident: $($member:ident),+) => { $($to.$member += $from.$member;)+ };
        }
        add!(self, other: calls, delivered, partial, refused, unknown, failover, unpriced, unmetered,
            estimated, stale, covered, synthetic, imported, adjustments);
        other.first.into_iter().chain(other.last).for_each(|t0| self.span(t0));
        other.usage.iter().for_each(|(meter, quantity)| *self.usage.entry(meter) += quantity);
        for (currency, theirs) in other.money {
            let ours = self.money.entry(currency).or_default();
            add!(ours, theirs: cost, margin, charged, absorbed, covered, adjusted);
        }
    }
}
