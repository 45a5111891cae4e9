//! Text into the terms that are indexed and searched for.
//!
//! Terms are stored, so a change here needs a new schema version. None holds a space or an ASCII
//! sign, so none can be read as FTS5's syntax.

use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// English function words, and what is left of contractions.
const STOP_WORDS: &str = "a about above after again against all am an and any are as at be because \
been before being below between both but by can could d did do does doing down during each few for \
from further had has have having he her here hers herself him himself his how i if in into is it \
its itself just ll m me might more most my myself no nor not now of off on once only or other our \
ours ourselves out over own re s same shall she should so some such t than that the their theirs \
them themselves then there these they this those through to too under until up ve very was we were \
what when where which while who whom whose why will with would you your yours yourself yourselves";

/// Scripts that put no space between words, or join particles to them.
fn is_unspaced(c: char) -> bool {
    matches!(c as u32,
        0x0E00..=0x0EFF | 0x1000..=0x109F | 0x1780..=0x17FF | 0x3005..=0x3007 | 0x3040..=0x30FF
        | 0x3400..=0x9FFF | 0xAC00..=0xD7AF | 0xF900..=0xFAFF | 0x20000..=0x3FFFF)
}

/// In lower case, with no accents, and split where the script changes to or from an unspaced one.
pub(crate) fn split(text: &str) -> Vec<String> {
    let plain =
        text.nfkd().filter(|c| !matches!(c, '\u{300}'..='\u{36f}' | '\u{fe00}'..='\u{fe0f}'));
    let (mut words, mut last) = (Vec::<String>::new(), None);
    for c in plain.nfc().flat_map(char::to_lowercase) {
        let script = (c.is_alphanumeric() || is_combining_mark(c)).then(|| is_unspaced(c));
        match words.last_mut() {
            _ if script.is_none() => {}
            Some(word) if script == last => word.push(c),
            _ => words.push(c.into()),
        }
        last = script;
    }
    words
}

/// An unspaced run gives its pairs of characters, and each alone if `singly` or it has only one.
fn terms(words: &[String], singly: bool) -> Vec<String> {
    let (stemmer, mut terms) = (Stemmer::create(Algorithm::English), Vec::new());
    for word in words {
        if !word.starts_with(is_unspaced) {
            terms.push(stemmer.stem(word).into_owned());
            continue;
        }
        let characters = Vec::from_iter(word.chars());
        for (place, c) in characters.iter().enumerate() {
            terms.extend((singly || characters.len() == 1).then(|| c.to_string()));
            terms.extend(characters.get(place..place + 2).map(String::from_iter));
        }
    }
    terms
}

pub(crate) fn indexed(text: &str) -> Vec<String> {
    terms(&split(text), true)
}

/// Each once. Stop words count only in a query that has nothing else.
pub(crate) fn asked(query: &str) -> Vec<String> {
    let all = split(query);
    let mut telling = all.clone();
    telling.retain(|word| !STOP_WORDS.split(' ').any(|it| it == word));
    let mut terms = terms(if telling.is_empty() { &all } else { &telling }, false);
    let mut seen = std::collections::HashSet::new();
    terms.retain(|term| seen.insert(term.clone()));
    terms
}
