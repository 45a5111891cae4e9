//! OpenAI's costs and usage, from its API or its dashboard.

pub mod costs;
pub mod usage;

use chrono_tz::Tz;
use prism_receipt::{Text, Time};

use super::Spec;
use crate::mapping::Names;
use crate::source::json::Object;
use crate::table::Cells;
use crate::words::Words;
use crate::{Error, Model, Row};

/// The report that a result belongs to.
pub fn report(result: Option<&Object>) -> Result<&'static Spec, Error> {
    let Some(result) = result else { return Ok(&costs::API) };
    match &*result.text("object") {
        "organization.costs.result" => Ok(&costs::API),
        "organization.usage.completions.result" | "organization.usage.embeddings.result" => {
            Ok(&usage::API)
        }
        "" if result.has("amount") => Ok(&costs::API),
        "" if result.has("input_tokens") => Ok(&usage::API),
        other => Err(Error::new(format!(
            "it is a report of OpenAI's that Prism doesn't read: {other:?}"
        ))
        .hint("fetch /v1/organization/costs, or /v1/organization/usage/completions")),
    }
}

/// The Unix times, unless a spreadsheet has rounded them to 1.79E+09.
fn span(
    cells: &Cells,
    [start, end, start_iso, end_iso]: [usize; 4],
) -> Result<(Time, Time), Error> {
    let unix = cells.between(start, end, Tz::UTC);
    if unix.is_err() && !cells.text(start_iso).is_empty() {
        cells.between(start_iso, end_iso, Tz::UTC)
    } else {
        unix
    }
}

/// Reads `[tier | ]model[ modality], kind[, long context]`.
pub fn line_item<'a>(text: &'a str, names: &Names, row: &mut Row<'a>) {
    let words = Words::of(text, names);
    words.fill(row);
    let parsed = (words.meter.is_some() && text.contains(','))
        || (words.tier.is_some() && text.contains('|'));
    if parsed && !words.remainder.is_empty() && !words.remainder.contains([' ', ',', '|']) {
        row.model = Model::Named(model(words.remainder));
        row.tier = Some(words.tier.unwrap_or("standard").into());
    }
}

/// Some line items spell `gpt-5.1` as `gpt-5_1`.
fn model(name: &str) -> Text<'_> {
    match name.as_bytes() {
        [b'g', b'p', b't', b'-', b'0'..=b'9', b'_', b'0'..=b'9', ..] => {
            name.replacen('_', ".", 1).into()
        }
        _ => name.into(),
    }
}
