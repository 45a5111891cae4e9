//! Providers' usage blocks, turned into disjoint meters.
//!
//! Providers count the same things in ways that don't agree. OpenAI's input count holds the cached
//! tokens and Anthropic's doesn't; Gemini's output count leaves out reasoning and OpenAI's holds
//! it. Here each token lands in exactly one meter, so a cost is a plain sum of meters times rates.
//! [`read_response`] takes a saved response and [`read_usage`] a bare block. Both know the dialect
//! from its shape, and give a [`Metered`] for each billed call.
//!
//! - Unknown is never zero. A missing count, a cut stream or counts that contradict each other are
//!   an [`Error`].
//! - A billable thing with no common name gets a meter of its own. A rate card that doesn't know it
//!   then leaves the call unpriced, and not underpriced.
//! - Tokens that only a stated total shows are output.
//!
//! ```
//! let response = r#"{
//!     "id": "chatcmpl-1", "model": "gpt-5", "service_tier": "flex",
//!     "usage": {
//!         "prompt_tokens": 1000, "prompt_tokens_details": {"cached_tokens": 900},
//!         "completion_tokens": 50, "completion_tokens_details": {"reasoning_tokens": 30},
//!         "total_tokens": 1050
//!     }
//! }"#;
//! let call = prism_meter::read_response("openai", response)?.remove(0);
//! let meters: Vec<_> = call.usage.iter().collect();
//! assert_eq!(meters, [("cache_read", &900), ("input", &100), ("output", &50)]);
//! assert_eq!((call.reasoning, call.tier.as_deref()), (Some(30), Some("flex")));
//!
//! let wrong = r#"{"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 12}"#;
//! let error = prism_meter::read_usage("openai", wrong).unwrap_err();
//! assert_eq!(error.to_string(), "total_tokens is 12, but its parts come to 15");
//! # Ok::<(), prism_meter::Error>(())
//! ```

mod count;
mod dialect;
mod error;
mod event;
mod frames;
mod grounding;
mod json;
mod response;
mod stated;
mod tally;
mod tier;
mod tools;

use prism_receipt::{Money, Usage};

pub use error::Error;
pub use tier::tier;

/// The meters that a rate card may have rates for.
pub const METERS: [&str; 18] = [
    "input",
    "output",
    "cache_read",
    "cache_write",
    "cache_write_1h",
    "cache_write_12h",
    "web_search",
    "file_search",
    "input_audio",
    "input_image",
    "input_video",
    "cache_read_audio",
    "cache_read_image",
    "cache_read_video",
    "output_audio",
    "output_image",
    "output_video",
    "audio_ms",
];

/// One billed call to one model.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Metered {
    /// As the provider spells it.
    pub model: Option<String>,
    /// The provider's id for the response.
    pub upstream: Option<String>,
    /// 0 for the main call. Further calls in the same response count from 1.
    pub part: u64,
    /// Disjoint meters, with zeros left out.
    pub usage: Usage<'static>,
    /// How many of `output` were reasoning, if the provider says.
    pub reasoning: Option<u64>,
    /// The tier that served, as [`tier`] spells it.
    pub tier: Option<String>,
    /// Anthropic's fast mode.
    pub fast: bool,
    /// Where Anthropic was bound to run the call, if anywhere.
    pub geo: Option<String>,
    /// What the provider says it charged, in US dollars. Part 0 bears the whole response's.
    pub stated: Option<Money>,
    /// The usage block, compact. A further part has its own entry of the block.
    pub raw_usage: String,
}

/// Meters a saved response: one JSON body, an SSE stream, or chunks as NDJSON or a JSON array.
///
/// `provider` is who bills, such as `openai` or `openrouter`. The main call comes first.
pub fn read_response(provider: &str, text: &str) -> Result<Vec<Metered>, Error> {
    response::read(provider, text)
}

/// Meters a bare usage block, as logs keep it. The main call comes first.
///
/// What lies outside the block is not known: the model, the id, and some tiers and tool calls.
pub fn read_usage(provider: &str, block: &str) -> Result<Vec<Metered>, Error> {
    dialect::read(provider, block, None)
}
