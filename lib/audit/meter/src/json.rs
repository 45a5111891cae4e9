//! Reading JSON without copying it.

use std::collections::BTreeMap;

use prism_receipt::Text;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::{Error, count::NOT_A_COUNT};

/// Room for any name that a provider uses, but not for a sentence.
const NAME_BYTES_MAX: usize = 48;

/// A string that is borrowed even inside an `Option` or a map, where a bare `Cow` is copied.
#[derive(Clone, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
pub struct Word<'a>(#[serde(borrow)] Text<'a>);

impl std::ops::Deref for Word<'_> {
    type Target = str;
    fn deref(&self) -> &str {
        &self.0
    }
}

/// An object whose names are not known beforehand.
pub type Members<'a, T> = BTreeMap<Word<'a>, T>;

pub fn parse<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T, Error> {
    serde_json::from_str(text).map_err(|error| {
        if !error.is_data() {
            return Error::Syntax(error.to_string());
        }
        // Keeping a path is slow, so only text that has failed is read that way.
        let mut again = serde_json::Deserializer::from_str(text);
        let path = serde_path_to_error::deserialize::<_, T>(&mut again).err();
        let path = path.map(|error| error.path().to_string()).filter(|path| path != ".");
        let member = path.unwrap_or_else(|| "a member".to_owned());
        match error.to_string().starts_with(NOT_A_COUNT) {
            true => Error::Count { member },
            false => Error::Shape { member },
        }
    })
}

/// The text of a member that is an object. Dialects give one name to values of different types.
pub fn object(member: Option<&RawValue>) -> Option<&str> {
    member.map(RawValue::get).filter(|text| text.starts_with('{'))
}

/// Valid JSON without the white space between its tokens. Numbers keep their spelling.
pub fn compact(json: &str) -> String {
    let mut out = String::with_capacity(json.len());
    let (mut from, mut quoted, mut escaped) = (0, false, false);
    for (at, byte) in json.bytes().enumerate() {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = true,
            b'"' => quoted = !quoted,
            b' ' | b'\t' | b'\r' | b'\n' if !quoted => {
                out.push_str(&json[from..at]);
                from = at + 1;
            }
            _ => {}
        }
    }
    out + &json[from..]
}

/// The object `below`, with each member that `above` has, and that isn't null, put in its place.
pub fn overlay(below: &str, above: &str) -> Result<String, Error> {
    let mut members: BTreeMap<String, &RawValue> = parse(below)?;
    let above: BTreeMap<String, &RawValue> = parse(above)?;
    members.extend(above.into_iter().filter(|(_, value)| value.get() != "null"));
    serde_json::to_string(&members).map_err(|error| Error::Syntax(error.to_string()))
}

/// A provider's word, made fit to be part of a meter's name: `xSearch` gives `x_search`.
pub fn name(word: &str) -> String {
    let (mut name, mut after_lower) = (String::new(), false);
    for letter in word.chars() {
        if after_lower && letter.is_ascii_uppercase() {
            name.push('_');
        }
        after_lower = letter.is_ascii_lowercase();
        name.push(if letter.is_ascii_alphanumeric() { letter.to_ascii_lowercase() } else { '_' });
    }
    name.truncate(NAME_BYTES_MAX);
    name
}
