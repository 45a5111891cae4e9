//! `--from` and `--to`.

use chrono::{DateTime, Months, NaiveDate, NaiveDateTime};
use prism_receipt::{Period, Time};

use crate::failure::{Failure, Outcome};

#[derive(clap::Args)]
#[command(next_help_heading = "Which receipts")]
pub struct PeriodArgs {
    /// Start here: a month (2026-09), a day (2026-09-01) or a time, in UTC
    #[arg(long, value_name = "WHEN", value_parser = span)]
    from: Option<Span>,
    /// End after this month or day, or just before this time
    #[arg(long, value_name = "WHEN", value_parser = span)]
    to: Option<Span>,
}

/// A month or a day, or an instant as a span of no length.
#[derive(Clone, Copy)]
pub struct Span {
    pub start: Time,
    pub end: Time,
}

impl PeriodArgs {
    pub fn period(&self) -> Outcome<Period> {
        let (from, to) = (self.from.map(|span| span.start), self.to.map(|span| span.end));
        if from.zip(to).is_some_and(|(from, to)| from >= to) {
            return Err(Failure::new("the period is empty: --to is not after --from"));
        }
        Ok(Period { from, to })
    }
}

pub fn span(text: &str) -> Result<Span, &'static str> {
    // Only the year may lead: 01/02/26 is three different days in three countries.
    let text = text.trim().replace('/', "-").to_uppercase().replacen(' ', "T", 1);
    let days = |first: NaiveDate, next: Option<NaiveDate>| {
        Some(Span { start: Time::start_of(first), end: Time::start_of(next?) })
    };
    let parse = || {
        (text.find('-') == Some(4)).then_some(())?;
        if let Ok(day) = text.parse::<NaiveDate>() {
            return days(day, day.succ_opt());
        }
        if let Ok(first) = format!("{text}-01").parse::<NaiveDate>() {
            return days(first, first.checked_add_months(Months::new(1)));
        }
        let naive = |format| NaiveDateTime::parse_from_str(text.trim_end_matches('Z'), format).ok();
        let zoned = DateTime::parse_from_rfc3339(&text).ok().map(|time| time.naive_utc());
        let instant =
            zoned.or_else(|| ["%FT%T%.f", "%FT%R"].into_iter().find_map(naive))?.and_utc().into();
        Some(Span { start: instant, end: instant })
    };
    parse().ok_or("write the year first, as in 2026-09, 2026-09-30 or 2026-09-30T18:00:00Z")
}
