//! The filter `tojson` as Hugging Face has it: Python's `json.dumps`, with no escapes for HTML.

use minijinja::value::Kwargs;
use minijinja::{Error, ErrorKind};
use serde_json::Value;

use super::shield::MARKS;

/// Wider than any template's, and too narrow to fill memory.
const INDENT_MAX: usize = 16;

pub(super) struct Style {
    indent: Option<usize>,
    comma: String,
    colon: String,
    is_sorted: bool,
    is_ascii: bool,
}

pub(super) fn filter(value: minijinja::Value, options: Kwargs) -> Result<String, Error> {
    let mut style =
        Style::indented(options.get::<Option<usize>>("indent")?.map(|it| it.min(INDENT_MAX)));
    style.is_sorted = options.get::<Option<bool>>("sort_keys")? == Some(true);
    style.is_ascii = options.get::<Option<bool>>("ensure_ascii")? == Some(true);
    if let Some([comma, colon]) = options.get::<Option<Vec<String>>>("separators")?.as_deref() {
        if comma.len().max(colon.len()) > INDENT_MAX {
            return Err(Error::new(ErrorKind::InvalidOperation, "a separator is too long"));
        }
        (style.comma, style.colon) = (comma.clone(), colon.clone());
    }
    options.assert_all_used()?;
    let value = serde_json::to_value(&value)
        .map_err(|why| Error::new(ErrorKind::InvalidOperation, why.to_string()))?;
    Ok(style.write(&value, 0))
}

pub(super) fn plain(value: &Value) -> String {
    Style::indented(None).write(value, 0)
}

impl Style {
    fn indented(indent: Option<usize>) -> Self {
        let comma = if indent.is_some() { "," } else { ", " }.into();
        Style { indent, comma, colon: ": ".into(), is_sorted: false, is_ascii: false }
    }

    fn write(&self, value: &Value, depth: usize) -> String {
        match value {
            Value::Array(items) => self.list(
                ['[', ']'],
                items.iter().map(|it| self.write(it, depth + 1)).collect(),
                depth,
            ),
            Value::Object(members) => {
                let mut members = Vec::from_iter(members);
                members.sort_by_key(|(name, _)| self.is_sorted.then_some(*name));
                let member = |(name, value): (&String, _)| {
                    self.write(&name.as_str().into(), depth)
                        + &self.colon
                        + &self.write(value, depth + 1)
                };
                self.list(['{', '}'], members.into_iter().map(member).collect(), depth)
            }
            Value::String(_) if self.is_ascii => value.to_string().chars().map(ascii).collect(),
            _ => value.to_string(),
        }
    }

    fn list(&self, [open, close]: [char; 2], items: Vec<String>, depth: usize) -> String {
        let line = |depth: usize| {
            let indent = self.indent.filter(|_| !items.is_empty());
            indent.map_or(String::new(), |it| format!("\n{}", " ".repeat(it * depth)))
        };
        let (inner, outer) = (line(depth + 1), line(depth));
        format!("{open}{inner}{}{outer}{close}", items.join(&format!("{}{inner}", self.comma)))
    }
}

/// A shield's mark stays, since the prompt is cut there.
fn ascii(character: char) -> String {
    match character.is_ascii() || MARKS.contains(&character) {
        true => character.into(),
        false => {
            character.encode_utf16(&mut [0; 2]).iter().map(|it| format!("\\u{it:04x}")).collect()
        }
    }
}
