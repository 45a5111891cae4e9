//! JSON: pages of a report, an invoice, or one object for each row. Numbers stay text.

use std::io::{BufRead, BufReader, Read};

use prism_receipt::Text;
use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::{objects::Objects, pages};
use crate::layout::stripe;
use crate::limits::{JSON_BYTES_MAX, RECORD_BYTES_MAX};
use crate::output::Job;
use crate::{Error, Summary};

/// An object's members, in order, with their values unparsed.
pub struct Object<'a>(pub Vec<(Text<'a>, &'a RawValue)>);

impl<'de> Deserialize<'de> for Object<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(serde::Deserialize)]
        struct Name<'a>(#[serde(borrow)] Text<'a>);
        struct Members;
        impl<'de> Visitor<'de> for Members {
            type Value = Object<'de>;

            fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.write_str("an object")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Object<'de>, A::Error> {
                let mut members = Vec::new();
                while let Some((Name(name), value)) = map.next_entry()? {
                    members.push((name, value));
                }
                Ok(Object(members))
            }
        }
        deserializer.deserialize_map(Members)
    }
}

impl<'a> Object<'a> {
    pub fn parse(text: &'a str) -> Result<Self, Error> {
        serde_json::from_str(text).map_err(malformed)
    }

    pub fn get(&self, name: &str) -> Option<&'a RawValue> {
        self.0.iter().find(|(own, _)| own == name).map(|(_, value)| *value)
    }

    pub fn has(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    /// Empty if the member is absent or null.
    pub fn text(&self, name: &str) -> Text<'a> {
        self.get(name).map(text).unwrap_or_default()
    }

    /// The objects in a member that is a list. A null has none.
    pub fn list(&self, name: &str) -> Result<Vec<Object<'a>>, Error> {
        let list: Option<_> = serde_json::from_str(self.get(name).map_or("null", RawValue::get))
            .map_err(|_| Error::new(format!("{name:?} is not a list of objects")))?;
        Ok(list.unwrap_or_default())
    }

    fn is_document(&self) -> bool {
        ["data", "results", "result", "lines", "error", "starting_at"]
            .iter()
            .any(|name| self.has(name))
    }
}

/// A string's content, nothing for a null, and anything else as it is written.
pub fn text(value: &RawValue) -> Text<'_> {
    let raw = value.get();
    match raw.strip_prefix('"').and_then(|inside| inside.strip_suffix('"')) {
        Some(inside) if inside.contains('\\') => {
            serde_json::from_str::<String>(raw).map_or(inside.into(), Text::from)
        }
        Some(inside) => inside.into(),
        None if raw == "null" => "".into(),
        None => raw.into(),
    }
}

fn malformed(why: serde_json::Error) -> Error {
    let message = why.to_string();
    let message = message.split(" at line ").next().unwrap_or_default();
    let hint = if why.is_eof() {
        "the file is cut short: download it again"
    } else {
        "save the response as it came"
    };
    Error::new(format!("the JSON can't be read: {message}")).at(why.line() as u64).hint(hint)
}

pub fn read(head: &[u8], whole: &mut dyn Read, job: Job) -> Result<Summary, Error> {
    let first = head.trim_ascii_start().split(|byte| *byte == b'\n').next().unwrap_or_default();
    if let Ok(first) = Object::parse(&String::from_utf8_lossy(first))
        && !first.is_document()
    {
        return lines(whole, Objects::recognise(&first, job)?);
    }
    let bytes = super::hold(
        whole,
        JSON_BYTES_MAX,
        "pass each page as a file of its own, or export NDJSON or CSV",
    )?;
    let text = String::from_utf8_lossy(&bytes);
    let mut objects = Vec::new();
    for value in serde_json::Deserializer::from_str(&text).into_iter::<&RawValue>() {
        let value = value.map_err(malformed)?.get();
        let unfit = |_| Error::new("it is JSON, but not an object or a list of objects");
        match value.starts_with('[') {
            true => objects.extend(serde_json::from_str::<Vec<Object>>(value).map_err(unfit)?),
            false => objects.push(serde_json::from_str(value).map_err(unfit)?),
        }
    }
    if let [list] = &objects[..]
        && list.text("object") == "list"
    {
        objects = list.list("data")?;
    }
    if let Some(error) = objects.iter().find(|object| !object.text("error").is_empty()) {
        let said: String = error
            .text("error")
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
            .chars()
            .take(120)
            .collect();
        return Err(Error::new(format!("it is an API's error, not a bill: {said}"))
            .hint("these reports need an admin key; fetch it again"));
    }
    match &objects[..] {
        [] => Err(Error::new("it is an empty list, which doesn't say whose bill it is")),
        [invoice] if invoice.text("object") == "invoice" => stripe::read(invoice, job),
        [first, ..] if first.text("object") == "invoice" => {
            Err(Error::new(format!("it holds {} Stripe invoices", objects.len()))
                .hint("pass each as a file of its own"))
        }
        [first, ..] if first.is_document() => pages::read(objects, job),
        [first, ..] => {
            let mut rows = Objects::recognise(first, job)?;
            objects.iter().try_for_each(|object| rows.push(&[object]))?;
            rows.reader.finish()
        }
    }
}

fn lines(file: &mut dyn Read, mut rows: Objects) -> Result<Summary, Error> {
    let (mut file, mut bytes) = (BufReader::with_capacity(64 << 10, file), Vec::new());
    for line in 1.. {
        bytes.clear();
        let mut bounded = file.by_ref().take(RECORD_BYTES_MAX as u64 + 1);
        match bounded.read_until(b'\n', &mut bytes).map_err(Error::unreadable)? {
            0 => break,
            length if length > RECORD_BYTES_MAX => {
                return Err(Error::new(format!(
                    "the line is longer than {} MiB",
                    RECORD_BYTES_MAX >> 20
                ))
                .at(line));
            }
            _ if bytes.trim_ascii().is_empty() => {}
            _ => {
                let text = str::from_utf8(&bytes)
                    .map_or_else(|_| String::from_utf8_lossy(&bytes), Text::from);
                rows.push(&[&Object::parse(&text).map_err(|error| error.at(line))?])?;
            }
        }
    }
    rows.reader.finish()
}
