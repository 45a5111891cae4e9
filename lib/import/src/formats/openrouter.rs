//! OpenRouter's activity export, which has a row for each call.
//!
//! The same file is also a bill, so a call's time, cost and tokens are those of the bill's row.

use std::path::Path;

use prism_bill::sheet::Role::{Amount, Count, Date, Label};
use prism_meter::Metered;
use prism_receipt::Money;

use super::export::row::{Column, Row, fault};
use super::export::{File, counts::Counts, delimited, names};
use crate::{Found, Seen};

const PROVIDER: &str = "openrouter";
const FREE: &str = ":free";

const ID: Column = Column::required(Label, &["generation_id"]);
const TIME: Column = Column::required(Date, &["created_at", "created_at (UTC)"]);
const COST: Column = Column::required(Amount, &["cost_total", "cost_total (USD)"]);
const PROMPT: Column = Column::required(Count, &["tokens_prompt"]);
const COMPLETION: Column = Column::required(Count, &["tokens_completion"]);
const REASONING: Column = Column::optional(Count, &["tokens_reasoning"]);
const CACHED: Column = Column::optional(Count, &["tokens_cached"]);
const MODEL: Column = Column::optional(Label, &["model_permaslug", "model"]);
const VARIANT: Column = Column::optional(Label, &["variant"]);
const CANCELLED: Column = Column::optional(Label, &["cancelled"]);
const DURATION: Column = Column::optional(Count, &["generation_time_ms"]);
const COLUMNS: [Column; 11] =
    [ID, TIME, COST, PROMPT, COMPLETION, REASONING, CACHED, MODEL, VARIANT, CANCELLED, DURATION];

/// The error says why the whole file is not of this format.
pub fn read(path: &Path) -> Result<Found, String> {
    delimited::read(File::open(path)?, "OpenRouter's activity CSV", &COLUMNS, call)
}

fn call(row: &Row) -> Result<Option<Seen>, String> {
    let upstream = names::id(row.text(&ID)).ok_or_else(|| fault(&ID, "is not an id"))?;
    let t0 = row.time(&TIME)?;
    let (prompt, completion) = (row.count(&PROMPT)?, row.count(&COMPLETION)?);
    let counts = Counts {
        input: prompt.unwrap_or(0),
        read: row.count(&CACHED)?.unwrap_or(0),
        written: 0,
        output: completion.unwrap_or(0),
        reasoning: row.count(&REASONING)?,
    };
    let is_free = row.text(&VARIANT).eq_ignore_ascii_case("free");
    let model = names::word(row.text(&MODEL));
    let model = model.map(|it| if is_free && !it.ends_with(FREE) { it + FREE } else { it });
    // With the customer's own key this is only OpenRouter's fee. The tokens' cost, which
    // `byok_usage_inference` estimates, is on another provider's bill.
    let stated = Some(row.dollars(&COST)?.unwrap_or(Money::ZERO));
    // A duration is not worth losing a charge for.
    let duration_ms = row.count(&DURATION).ok().flatten().unwrap_or(0);
    Ok(Some(Seen {
        provider: PROVIDER.into(),
        metered: Metered { model, upstream: Some(upstream), stated, ..counts.metered(PROVIDER)? },
        t0,
        t1: t0.plus_ms(duration_ms.cast_signed()),
        session: None,
        tags: Vec::new(),
        // The charge stands, though its tokens are not all known.
        estimated: prompt.is_none() || completion.is_none(),
        partial: row.flag(&CANCELLED)?,
        unfinished: false,
    }))
}
