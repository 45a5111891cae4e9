//! Bedrock's Converse, where the input count leaves out the cache and the total holds it.

use serde::Deserialize;

use crate::count::{Count, agreed, hidden, sum};
use crate::json::{self, Members, Word};
use crate::{Error, Metered, tally::Tally, tools};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a")]
struct Block<'a> {
    input_tokens: Count,
    output_tokens: Count,
    total_tokens: Count,
    cache_read_input_tokens: Count,
    cache_read_input_token_count: Count,
    cache_write_input_tokens: Count,
    cache_write_input_token_count: Count,
    cache_details: Option<Vec<Write<'a>>>,
    server_tool_usage: Option<Members<'a, Count>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Write<'a> {
    #[serde(borrow)]
    ttl: Word<'a>,
    input_tokens: Count,
}

pub fn read(text: &str) -> Result<Metered, Error> {
    let block: Block = json::parse(text)?;
    let input = block.input_tokens.required("inputTokens")?;
    let output = block.output_tokens.required("outputTokens")?;
    let reads = [block.cache_read_input_tokens, block.cache_read_input_token_count];
    let writes = [block.cache_write_input_tokens, block.cache_write_input_token_count];
    let read = agreed("cacheReadInputTokens", reads)?;
    let written = agreed("cacheWriteInputTokens", writes)?;
    let unshown = hidden("totalTokens", block.total_tokens, [input, output, read, written])?;

    let mut tally = Tally::default();
    tally.add("input", input)?;
    tally.add("cache_read", read)?;
    let lifetimes = block.cache_details.iter().flatten();
    let lifetimes = lifetimes.map(|write| (&*write.ttl, write.input_tokens.or_zero()));
    tally.writes("cacheWriteInputTokens", written, "5m", lifetimes)?;
    tally.add("output", sum("outputTokens", [output, unshown])?)?;
    tools::add_counts(&mut tally, block.server_tool_usage.as_ref())?;
    Ok(Metered { usage: tally.0, raw_usage: json::compact(text), ..Metered::default() })
}
