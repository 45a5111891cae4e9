//! What an upstream that runs a model itself knows of a call, beside its response.

use serde_json::{Value, json};
use tokio::sync::watch;

/// The upstream keeps it current, and drops it once nothing more can change. So a call that is cut
/// off, and whose response never ends, still has its counts.
pub type Witness = watch::Sender<Facts>;

#[derive(Clone, Debug, Default)]
pub struct Facts {
    /// The upstream's own name for the model, and its id for the response.
    pub model: Option<String>,
    pub id: Option<String>,
    /// As `sha256:` and hex digits.
    pub weights: Option<String>,
    pub device: Option<&'static str>,
    /// Absent until the model has taken the prompt.
    pub counts: Option<Counts>,
    /// Why it failed, as a code for the receipt. The error is then in Prism's own words.
    pub failure: Option<&'static str>,
}

/// Exact numbers of tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub prompt: u32,
    /// A part of `prompt`.
    pub cached: u32,
    pub output: u32,
    /// A part of `output`.
    pub reasoning: u32,
}

impl Counts {
    /// Chat's usage block.
    pub fn usage(self) -> Value {
        json!({
            "prompt_tokens": self.prompt,
            "completion_tokens": self.output,
            "total_tokens": u64::from(self.prompt) + u64::from(self.output),
            "prompt_tokens_details": {"cached_tokens": self.cached},
            "completion_tokens_details": {"reasoning_tokens": self.reasoning},
        })
    }
}
