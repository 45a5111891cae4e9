//! Prices, and the one formula that turns usage and rates into a cost.

use serde::Serialize;

use crate::{Currency, Hash, Money, Named, money::divide};

/// Whole quantities by meter. Meters are disjoint.
pub type Usage<'a> = Named<'a, u64>;
/// Money per million units, by meter.
pub type Rates<'a> = Named<'a, Money>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Price<'a> {
    pub currency: Currency,
    pub cost: Money,
    /// Absent when `cost` is what the provider stated.
    #[serde(flatten)]
    pub rated: Option<Rated<'a>>,
    /// The rate was past its maximum age at `t0`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub stale: bool,
}

/// The rates behind a cost, and the card that they came from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Rated<'a> {
    pub card: Hash,
    pub rates: Rates<'a>,
}

/// round(Σ `usage[meter]` × `rates[meter]` / 1,000,000), half to even at twelve places.
///
/// The error says why there is no such amount.
pub fn cost(usage: &Usage, rates: &Rates) -> Result<Money, String> {
    let too_large = || "the cost has more than twelve digits before the point".to_owned();
    let mut sum = 0_i128;
    for (meter, &quantity) in usage.iter().filter(|(_, quantity)| **quantity > 0) {
        let rate = rates.get(meter).ok_or_else(|| format!("there is no rate for {meter}"))?;
        let term = rate.units().checked_mul(quantity.into());
        sum = term.and_then(|term| sum.checked_add(term)).ok_or_else(too_large)?;
    }
    Money::from_units(divide(sum, 1_000_000)).ok_or_else(too_large)
}

impl Price<'_> {
    /// Checks that `cost` is what the rates give for `usage`.
    pub(crate) fn check(&self, usage: Option<&Usage>) -> Result<(), String> {
        let Some(Rated { rates, .. }) = &self.rated else { return Ok(()) };
        match cost(usage.unwrap_or(&Usage::default()), rates)? {
            expected if expected == self.cost => Ok(()),
            expected => Err(format!("the cost is {}, but usage × rates is {expected}", self.cost)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn priced(meters: &[(&'static str, u64, &str)]) -> Result<String, String> {
        let usage = meters.iter().map(|&(meter, quantity, _)| (meter, quantity)).collect();
        let rates = meters.iter().filter_map(|m| Some((m.0, m.2.parse().ok()?))).collect();
        cost(&usage, &rates).map(|cost| cost.to_string())
    }

    #[test]
    fn the_sum_is_rounded_once_and_not_meter_by_meter() {
        let half = "0.0000005";
        assert_eq!(priced(&[("a", 1, half)]).unwrap(), "0");
        assert_eq!(priced(&[("a", 1, half), ("b", 1, half)]).unwrap(), "0.000000000001");
        assert_eq!(priced(&[("a", 3, half)]).unwrap(), "0.000000000002");
    }

    #[test]
    fn a_product_of_thirty_digits_loses_none() {
        let cost = priced(&[("a", 999_999_999_999, "999999.999999999999")]);
        assert_eq!(cost.unwrap(), "999999999998.999999");
    }

    #[test]
    fn only_a_meter_that_is_zero_may_lack_a_rate() {
        assert_eq!(priced(&[("a", 0, ""), ("b", 2, "3")]).unwrap(), "0.000006");
        assert_eq!(priced(&[("a", 1, "")]).unwrap_err(), "there is no rate for a");
    }

    #[test]
    fn the_largest_product_is_an_error() {
        assert!(priced(&[("a", crate::NUMBER_MAX, "999999999999.999999999999")]).is_err());
    }
}
