//! Anthropic's costs and usage, from its Admin API or its Console.

pub mod costs;
pub mod usage;

use chrono_tz::Tz;
use prism_receipt::{Text, Time};

use super::Spec;
use crate::Error;
use crate::date::Grain;
use crate::source::json::Object;
use crate::table::Cells;
use crate::words::{mentions, tier_named};

const HOUR_MS: i64 = 3_600_000;

/// The report that a result belongs to.
pub fn report(result: Option<&Object>) -> Result<&'static Spec, Error> {
    let Some(result) = result else { return Ok(&costs::API) };
    let has = |names: &[&str]| names.iter().any(|name| result.has(name));
    if has(&["list_amount", "rbac_group_id", "product"]) {
        Err(analytics())
    } else if has(&["amount"]) {
        Ok(&costs::API)
    } else if has(&[
        "uncached_input_tokens",
        "output_tokens",
        "cache_read_input_tokens",
        "cache_creation",
        "server_tool_use",
    ]) {
        Ok(&usage::API)
    } else {
        Err(Error::new("a result has neither an amount nor a count of tokens"))
    }
}

/// Its rows can overlap, and it covers seats' use as well as the API's.
pub fn analytics() -> Error {
    Error::new("it is one of Anthropic's analytics reports, which are not bills")
        .hint("fetch /v1/organizations/cost_report, or download the Console's cost CSV")
}

/// A bucket of the API, or the Console's day or hour.
fn span(cells: &Cells, start: usize, end: usize) -> Result<(Time, Time), Error> {
    if !cells.text(end).is_empty() {
        return cells.between(start, end, Tz::UTC);
    }
    let stamp = cells.day_or_time(start)?;
    let (start, end) = stamp.span(Tz::UTC);
    Ok((
        start,
        if stamp.grain == Grain::Clock || cells.spelling.timed {
            start.plus_ms(HOUR_MS)
        } else {
            end
        },
    ))
}

fn tier(tier: &str, speed: &str) -> Option<Text<'static>> {
    if speed.eq_ignore_ascii_case("fast") {
        Some("fast".into())
    } else if mentions(tier, &["batch"]) {
        Some("batch".into())
    } else if tier.eq_ignore_ascii_case("message") {
        Some("standard".into())
    } else {
        tier_named(tier)
    }
}

fn uplifted(context: &str, region: &str) -> bool {
    let long = context.starts_with('>') || mentions(context, &["200k-"]);
    long || !(region.is_empty() || mentions(region, &["global", "not_available"]))
}
