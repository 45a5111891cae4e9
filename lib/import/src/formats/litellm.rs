//! A LiteLLM proxy's spend logs: the table `LiteLLM_SpendLogs`, as JSON or CSV.

mod call;
mod usage;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::Path;

use prism_bill::Mark;
use prism_bill::sheet::Role::{Amount, Count, Date, Label};
use serde_json::value::RawValue;

use super::export::row::{Column, Row, fault};
use super::export::{self, File, NOT_JSON, delimited, objects};
use crate::Found;

const FORMAT: &str = "a LiteLLM spend log";

// The table's name for each column, and then the dashboard's.
const ID: Column = Column::required(Label, &["request_id"]);
const START: Column = Column::required(Date, &["startTime"]);
const END: Column = Column::optional(Date, &["endTime"]);
const DURATION: Column = Column::optional(Count, &["request_duration_ms", "Duration (ms)"]);
const CALL_TYPE: Column = Column::optional(Label, &["call_type"]);
const MODEL: Column = Column::required(Label, &["model"]);
const PROVIDER: Column = Column::optional(Label, &["custom_llm_provider", "Provider"]);
const ADDRESS: Column = Column::optional(Label, &["api_base"]);
const PROMPT: Column = Column::required(Count, &["prompt_tokens"]);
const COMPLETION: Column = Column::required(Count, &["completion_tokens"]);
const TOTAL: Column = Column::optional(Count, &["total_tokens"]);
const SPEND: Column = Column::optional(Amount, &["spend", "Spend (USD)"]);
const CACHE_HIT: Column = Column::optional(Label, &["cache_hit"]);
const STATUS: Column = Column::optional(Label, &["status"]);
const TEAM: Column = Column::optional(Label, &["team_id", "Team"]);
const SESSION: Column = Column::optional(Label, &["session_id"]);
const METADATA: Column = Column::optional(Label, &["metadata"]);
const COLUMNS: [Column; 17] = [
    ID, START, END, DURATION, CALL_TYPE, MODEL, PROVIDER, ADDRESS, PROMPT, COMPLETION, TOTAL,
    SPEND, CACHE_HIT, STATUS, TEAM, SESSION, METADATA,
];

/// The error says why the whole file is not of this format.
pub fn read(path: &Path) -> Result<Found, String> {
    let file = File::open(path)?;
    if !file.is_json() {
        return delimited::read(file, FORMAT, &COLUMNS, call::read);
    }
    let (mut calls, mut recognised) = (Vec::new(), false);
    let skipped = objects::read(file, &["data"], &mut |_, text| {
        let cells = &cells(text)?;
        recognised = true;
        let row = Row { columns: &COLUMNS, cells, mark: Some(Mark::Point), day_first: None };
        calls.extend(call::read(&row)?);
        Ok(())
    });
    export::finish(Found { calls, skipped }, recognised, FORMAT)
}

/// An object's members, as a CSV would hold them.
fn cells(object: &str) -> Result<Vec<String>, String> {
    let members: BTreeMap<Cow<str>, &RawValue> =
        serde_json::from_str(object).map_err(|_| NOT_JSON)?;
    let cell = |column: &Column| match column.names.iter().find_map(|name| members.get(*name)) {
        Some(value) if value.get().starts_with('"') => {
            serde_json::from_str(value.get()).map_err(|_| fault(column, "is not text"))
        }
        Some(value) => Ok(value.get().to_owned()),
        None if column.required => Err(fault(column, "is missing")),
        None => Ok(String::new()),
    };
    COLUMNS.iter().map(cell).collect()
}
