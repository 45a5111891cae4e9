//! The made-up card and contract in `fixtures/card`, and ways to price a call with them.

use serde_json::{Value, json};

use crate::forge::patched;
use crate::sandbox::{Ran, Sandbox};

pub const CARD: &str = include_str!("../../fixtures/card/card.json");
pub const CONTRACT: &str = include_str!("../../fixtures/card/contract.toml");
/// A Thursday, when the card is fresh and the contract in force.
const AT: &str = "2026-09-10T12:00Z";

/// The card's text with the first `old` replaced.
#[track_caller]
pub fn edited(old: &str, new: &str) -> String {
    assert!(CARD.contains(old), "the card has no {old}");
    CARD.replacen(old, new, 1)
}

/// An OpenAI Chat response, with `patch` laid over it.
pub fn chat(model: &str, input: u64, output: u64, patch: Value) -> Value {
    let usage = json!({"prompt_tokens": input, "completion_tokens": output});
    patched(json!({"model": model, "usage": usage}), &patch)
}

/// An Anthropic response from `sonnet`, with more members in its `usage`.
pub fn message(input: u64, output: u64, more: Value) -> Value {
    let usage = patched(json!({"input_tokens": input, "output_tokens": output}), &more);
    json!({"type": "message", "model": "sonnet", "usage": usage})
}

impl Sandbox {
    /// It has `card.json` and `contract.toml`, and `lines` in `chain.jsonl`.
    pub fn with_card(lines: &[String]) -> Self {
        let sandbox = Sandbox::with(lines);
        sandbox.write("card.json", CARD);
        sandbox.write("contract.toml", CONTRACT);
        sandbox
    }

    /// `words` start with the provider.
    pub fn price(&self, words: &str, response: &Value) -> Ran {
        let at = if words.contains("--at") { String::new() } else { format!("--at {AT}") };
        let card = if words.contains("--card ") { "" } else { "--card card.json" };
        self.pipe(&format!("price - --json {card} {at} --provider {words}"), response.to_string())
    }

    pub fn digest(&self, words: &str) -> String {
        self.json(&format!("card check {words}")).value()["digest"].as_str().unwrap().to_owned()
    }
}

impl Ran {
    #[track_caller]
    pub fn costs(&self, cost: &str) -> &Self {
        self.gives(0, json!({"calls": [{"price": {"cost": cost}}]}))
    }

    #[track_caller]
    pub fn is_unpriced(&self, reason: &str) {
        self.gives(3, json!({"calls": [{"price": null, "charged": null}]})).says(3, reason);
    }
}
