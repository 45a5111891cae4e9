//! What every format is read into.

use prism_meter::Metered;
use prism_receipt::Time;
use serde::{Serialize, de::DeserializeOwned};

/// One call as a log states it. It may be stated many times, in many files.
#[derive(Clone, Debug, PartialEq)]
pub struct Seen {
    /// Who bills for it, by the rate card's id or alias.
    pub provider: String,
    /// Its `upstream` is always set, and with `provider` and `part` tells it from every other call:
    /// the provider's id for the response, or else one made from what the log says, which copying
    /// or moving the log doesn't change. Its `model` is absent if the log doesn't say.
    pub metered: Metered,
    pub t0: Time,
    pub t1: Time,
    pub session: Option<String>,
    /// These name no person and no home folder: `project`, `agent`, `team`.
    pub tags: Vec<(&'static str, String)>,
    /// The log counted the tokens itself, or gives only a sum over several calls.
    pub estimated: bool,
    /// It was cut off.
    pub partial: bool,
    /// Its writer may yet state it again with higher counts.
    pub unfinished: bool,
}

/// What a reader finds in a log.
#[derive(Debug, Default)]
pub struct Found {
    pub calls: Vec<Seen>,
    /// Each damaged or unknown record's line, and what is wrong with it, in none of the log's words.
    pub skipped: Vec<(u64, String)>,
}

/// Reads a log that grows by lines. Its state is kept between runs, so that only new lines are read.
pub trait LineReader: Default + Clone + Serialize + DeserializeOwned {
    /// `line` is not blank, and has no line end. The error says why it was skipped.
    fn line(&mut self, line: &[u8], calls: &mut Vec<Seen>) -> Result<(), String>;
}

/// A project's name: the last part of its folder, unless that is someone's home.
pub fn project(folder: &str) -> Option<String> {
    let parts: Vec<_> = folder.split(['/', '\\']).filter(|part| !part.is_empty()).collect();
    match parts[..] {
        ["root"] => None,
        [.., homes, _] if ["home", "users"].iter().any(|it| homes.eq_ignore_ascii_case(it)) => None,
        _ => parts.last().map(|name| name.to_string()),
    }
}
