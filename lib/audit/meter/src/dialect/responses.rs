//! OpenAI's Responses, and the flat form in which Codex logs it.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::openai::{Counts, Details, Side};
use crate::count::{Count, agreed};
use crate::json::{self, Members};
use crate::{Error, Metered, stated::stated, tools};

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct Block<'a> {
    input_tokens: Count,
    output_tokens: Count,
    total_tokens: Count,
    // The Realtime API has these in the singular.
    #[serde(alias = "input_token_details")]
    input_tokens_details: Option<Details<'a>>,
    #[serde(alias = "output_token_details")]
    output_tokens_details: Option<Details<'a>>,
    // Codex
    cached_input_tokens: Count,
    cache_write_input_tokens: Count,
    reasoning_output_tokens: Count,
    // OpenRouter
    cost: Option<&'a RawValue>,
    server_tool_use: Option<Members<'a, Count>>,
    server_tool_use_details: Option<Members<'a, Count>>,
    // xAI
    cost_in_usd_ticks: Count,
    num_sources_used: Count,
    server_side_tool_usage_details: Option<Members<'a, Count>>,
}

pub fn read(provider: &str, text: &str) -> Result<Metered, Error> {
    let block: Block = json::parse(text)?;
    let input = block.input_tokens_details.unwrap_or_default();
    let output = block.output_tokens_details.unwrap_or_default();
    let writes =
        [input.cache_write_tokens, input.cache_creation_tokens, block.cache_write_input_tokens];
    let counts = Counts {
        read: agreed("cached_tokens", [input.cached_tokens, block.cached_input_tokens])?,
        written: agreed("cache_write_tokens", writes)?,
        reasoning: output.reasoning_tokens.get().or(block.reasoning_output_tokens.get()),
        reasoning_apart: false,
        total: block.total_tokens,
        input: Side { member: "input_tokens", count: block.input_tokens, details: input },
        output: Side { member: "output_tokens", count: block.output_tokens, details: output },
    };
    let mut tally = counts.tally()?;
    let calls = block.server_tool_use_details.or(block.server_tool_use);
    tools::add_counts(&mut tally, calls.or(block.server_side_tool_usage_details).as_ref())?;
    tally.add("search_source", block.num_sources_used.or_zero())?;
    Ok(Metered {
        usage: tally.0,
        reasoning: counts.reasoning,
        stated: stated(provider, block.cost, block.cost_in_usd_ticks)?,
        raw_usage: json::compact(text),
        ..Metered::default()
    })
}
