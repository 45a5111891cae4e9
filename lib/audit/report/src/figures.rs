//! Counts, amounts and times, for people.

use std::fmt::Display;

use prism_receipt::{Currency, Money, Period, Time};

/// With commas between the thousands.
pub fn count(number: impl Display) -> String {
    let text = number.to_string();
    let (whole, fraction) = text.split_at(text.find('.').unwrap_or(text.len()));
    let groups = whole.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy);
    groups.collect::<Vec<_>>().join(",") + fraction
}

/// "1 call", "2 calls".
pub fn some(number: impl Into<u128>, noun: &str) -> String {
    let number = number.into();
    format!("{} {noun}{}", count(number), if number == 1 { "" } else { "s" })
}

/// Every digit.
pub fn exact(amount: Money, currency: Currency) -> String {
    padded(amount, currency, currency.places())
}

/// To `places`. An amount that isn't zero is never shown as zero.
pub fn rounded(amount: Money, currency: Currency, places: u32) -> String {
    match amount.rounded(places) {
        Money::ZERO if amount > Money::ZERO => {
            format!("<{}", padded(Money::step(places), currency, 0))
        }
        Money::ZERO if amount < Money::ZERO => {
            format!(">{}", padded(-Money::step(places), currency, 0))
        }
        near => padded(near, currency, places),
    }
}

fn padded(amount: Money, currency: Currency, places: u32) -> String {
    let sign = if amount < Money::ZERO { "-" } else { "" };
    let digits = count(format_args!("{:.*}", places as usize, amount.abs()));
    match currency {
        Currency::USD => format!("{sign}${digits}"),
        _ => format!("{sign}{currency} {digits}"),
    }
}

/// To the minute, in UTC.
pub fn minute(time: Time) -> String {
    time.to_string()[..16].replace('T', " ")
}

/// Whole days are named by their dates, both included.
pub fn period(period: Period) -> Option<String> {
    let is_midnight = |time: Time| time == Time::start_of(time.date());
    let from =
        period.from.map(|it| if is_midnight(it) { it.date().to_string() } else { it.to_string() });
    let to = period.to.map(|it| match is_midnight(it) {
        true => format!("through {}", it.plus_ms(-1).date()),
        false => format!("before {it}"),
    });
    match (from, to) {
        (Some(from), Some(to)) => Some(format!("{from} {to} UTC")),
        (Some(from), None) => Some(format!("from {from} UTC")),
        (None, to) => to.map(|to| format!("{to} UTC")),
    }
}

/// A variant's name as `--json` prints it, for those that are one word.
pub fn word(variant: impl std::fmt::Debug) -> String {
    format!("{variant:?}").to_lowercase()
}

/// A share from 0 to 1. It is rounded down, so that nearly all is never shown as all.
pub fn percent(share: Money) -> String {
    let tenths = share.units() / Money::step(3).units();
    format!("{}.{}%", tenths / 10, tenths % 10)
}
