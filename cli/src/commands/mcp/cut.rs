//! Makes a report fit a model's context by shortening its lists. Totals stay those of the whole.

use std::collections::BTreeMap;

use serde_json::{Value, json};

/// About 10,000 tokens.
const REPORT_BYTES_MAX: usize = 32_000;
/// An object with more members than any record has is a list by name.
const RECORD_MEMBERS_MAX: usize = 64;

/// If anything is cut, `cut` says what by JSON pointer, and so do the words returned.
pub fn cut(report: &mut Value) -> Result<Option<String>, String> {
    let mut lengths = BTreeMap::new();
    while report.to_string().len() > REPORT_BYTES_MAX {
        let too_long = || format!("The answer is over {REPORT_BYTES_MAX} bytes; run the command.");
        let (_, pointer) = heaviest(report, "").ok_or_else(too_long)?;
        let (before, shown) = report.pointer_mut(&pointer).map(shorten).ok_or_else(too_long)?;
        let of = *lengths.entry(pointer.clone()).or_insert(before);
        report["cut"][pointer] = json!({"shown": shown, "of": of});
    }
    let lists = lengths.iter().map(|(pointer, of)| {
        format!("{pointer} has the first {} of {of}", report["cut"][pointer]["shown"])
    });
    let lists = Vec::from_iter(lists).join("; ");
    Ok((!lengths.is_empty()).then(|| format!("Cut to fit: {lists}. Ask for less to see the rest.")))
}

/// The bytes of the list that has most, and where it is. An item of a list stays whole.
fn heaviest(value: &Value, pointer: &str) -> Option<(usize, String)> {
    match value {
        Value::Array(items) if items.len() > 1 => Some((value.to_string().len(), pointer.into())),
        Value::Object(members) if members.len() > RECORD_MEMBERS_MAX => {
            Some((value.to_string().len(), pointer.into()))
        }
        Value::Object(members) => {
            let inner = members.iter().filter_map(|(name, member)| {
                let name = name.replace('~', "~0").replace('/', "~1");
                heaviest(member, &format!("{pointer}/{name}"))
            });
            inner.max()
        }
        _ => None,
    }
}

/// By a quarter. Gives its lengths before and after.
fn shorten(list: &mut Value) -> (usize, usize) {
    let before = list.as_array().map(Vec::len).or(list.as_object().map(|it| it.len()));
    let before = before.unwrap_or_default();
    let after = before * 3 / 4;
    match list {
        Value::Array(items) => items.truncate(after),
        Value::Object(members) => {
            *members = std::mem::take(members).into_iter().take(after).collect()
        }
        _ => {}
    }
    (before, after)
}
