//! OpenAI's Chat Completions and embeddings, and the many APIs that copy them.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::openai::{Counts, Details, Side};
use crate::count::{Count, agreed, rest};
use crate::json::{self, Members, Word};
use crate::{Error, Metered, stated::stated, tier, tools};

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct Block<'a> {
    prompt_tokens: Count,
    completion_tokens: Count,
    total_tokens: Count,
    #[serde(alias = "prompt_token_details")]
    prompt_tokens_details: Option<Details<'a>>,
    completion_tokens_details: Option<Details<'a>>,
    // DeepSeek
    prompt_cache_hit_tokens: Count,
    prompt_cache_miss_tokens: Count,
    // Moonshot and Together
    cached_tokens: Count,
    reasoning_tokens: Count,
    // Mistral
    num_cached_tokens: Count,
    prompt_audio_seconds: Count,
    service_tier: Option<Word<'a>>,
    // Gateways in front of Anthropic, which put these inside the prompt count
    cache_read_input_tokens: Count,
    cache_creation_input_tokens: Count,
    // OpenRouter
    cost: Option<&'a RawValue>,
    server_tool_use: Option<Members<'a, Count>>,
    server_tool_use_details: Option<Members<'a, Count>>,
    // xAI
    cost_in_usd_ticks: Count,
    num_sources_used: Count,
    // Perplexity
    citation_tokens: Count,
    num_search_queries: Count,
}

pub fn read(provider: &str, text: &str) -> Result<Metered, Error> {
    let block: Block = json::parse(text)?;
    let input = block.prompt_tokens_details.unwrap_or_default();
    let output = block.completion_tokens_details.unwrap_or_default();
    let reads = [
        input.cached_tokens,
        block.prompt_cache_hit_tokens,
        block.cached_tokens,
        block.num_cached_tokens,
        block.cache_read_input_tokens,
    ];
    let writes =
        [input.cache_write_tokens, input.cache_creation_tokens, block.cache_creation_input_tokens];
    let counts = Counts {
        read: agreed("cached_tokens", reads)?,
        written: agreed("cache_write_tokens", writes)?,
        reasoning: output.reasoning_tokens.get().or(block.reasoning_tokens.get()),
        reasoning_apart: provider == "xai",
        total: block.total_tokens,
        input: Side { member: "prompt_tokens", count: block.prompt_tokens, details: input },
        output: Side {
            member: "completion_tokens",
            count: block.completion_tokens,
            details: output,
        },
    };
    let mut tally = counts.tally()?;
    if let Some(one) = block.prompt_cache_miss_tokens.get() {
        let other = rest("prompt_tokens", block.prompt_tokens.or_zero(), [counts.read])?;
        if one != other {
            return Err(Error::Disagrees { member: "prompt_cache_miss_tokens", one, other });
        }
    }
    tools::add_counts(
        &mut tally,
        block.server_tool_use_details.or(block.server_tool_use).as_ref(),
    )?;
    tally.add("web_search", block.num_search_queries.or_zero())?;
    tally.add("search_source", block.num_sources_used.or_zero())?;
    tally.add("citation", block.citation_tokens.or_zero())?;
    tally.add("audio_seconds", block.prompt_audio_seconds.or_zero())?;
    Ok(Metered {
        usage: tally.0,
        reasoning: counts.reasoning,
        tier: block.service_tier.as_deref().and_then(tier),
        stated: stated(provider, block.cost, block.cost_in_usd_ticks)?,
        raw_usage: json::compact(text),
        ..Metered::default()
    })
}
