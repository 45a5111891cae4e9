//! The record, played backwards.

use std::path::Path;

use serde_json::{Value, json};

use crate::change::{Change, Step, at, below, dotted};
use crate::file::File;
use crate::record::Changed;
use crate::{Error, Part, Plan, Record, Result};

impl Plan {
    pub fn undo(path: &Path, parts: &[Part], record: &Record) -> Result<Plan> {
        let earlier = record.of(path).ok_or_else(|| Error("Prism has not changed it".into()))?;
        let (file, format) = (File::read(path)?, earlier.format);
        let (undone, kept): (Vec<_>, _) =
            earlier.changes.iter().cloned().partition(|it| parts.contains(&it.part));
        let mut text = file.text.clone().unwrap_or_default();
        let (mut changes, mut notes) = (Vec::new(), Vec::new());
        for change in undone.iter().rev() {
            let Some(inverse) = inverse(change, &format.read(&text)?, &mut notes) else { continue };
            text = format.set(&text, &inverse.path, inverse.after.as_ref())?;
            for steps in (change.found + 1..inverse.path.len()).rev() {
                let above = &inverse.path[..steps];
                if at(&format.read(&text)?, above).is_some_and(is_hollow) {
                    text = format.set(&text, above, None)?;
                }
            }
            changes.push(inverse);
        }
        let text = match changes.is_empty() {
            true => file.text.clone(),
            false => original(earlier, &file, &text).unwrap_or(Some(text)),
        };
        let changed = Changed { changes: kept, ..earlier.clone() };
        Ok(Plan { notes, file, text, changes, changed, is_undo: true })
    }
}

fn is_hollow(value: &Value) -> bool {
    *value == json!({}) || *value == json!([])
}

/// `None` if there is nothing of Prism's left to take back.
fn inverse(change: &Change, document: &Value, notes: &mut Vec<String>) -> Option<Change> {
    let (now, written) = (at(document, &change.path)?, change.after.as_ref()?);
    let (before, after) = (change.after.clone(), change.before.clone());
    let inverse = Change { before, after, ..change.clone() };
    let name = dotted(&change.path);
    match change.path.last()? {
        _ if now == written => Some(inverse),
        hook @ Step::Hook { .. }
            if hook.of(&now["hooks"])?["command"] == written["hooks"][0]["command"] =>
        {
            if now["hooks"].as_array()?.len() == 1 {
                return Some(inverse);
            }
            let path = [below(&change.path, &["hooks"]), vec![hook.clone()]].concat();
            Some(Change { path, before: Some(written["hooks"][0].clone()), ..inverse })
        }
        // What was added to an entry means nothing without its command.
        _ if written["command"].is_string() && now["command"] == written["command"] => {
            notes.push(format!("What was added to {name} goes with it; the backup keeps it."));
            Some(inverse)
        }
        _ if Some(now) == change.before.as_ref() => None,
        _ => {
            notes.push(format!("{name} was changed after Prism wrote it, so it stays."));
            None
        }
    }
}

/// If no one else has touched the file, its very bytes come back, or it goes if Prism made it.
/// Adding a member can open up a line that removing it doesn't close.
fn original(earlier: &Changed, file: &File, undone: &str) -> Option<Option<String>> {
    let (format, backup) = (earlier.format, earlier.original.as_deref());
    let original = backup.map_or(Some(None), |path| File::read(path).ok()?.text.map(Some))?;
    let start = original.as_deref().unwrap_or(format.blank());
    let is_untouched = format.apply(start, &earlier.changes).ok() == file.text;
    (is_untouched && format.read(start).ok()? == format.read(undone).ok()?).then_some(original)
}
