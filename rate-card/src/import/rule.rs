//! The rules by which genai-prices matches a name to a model.

use regex_lite::Regex;
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Rule {
    Equals(String),
    StartsWith(String),
    EndsWith(String),
    Contains(String),
    Regex(Pattern),
    Or(Vec<Rule>),
    And(Vec<Rule>),
}

impl Rule {
    /// `name` is in lower case.
    pub fn matches(&self, name: &str) -> bool {
        match self {
            Rule::Equals(text) => name.eq_ignore_ascii_case(text),
            Rule::StartsWith(text) => name.starts_with(&text.to_lowercase()),
            Rule::EndsWith(text) => name.ends_with(&text.to_lowercase()),
            Rule::Contains(text) => name.contains(&text.to_lowercase()),
            Rule::Regex(pattern) => pattern.matches(name),
            Rule::Or(rules) => rules.iter().any(|rule| rule.matches(name)),
            Rule::And(rules) => rules.iter().all(|rule| rule.matches(name)),
        }
    }

    pub fn spelt_out(&self) -> Vec<String> {
        match self {
            Rule::Equals(name) => vec![name.clone()],
            Rule::Or(rules) => rules.iter().flat_map(Rule::spelt_out).collect(),
            _ => Vec::new(),
        }
    }
}

/// A regular expression that may start by ruling names out, as `^(?!.*-tts)` does. One that looks
/// around in another way matches nothing.
#[derive(Deserialize)]
#[serde(from = "String")]
pub(super) struct Pattern {
    wanted: Option<Regex>,
    barred: Option<Regex>,
}

impl From<String> for Pattern {
    fn from(text: String) -> Self {
        let anchored = |text: &str| Regex::new(&format!("^(?:{text})")).ok();
        // The look-ahead ends at the first bracket that leaves a whole expression before it.
        let split = text.strip_prefix("^(?!").and_then(|rest| {
            let (end, _) =
                rest.match_indices(')').find(|(at, _)| Regex::new(&rest[..*at]).is_ok())?;
            Some(Pattern { barred: anchored(&rest[..end]), wanted: anchored(&rest[end + 1..]) })
        });
        split.unwrap_or_else(|| Pattern { wanted: Regex::new(&text).ok(), barred: None })
    }
}

impl Pattern {
    fn matches(&self, name: &str) -> bool {
        let is_in = |regex: &Option<Regex>| regex.as_ref().is_some_and(|it| it.is_match(name));
        is_in(&self.wanted) && !is_in(&self.barred)
    }
}
