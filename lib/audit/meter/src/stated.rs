//! What a provider says it charged.

use prism_receipt::Money;
use rust_decimal::Decimal;
use serde_json::value::RawValue;

use crate::{Error, count::Count};

/// xAI's tick is 10⁻¹⁰ dollars, and a unit of [`Money`] is 10⁻¹².
const UNITS_PER_TICK: i128 = 100;

/// Only the biller's own figure counts: gateways add a `cost` too, in units of their choosing.
pub fn stated(
    provider: &str,
    cost: Option<&RawValue>,
    ticks: Count,
) -> Result<Option<Money>, Error> {
    match provider {
        "openrouter" => {
            cost.map(|cost| dollars(cost.get()).ok_or(Error::Amount { member: "cost" })).transpose()
        }
        "xai" => Ok(ticks.get().and_then(|n| Money::from_units(i128::from(n) * UNITS_PER_TICK))),
        _ => Ok(None),
    }
}

fn dollars(number: &str) -> Option<Money> {
    let amount = match number.contains(['e', 'E']) {
        true => Decimal::from_scientific(number),
        false => number.parse(),
    };
    Money::from_decimal(amount.ok().filter(|amount| *amount >= Decimal::ZERO)?)
}
