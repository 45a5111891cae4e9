//! Knowing a usage block's dialect from its members.

mod anthropic;
mod bedrock;
mod chat;
mod gemini;
mod iterations;
mod ollama;
mod openai;
mod responses;

use serde::{Deserialize, de::IgnoredAny};

use crate::{Error, Metered, json};

type Present = Option<IgnoredAny>;

/// The members that tell dialects apart.
#[derive(Deserialize)]
struct Shape {
    prompt_tokens: Present,
    completion_tokens: Present,
    input_tokens: Present,
    output_tokens: Present,
    total_tokens: Present,
    #[serde(alias = "input_token_details")]
    input_tokens_details: Present,
    cached_input_tokens: Present,
    cache_read_input_tokens: Present,
    cache_creation_input_tokens: Present,
    cache_creation: Present,
    iterations: Present,
    #[serde(alias = "promptTokenCount")]
    prompt_token_count: Present,
    #[serde(rename = "inputTokens")]
    bedrock_input: Present,
    // Some SDKs use Bedrock's names for counts that nest in another way, and add one of these.
    #[serde(rename = "cachedInputTokens")]
    sdk_cached: Present,
    #[serde(rename = "inputTokenDetails")]
    sdk_details: Present,
    prompt_eval_count: Present,
    eval_count: Present,
    server_tool_use: Present,
    server_tool_use_details: Present,
    server_side_tool_usage_details: Present,
}

fn any<const N: usize>(members: [Present; N]) -> bool {
    members.iter().any(Option::is_some)
}

/// Meters a block. `model` is the one that the response around it names.
pub fn read(provider: &str, block: &str, model: Option<&str>) -> Result<Vec<Metered>, Error> {
    let block = block.trim_start_matches('\u{feff}').trim();
    if !block.starts_with('{') {
        return json::parse::<IgnoredAny>(block).and(Err(Error::Dialect));
    }
    let has: Shape = json::parse(block)?;
    let mut call = if any([has.prompt_tokens, has.completion_tokens]) {
        chat::read(provider, block)?
    } else if any([has.input_tokens, has.output_tokens]) {
        let cache_inside = any([has.input_tokens_details, has.cached_input_tokens]);
        let cache_outside = any([has.cache_read_input_tokens, has.cache_creation_input_tokens])
            || any([has.cache_creation, has.iterations]);
        match (cache_inside, cache_outside) {
            (true, true) => {
                let why = "the block has both OpenAI's cache counts and Anthropic's";
                return Err(Error::Ambiguous { member: "input_tokens", why });
            }
            (_, false) if cache_inside || has.total_tokens.is_some() => {
                responses::read(provider, block)?
            }
            // With no cache counts the two dialects agree, and Anthropic's may name a tier.
            _ => return anthropic::read(provider, block, model),
        }
    } else if has.prompt_token_count.is_some() {
        gemini::read(block)?
    } else if has.bedrock_input.is_some() && !any([has.sdk_cached, has.sdk_details]) {
        bedrock::read(block)?
    } else if any([has.prompt_eval_count, has.eval_count]) {
        ollama::read(block)?
    } else {
        return Err(Error::Dialect);
    };
    call.model = model.map(str::to_owned);
    Ok(vec![call])
}

/// Whether a block counts tool calls itself, so that the response's items would count them again.
pub fn counts_tools(block: &str) -> Result<bool, Error> {
    let has: Shape = json::parse(block)?;
    Ok(any([has.server_tool_use, has.server_tool_use_details, has.server_side_tool_usage_details]))
}
