//! What a body or a chunk says besides its content, in any dialect.

use serde::{Deserialize, de::IgnoredAny};
use serde_json::value::RawValue;

use crate::json::{self, Word};
use crate::{count::Count, grounding, tier, tools::Item};

/// A member is left as raw JSON where dialects give it different types.
#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
pub struct Event<'a> {
    pub r#type: Option<Word<'a>>,
    pub object: Option<Word<'a>>,
    pub id: Option<Word<'a>>,
    #[serde(alias = "responseId")]
    pub response_id: Option<Word<'a>>,
    pub model: Option<Word<'a>>,
    #[serde(alias = "modelVersion")]
    pub model_version: Option<Word<'a>>,
    #[serde(alias = "serviceTier")]
    service_tier: Option<Tier<'a>>,
    status: Option<&'a RawValue>,

    pub usage: Option<&'a RawValue>,
    #[serde(alias = "usageMetadata")]
    pub usage_metadata: Option<&'a RawValue>,
    pub x_groq: Option<Holder<'a>>,
    pub done: Option<bool>,
    pub prompt_eval_count: Option<IgnoredAny>,

    pub choices: Option<Vec<Choice<'a>>>,
    pub candidates: Option<Vec<Choice<'a>>>,
    #[serde(alias = "promptFeedback")]
    pub prompt_feedback: Option<Feedback>,
    pub output: Option<&'a RawValue>,
    pub item: Option<Item<'a>>,
    pub tool_usage: Option<ToolUsage>,

    pub message: Option<&'a RawValue>,
    pub response: Option<&'a RawValue>,
    pub metadata: Option<&'a RawValue>,
    error: Option<&'a RawValue>,
    code: Option<&'a RawValue>,
}

#[derive(Deserialize)]
#[serde(untagged, bound = "'de: 'a")]
enum Tier<'a> {
    Word(Word<'a>),
    Bedrock { r#type: Word<'a> },
}

#[derive(Deserialize)]
pub struct Holder<'a> {
    #[serde(borrow)]
    pub usage: Option<&'a RawValue>,
}

/// A Chat choice, or a Gemini candidate.
#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
pub struct Choice<'a> {
    #[serde(alias = "finishReason")]
    pub finish_reason: Option<Word<'a>>,
    #[serde(alias = "groundingMetadata")]
    pub grounding_metadata: Option<grounding::Metadata<'a>>,
    /// Where Moonshot's streams put it.
    pub usage: Option<&'a RawValue>,
}

#[derive(Deserialize)]
pub struct Feedback {
    #[serde(alias = "blockReason")]
    pub block_reason: Option<IgnoredAny>,
}

#[derive(Deserialize)]
pub struct ToolUsage {
    pub web_search: Option<Requests>,
}

#[derive(Deserialize)]
pub struct Requests {
    #[serde(default)]
    pub num_requests: Count,
}

impl Event<'_> {
    /// The outer `None` is for an event that names no tier.
    pub fn tier(&self) -> Option<Option<String>> {
        self.service_tier
            .as_ref()
            .map(|(Tier::Word(word) | Tier::Bedrock { r#type: word })| tier(word))
    }

    /// A response that is still running, whose usage isn't final.
    pub fn is_pending(&self) -> bool {
        self.status.is_some_and(|status| matches!(status.get(), "\"queued\"" | "\"in_progress\""))
    }

    /// The code of the error that this event reports. Its message may quote the prompt.
    pub fn failure(&self) -> Option<String> {
        let inner = json::object(self.error).and_then(|text| json::parse::<Event>(text).ok());
        let is_error = self.error.is_some()
            || self.r#type.as_deref() == Some("error")
            || self.object.as_deref() == Some("error");
        is_error.then(|| {
            let error = inner.as_ref().unwrap_or(self);
            let code = error.code.map(|code| code.get().trim_matches('"'));
            let is_word = |code: &&str| !code.contains([' ', '{', '[']);
            code.or(error.r#type.as_deref()).filter(is_word).map_or("no code".into(), json::name)
        })
    }
}
