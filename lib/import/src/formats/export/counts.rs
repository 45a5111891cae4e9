//! Token counts that a log states one by one, and not as a provider's block.

use prism_meter::Metered;
use serde_json::json;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    /// It holds `read` and `written`.
    pub input: u64,
    pub read: u64,
    pub written: u64,
    pub output: u64,
    pub reasoning: Option<u64>,
}

impl Counts {
    pub fn metered(self, provider: &str) -> Result<Metered, String> {
        let block = json!({
            "prompt_tokens": self.input,
            "prompt_tokens_details": {"cached_tokens": self.read, "cache_write_tokens": self.written},
            "completion_tokens": self.output,
            "total_tokens": self.input.saturating_add(self.output),
        });
        // Reasoning is never priced, and some logs count it apart with another tokenizer.
        let reasoning = self.reasoning.map(|count| count.min(self.output));
        // The block is not the provider's, so it is not kept.
        Ok(Metered { reasoning, raw_usage: String::new(), ..meter(provider, &block)? })
    }
}

/// Meters a block that holds one call.
pub fn meter(provider: &str, block: &serde_json::Value) -> Result<Metered, String> {
    let calls = prism_meter::read_usage(provider, &block.to_string());
    calls.map_err(|why| why.to_string())?.into_iter().next().ok_or_else(|| "it has no usage".into())
}

/// A whole number in JSON, which tools also write as `"12"` or `12.0`.
pub fn integer(json: &str) -> Option<u64> {
    let text = json.trim_matches('"');
    text.strip_suffix(".0").unwrap_or(text).parse().ok()
}
