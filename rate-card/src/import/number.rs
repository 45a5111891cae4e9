//! The sources' numbers, read from their text.

use prism_receipt::Money;
use rust_decimal::Decimal;
use serde_json::value::RawValue;

/// A JSON number or numeric string, times 10 to the power `shift`. Twelve places drop the noise
/// that a float left in it.
pub(super) fn shifted(raw: &RawValue, shift: u32) -> Option<Money> {
    let text = raw.get().trim_matches('"');
    let number = Decimal::from_str_exact(text).or_else(|_| Decimal::from_scientific(text)).ok()?;
    Money::step(0)
        .times_ratio(10_i128.pow(shift), 1)?
        .times(number)
        .filter(|money| *money >= Money::ZERO)
}
