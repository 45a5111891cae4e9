//! OpenTelemetry's GenAI spans, in OTLP's JSON encoding.

mod attributes;
mod span;
mod tree;

use std::path::Path;

use super::export::{self, File, objects};
use crate::Found;

const FORMAT: &str = "OTLP JSON";

/// The lists that lead to spans, under their present and former names.
const LISTS: [&str; 7] = [
    "resourceSpans",
    "resource_spans",
    "batches",
    "scopeSpans",
    "scope_spans",
    "instrumentationLibrarySpans",
    "spans",
];

/// The error says why the whole file is not of this format.
pub fn read(path: &Path) -> Result<Found, String> {
    let file = File::open(path)?;
    if !file.is_json() {
        return Err(format!("it is not {FORMAT}; have the exporter write JSON, not protobuf"));
    }
    let (mut tree, mut recognised) = (tree::Tree::default(), false);
    let skipped = objects::read(file, &LISTS, &mut |line, text| {
        let span = span::read(text)?;
        recognised = true;
        if let Some(span) = span {
            tree.add(line, span);
        }
        Ok(())
    });
    let mut found = Found { calls: Vec::new(), skipped };
    tree.settle(&mut found);
    export::finish(found, recognised, FORMAT)
}
