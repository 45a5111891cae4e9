//! Spend by day and model, for a chart.

use std::collections::BTreeMap;

use chrono::NaiveDate;
use prism_chain::Fold;
use prism_receipt::{Charge, Currency, Money, Receipt};

use crate::Selection;

/// What calls were charged, or would have cost if covered: by currency, day (UTC) and model.
pub type Daily = BTreeMap<Currency, BTreeMap<NaiveDate, BTreeMap<String, Money>>>;

pub struct DailyFold<'s> {
    selection: &'s Selection,
    pub daily: Daily,
}

impl<'s> DailyFold<'s> {
    pub fn new(selection: &'s Selection) -> Self {
        DailyFold { selection, daily: Daily::new() }
    }

    fn add_spend(&mut self, currency: Currency, day: NaiveDate, model: &str, amount: Money) {
        *self
            .daily
            .entry(currency)
            .or_default()
            .entry(day)
            .or_default()
            .entry(model.into())
            .or_default() += amount;
    }
}

impl Fold for DailyFold<'_> {
    fn add(&mut self, Receipt { draft, .. }: &Receipt) {
        if let Some(call) = draft.call().filter(|_| self.selection.holds(draft))
            && let Some(Charge::Priced { price, charged, .. }) = &call.charge
        {
            self.add_spend(
                price.currency,
                draft.t0.date(),
                &call.model,
                if call.covered { price.cost } else { *charged },
            );
        }
    }

    fn merge(&mut self, other: Self) {
        for (currency, days) in other.daily {
            for (day, models) in days {
                models
                    .into_iter()
                    .for_each(|(model, amount)| self.add_spend(currency, day, &model, amount));
            }
        }
    }
}
