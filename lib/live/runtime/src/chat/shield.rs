//! Keeps a caller's text from becoming control tokens.
//!
//! Before a template sees the text, a mark is put inside each spelling of a token. The prompt is
//! then cut at the marks, and the engine tokenizes each piece alone.

use std::collections::{BTreeSet, HashSet};
use std::ops::RangeInclusive;

use aho_corasick::AhoCorasick;
use serde_json::Value;

use crate::trouble::{Result, Trouble};

/// Unicode's last plane, which is for private use.
pub(super) const MARKS: RangeInclusive<char> = '\u{100000}'..='\u{10fffd}';

pub(super) struct Tokens(AhoCorasick);

pub(super) struct Shield<'a> {
    tokens: &'a AhoCorasick,
    mark: char,
}

impl Tokens {
    /// Some vocabularies count runs of spaces among them, which are only text, and which code needs.
    pub fn new(spellings: &[String]) -> std::result::Result<Self, String> {
        let can_be_cut = |it: &&String| it.chars().count() > 1 && !it.trim().is_empty();
        AhoCorasick::new(spellings.iter().filter(can_be_cut))
            .map(Tokens)
            .map_err(|why| why.to_string())
    }

    /// Its mark is a character that `json` doesn't have, so that no text is lost.
    pub fn shield(&self, json: &str) -> Result<Shield<'_>> {
        let used: HashSet<char> = json.chars().filter(|it| MARKS.contains(it)).collect();
        let mark = { MARKS }.find(|it| !used.contains(it));
        let mark = mark.ok_or_else(|| Trouble::invalid("the text uses every private character"))?;
        Ok(Shield { tokens: &self.0, mark })
    }
}

impl Shield<'_> {
    pub fn cover(&self, value: Value) -> Value {
        match value {
            Value::String(text) => self.marked(text).into(),
            Value::Array(items) => items.into_iter().map(|it| self.cover(it)).collect(),
            Value::Object(members) => {
                members.into_iter().map(|(name, it)| (self.marked(name), self.cover(it))).collect()
            }
            other => other,
        }
    }

    fn marked(&self, text: String) -> String {
        let inside = |start: usize| text.ceil_char_boundary(start + 1);
        let cuts: BTreeSet<_> =
            self.tokens.find_overlapping_iter(&text).map(|it| inside(it.start())).collect();
        let (mut marked, mut from) = (String::with_capacity(text.len()), 0);
        for cut in cuts {
            marked.push_str(&text[from..cut]);
            marked.push(self.mark);
            from = cut;
        }
        marked + &text[from..]
    }

    pub fn pieces(&self, prompt: &str) -> Vec<String> {
        prompt.split(self.mark).map(String::from).collect()
    }
}
