//! The days, months and years that a query names.

use chrono::{Datelike, Days, Month, Months, NaiveDate};
use prism_receipt::{Period, Time};

use crate::words;

/// What happened is often written down in the week after.
const WRITTEN_WITHIN_MS: i64 = 7 * Time::DAY_MS;
/// Each costs a pass over all entries.
const DATES_MAX: usize = 2;

/// Each date gives two periods: itself, and itself with the week after. With no year, it is the latest.
pub(crate) fn periods(query: &str, now: Time) -> Vec<Period> {
    let (words, today) = (words::split(query), now.date());
    let words = Vec::from_iter(words.iter().map(String::as_str));
    let (mut rest, mut spans) = (&words[..], Vec::new());
    while !rest.is_empty() && spans.len() < DATES_MAX {
        let found = span(rest, today);
        spans.extend(found.map(|it| it.1));
        rest = &rest[found.map_or(1, |it| it.0).min(rest.len())..];
    }
    let both = |(from, to)| {
        let (from, to) = (Some(Time::start_of(from)), Time::start_of(to));
        [to, to.plus_ms(WRITTEN_WITHIN_MS)].map(|to| Period { from, to: Some(to) })
    };
    spans.into_iter().flat_map(both).collect()
}

/// How many of the first words are a date, its first day, and the day after its last.
fn span(words: &[&str], today: NaiveDate) -> Option<(usize, (NaiveDate, NaiveDate))> {
    let word = |place: usize| words.get(place).copied().unwrap_or_default();
    let year = |place| word(place).parse::<i32>().ok().filter(|it| (1970..2200).contains(it));
    let month = |place| word(place).parse::<Month>().ok().map(|it| it.number_from_month());
    let number = |place| {
        let digits = ["st", "nd", "rd", "th"].iter().find_map(|it| word(place).strip_suffix(it));
        digits.unwrap_or(word(place)).parse::<u32>().ok().filter(|it| (1..=31).contains(it))
    };
    let date = |year: Option<i32>, month, day| {
        let latest = today.year() - i32::from((month, day) > (today.month(), today.day()));
        NaiveDate::from_ymd_opt(year.unwrap_or(latest), month, day)
    };
    let days = |first: NaiveDate, count| Some((first, first.checked_add_days(Days::new(count))?));
    let months =
        |first: NaiveDate, count| Some((first, first.checked_add_months(Months::new(count))?));
    let ago = |count| today.checked_sub_days(Days::new(count));

    if let (Some(year), Some(month), Some(day)) = (year(0), number(1), number(2)) {
        Some((3, days(date(Some(year), month, day)?, 1)?))
    } else if let Some((month, day)) = month(0).zip(number(1)).or(month(1).zip(number(0))) {
        Some((2 + usize::from(year(2).is_some()), days(date(year(2), month, day)?, 1)?))
    } else if let Some((month, year)) = month(0).zip(year(1)) {
        Some((2, months(date(Some(year), month, 1)?, 1)?))
    } else {
        match (word(0), word(1)) {
            ("today", _) => Some((1, days(today, 1)?)),
            ("yesterday", _) => Some((1, days(ago(1)?, 1)?)),
            ("last", "week") => {
                Some((2, days(ago(u64::from(today.weekday().num_days_from_monday()) + 7)?, 7)?))
            }
            // Alone, "may" is a verb and 2048 is a size.
            ("in" | "during", _) if number(2).is_none() && year(2).is_none() => match year(1) {
                Some(year) => Some((2, months(date(Some(year), 1, 1)?, 12)?)),
                None => Some((2, months(date(None, month(1)?, 1)?, 1)?)),
            },
            _ => None,
        }
    }
}
