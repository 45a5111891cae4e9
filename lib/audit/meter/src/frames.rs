//! A saved response, cut into its JSON values.

use prism_receipt::Text;
use serde_json::value::RawValue;

use crate::{Error, json};

const DONE: &str = "[DONE]";

/// A response's JSON, without the framing of server-sent events.
pub struct Frames<'a> {
    json: Text<'a>,
    events: bool,
    /// The stream has its closing `[DONE]`.
    pub done: bool,
}

pub struct Values<'a> {
    pub values: Vec<&'a RawValue>,
    /// These are the pieces of a stream, and not one whole body.
    pub streamed: bool,
}

impl<'a> Frames<'a> {
    pub fn new(text: &'a str) -> Self {
        let text = text.trim_start_matches('\u{feff}').trim();
        if !["data:", "event:", "id:", "retry:", ":"].iter().any(|field| text.starts_with(field)) {
            return Frames { json: text.into(), events: false, done: false };
        }
        // JSON delimits itself, so blank lines that were lost in saving don't matter.
        let (mut json, mut done) = (String::new(), false);
        for data in text.split(['\n', '\r']).filter_map(|line| line.strip_prefix("data:")) {
            match data.trim() {
                DONE => done = true,
                torn if torn.starts_with("[D") && DONE.starts_with(torn) => {}
                data => json.extend(["\n", data]),
            }
        }
        Frames { json: json.into(), events: true, done }
    }

    /// A last chunk that was cut short is left out: what came before it may be enough.
    pub fn values(&self) -> Result<Values<'_>, Error> {
        if !self.events && self.json.starts_with('[') {
            return Ok(Values { values: json::parse(&self.json)?, streamed: true });
        }
        let (mut values, mut streamed) = (Vec::new(), self.events);
        for value in serde_json::Deserializer::from_str(&self.json).into_iter() {
            streamed |= !values.is_empty();
            match value {
                Ok(value) => values.push(value),
                Err(error) if error.is_eof() && streamed => break,
                Err(error) => return Err(Error::Syntax(error.to_string())),
            }
        }
        Ok(Values { values, streamed })
    }
}
