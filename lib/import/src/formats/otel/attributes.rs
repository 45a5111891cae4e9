//! A span's attributes, under the names that the conventions have had and that emitters use.

use std::borrow::Cow;

use prism_receipt::NUMBER_MAX;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::formats::export::counts::{self, Counts};

/// The present name is first.
type Names = &'static [&'static str];

pub const OPERATION: Names = &["gen_ai.operation.name", "llm.request.type"];
pub const PROVIDER: Names = &["gen_ai.provider.name", "gen_ai.system"];
pub const ADDRESS: Names = &["server.address", "gen_ai.openai.api_base"];
pub const MODEL: Names = &["gen_ai.response.model", "gen_ai.request.model"];
pub const RESPONSE: Names = &["gen_ai.response.id"];
pub const TIER: Names = &["openai.response.service_tier", "gen_ai.openai.response.service_tier"];
pub const SESSION: Names = &["gen_ai.conversation.id", "session.id"];
pub const AGENT: Names = &["gen_ai.agent.name"];
/// Prism marks the spans of a mock, which no provider bills.
pub const MOCK: Names = &["prism.mock"];
pub const ERROR: Names = &["error.type"];

const INPUT: Names = &["gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens"];
const OUTPUT: Names = &["gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens"];
const TOTAL: Names = &["gen_ai.usage.total_tokens", "llm.usage.total_tokens"];
const READ: Names = &[
    "gen_ai.usage.cache_read.input_tokens",
    "gen_ai.usage.cache_read_input_tokens",
    "gen_ai.usage.cache_read_tokens",
    "gen_ai.usage.cached_tokens",
    "gen_ai.usage.cached_input_tokens",
    "gen_ai.usage.input_tokens.cached",
    "gen_ai.usage.details.cache_read_tokens",
    "gen_ai.usage.details.cache_read_input_tokens",
];
const WRITTEN: Names = &[
    "gen_ai.usage.cache_creation.input_tokens",
    "gen_ai.usage.cache_write.input_tokens",
    "gen_ai.usage.cache_creation_input_tokens",
    "gen_ai.usage.cache_write_input_tokens",
    "gen_ai.usage.cache_creation_tokens",
    "gen_ai.usage.cache_write_tokens",
    "gen_ai.usage.input_tokens.cache_write",
    "gen_ai.usage.details.cache_write_tokens",
    "gen_ai.usage.details.cache_creation_input_tokens",
];
const REASONING: Names = &[
    "gen_ai.usage.reasoning.output_tokens",
    "gen_ai.usage.reasoning_tokens",
    "gen_ai.usage.output_tokens.reasoning",
    "gen_ai.usage.details.reasoning_tokens",
];
/// Token counts in conventions that are not read.
const FOREIGN: Names = &["llm.token_count.prompt", "ai.usage.promptTokens", "ai.usage.inputTokens"];

#[derive(Default, Deserialize)]
#[serde(bound = "'de: 'a")]
pub struct Attributes<'a>(Vec<Attribute<'a>>);

/// A value stays unparsed until it is asked for, so a prompt is never copied.
#[derive(Deserialize)]
struct Attribute<'a> {
    #[serde(borrow, default)]
    key: Cow<'a, str>,
    #[serde(borrow)]
    value: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Scalar<'a> {
    #[serde(borrow, rename = "stringValue", alias = "string_value")]
    #[serde(
        alias = "intValue",
        alias = "int_value",
        alias = "doubleValue",
        alias = "double_value"
    )]
    value: &'a RawValue,
}

/// An integer that OTLP may write as a number or as a string.
pub fn integer(value: &RawValue) -> Option<u64> {
    counts::integer(value.get())
}

impl Attributes<'_> {
    fn values(&self, names: Names) -> impl Iterator<Item = Option<&RawValue>> {
        let found = names.iter().filter_map(|name| self.0.iter().find(|it| it.key == *name)?.value);
        let filled = found.filter(|value| value.get().contains(':'));
        filled.map(|value| serde_json::from_str::<Scalar>(value.get()).ok().map(|it| it.value))
    }

    /// Empty if there is none.
    pub fn text(&self, names: Names) -> String {
        let texts = self.values(names).flatten();
        let mut texts = texts.filter_map(|it| serde_json::from_str::<String>(it.get()).ok());
        texts.find(|text| !text.is_empty()).unwrap_or_default()
    }

    /// A zero beside another name's count is only a default.
    fn count(&self, names: Names) -> Result<Option<u64>, String> {
        self.values(names).try_fold(None, |first, value| {
            let count = value.and_then(integer).filter(|count| *count <= NUMBER_MAX);
            let count = count.ok_or_else(|| format!("{} is not a count", names[0]))?;
            Ok(first.filter(|first| *first > 0).or(Some(count)))
        })
    }

    pub fn has_foreign_counts(&self) -> bool {
        self.values(FOREIGN).next().is_some()
    }

    /// Nothing if the span counts no tokens. `answered` says that it must have had output.
    pub fn counts(&self, answered: bool) -> Result<Option<Counts>, String> {
        let (input, output, total) = (self.count(INPUT)?, self.count(OUTPUT)?, self.count(TOTAL)?);
        let (read, written) = (self.count(READ)?.unwrap_or(0), self.count(WRITTEN)?.unwrap_or(0));
        let (reasoning, cached) = (self.count(REASONING)?, read + written);
        let total = total.filter(|total| *total > 0);
        if [input, output, total, Some(cached)].iter().all(|count| count.unwrap_or(0) == 0) {
            return Ok(None);
        }
        let input = input.ok_or_else(|| format!("{} is missing", INPUT[0]))?;
        if answered && output.is_none() && total.is_none() {
            return Err(format!("{} is missing", OUTPUT[0]));
        }
        let (output, thought) = (output.unwrap_or(0), reasoning.unwrap_or(0));
        let beyond = total.map(|total| total.checked_sub(input + output));
        let beyond = beyond.map(|it| it.ok_or("the total is less than input and output"));
        let beyond = beyond.transpose()?;
        // By the convention, input holds the cache and output holds reasoning. Only numbers that
        // can't be read so overrule it.
        let cache_apart = cached > input
            || beyond.is_some_and(|it| it != thought && [cached, cached + thought].contains(&it));
        let added = if cache_apart { cached } else { 0 };
        let unshown = match beyond {
            Some(beyond) => beyond.checked_sub(added).unwrap_or(beyond),
            None if thought > output => thought,
            None => 0,
        };
        Ok(Some(Counts {
            input: input + added,
            read,
            written,
            output: output + unshown,
            reasoning,
        }))
    }
}
