//! Reads a file's text as a value, and changes one member with the rest left as it was.

mod block;
mod json;
mod toml;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use similar::{Algorithm, ChangeTag, capture_diff_slices};

pub(crate) use self::block::KEY as BLOCK;
use crate::change::{Change, Step, at, dotted};
use crate::{Error, Result};

const BOM: &str = "\u{feff}";

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Format {
    /// With comments.
    Json,
    /// With trailing commas too.
    Jsonc,
    Toml,
    Markdown,
    /// Markdown that needs front matter.
    CursorRule,
}

impl Format {
    /// What a new file starts from.
    pub fn blank(self) -> &'static str {
        match self {
            Format::Json | Format::Jsonc => "{}\n",
            Format::Toml | Format::Markdown => "",
            Format::CursorRule => "---\nalwaysApply: true\n---\n",
        }
    }

    pub fn read(self, text: &str) -> Result<Value> {
        let text = text.strip_prefix(BOM).unwrap_or(text);
        match self {
            Format::Json | Format::Jsonc => json::read(text, self == Format::Jsonc),
            Format::Toml => toml::read(text),
            Format::Markdown | Format::CursorRule => block::read(text),
        }
    }

    /// `None` removes the member.
    pub fn set(self, text: &str, path: &[Step], value: Option<&Value>) -> Result<String> {
        let body = text.strip_prefix(BOM).unwrap_or(text);
        let edited = match self {
            Format::Json | Format::Jsonc => json::set(body, path, value)?,
            Format::Toml => toml::set(body, path, value)?,
            Format::Markdown | Format::CursorRule => block::set(body, value)?,
        };
        let edited = text[..text.len() - body.len()].to_owned() + &with_ends_of(body, &edited);
        if at(&self.read(&edited)?, path) != value {
            return Err(Error(format!("{}, or a name above it, is there twice", dotted(path))));
        }
        Ok(edited)
    }

    pub fn apply(self, text: &str, changes: &[Change]) -> Result<String> {
        changes.iter().try_fold(text.into(), |text: String, change| {
            self.set(&text, &change.path, change.after.as_ref())
        })
    }
}

/// A line that is kept keeps its end, and a new one ends as the file's first does.
fn with_ends_of(old: &str, new: &str) -> String {
    let [old, new] = [old, new].map(|text| Vec::from_iter(text.split_inclusive('\n')));
    let usual = if old.first().is_some_and(|line| line.ends_with("\r\n")) { "\r\n" } else { "\n" };
    let [old_bare, new_bare] = [&old, &new]
        .map(|lines| Vec::from_iter(lines.iter().map(|it| it.trim_end_matches(['\r', '\n']))));
    let mut text = String::new();
    for operation in capture_diff_slices(Algorithm::Myers, &old_bare, &new_bare) {
        for line in operation.iter_changes(&old_bare, &new_bare) {
            let Some(at) = line.new_index() else { continue };
            let kept = line.old_index().filter(|_| line.tag() == ChangeTag::Equal);
            match kept.map(|at| old[at]) {
                Some(kept) if kept.ends_with('\n') || at + 1 == new.len() => text += kept,
                _ => text.extend([new_bare[at], if new[at].ends_with('\n') { usual } else { "" }]),
            }
        }
    }
    text
}

fn misshapen(path: &[Step]) -> Error {
    Error(format!("something above {} is not of the kind that the host expects", dotted(path)))
}
