//! Markdown, read as an object whose one member is the text between Prism's marks.

use std::ops::Range;

use serde_json::{Value, json};

use crate::{Error, Result};

pub(crate) const KEY: &str = "instructions";
const START: &str = "<!-- prism:start -->";
const END: &str = "<!-- prism:end -->";

/// The lines of the block, with its marks.
fn find(lines: &[&str]) -> Result<Option<Range<usize>>> {
    let [starts, ends] = [START, END]
        .map(|mark| Vec::from_iter((0..lines.len()).filter(|&at| lines[at].trim() == mark)));
    match (&starts[..], &ends[..]) {
        ([], []) => Ok(None),
        (&[start], &[end]) if start < end => Ok(Some(start..end + 1)),
        _ => Err(Error(format!("it should have one {START} and then one {END}, or neither"))),
    }
}

pub(super) fn read(text: &str) -> Result<Value> {
    let lines = Vec::from_iter(text.lines());
    Ok(find(&lines)?
        .map_or(json!({}), |it| json!({KEY: lines[it.start + 1..it.end - 1].join("\n")})))
}

pub(super) fn set(text: &str, value: Option<&Value>) -> Result<String> {
    let mut lines = Vec::from_iter(text.lines());
    let block = value.and_then(Value::as_str).map(|body| [START, body, END]);
    match (find(&lines)?, block) {
        (Some(old), Some(block)) => drop(lines.splice(old, block)),
        (Some(old), None) => {
            let is_blank = |at: usize| lines.get(at).is_none_or(|line| line.is_empty());
            let has_gap = old.start > 0 && is_blank(old.start - 1) && is_blank(old.end);
            lines.drain(old.start - usize::from(has_gap)..old.end);
        }
        (None, Some(block)) => {
            lines.extend((!lines.is_empty()).then_some(""));
            lines.extend(block);
        }
        (None, None) => {}
    }
    Ok(lines.iter().flat_map(|line| [line, "\n"]).collect())
}
