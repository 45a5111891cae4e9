//! Which skills a prompt calls for.

use std::cmp::Reverse;

use regex::{Regex, RegexBuilder};

use crate::own_words::own_words;
use crate::{Catalog, Skill, clipped};

const PATTERN_CHARS_MAX: usize = 200;
/// Matching is linear in the prompt, and this bounds the factor.
const COMPILED_BYTES_MAX: usize = 2 << 20;
/// Of the user's own words, so much is read at each end: a request stands before or after a paste.
const END_BYTES_MAX: usize = 16 << 10;

impl Skill {
    pub(crate) fn patterns(&self) -> impl Iterator<Item = Result<Regex, String>> {
        self.prompt_triggers.iter().map(|text| {
            compile(text).map_err(|why| format!("the trigger `{}` {why}", clipped(text, 40)))
        })
    }
}

fn compile(text: &str) -> Result<Regex, String> {
    if text.chars().count() > PATTERN_CHARS_MAX {
        return Err(format!("is over {PATTERN_CHARS_MAX} characters"));
    }
    let mut builder = RegexBuilder::new(text);
    builder.case_insensitive(true).multi_line(true).size_limit(COMPILED_BYTES_MAX);
    let pattern = builder.build().map_err(|why| {
        let why = why.to_string();
        let why = why.lines().last().unwrap_or_default().trim_start_matches("error: ");
        format!("can't be used: {why}")
    })?;
    if pattern.is_match("") { Err("matches every prompt".into()) } else { Ok(pattern) }
}

impl Catalog {
    /// All that match and are not `loaded`: by how many triggers match, then the protected, then
    /// the narrowest.
    pub fn route(&self, prompt: &str, loaded: &[String]) -> Vec<&Skill> {
        let is_loaded = |skill: &Skill| loaded.iter().any(|name| name == skill.name.as_str());
        let candidates =
            self.active().filter(|it| !it.prompt_triggers.is_empty() && !is_loaded(it));
        let candidates = Vec::from_iter(candidates);
        if candidates.is_empty() {
            return candidates;
        }
        let names = Vec::from_iter(self.entries.iter().map(|it| it.skill.name.as_str()));
        let mut words = own_words(prompt, &names);
        if words.len() > 2 * END_BYTES_MAX {
            let end = words.floor_char_boundary(words.len() - END_BYTES_MAX);
            words.replace_range(words.floor_char_boundary(END_BYTES_MAX)..end, "\n");
        }
        let hits =
            |skill: &Skill| skill.patterns().flatten().filter(|it| it.is_match(&words)).count();
        let mut found = Vec::from_iter(candidates.into_iter().map(|it| (hits(it), it)));
        found.sort_by_key(|(hits, skill)| (Reverse(*hits), !skill.protected, skill.scope));
        found.into_iter().filter(|(hits, _)| *hits > 0).map(|(_, skill)| skill).collect()
    }
}
