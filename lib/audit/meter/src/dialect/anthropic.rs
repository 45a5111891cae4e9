//! Anthropic's Messages, where the input count leaves out the cache.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::iterations::Iterations;
use crate::count::{Count, hidden, sum};
use crate::json::{self, Members, Word};
use crate::tally::{Media, Tally};
use crate::{Error, Metered, stated::stated, tier, tools};

/// A usage block, or an entry of its `iterations`.
#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
pub struct Block<'a> {
    pub r#type: Option<Word<'a>>,
    pub model: Option<Word<'a>>,
    pub input_tokens: Count,
    pub output_tokens: Count,
    pub cache_read_input_tokens: Count,
    pub cache_creation_input_tokens: Count,
    pub cache_creation: Option<Members<'a, Count>>,
    output_tokens_details: Option<OutputDetails>,
    server_tool_use: Option<Members<'a, Count>>,
    service_tier: Option<Word<'a>>,
    speed: Option<Word<'a>>,
    inference_geo: Option<Word<'a>>,
    iterations: Option<Vec<&'a RawValue>>,
    // Gateways add these.
    total_tokens: Count,
    cost: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct OutputDetails {
    thinking_tokens: Count,
    reasoning_tokens: Count,
}

impl Block<'_> {
    pub fn reasoning(&self) -> Option<u64> {
        let details = self.output_tokens_details.as_ref()?;
        details.thinking_tokens.get().or(details.reasoning_tokens.get())
    }

    fn lifetimes(&self) -> impl Iterator<Item = (&str, u64)> + Clone {
        self.cache_creation.iter().flatten().map(|(name, count)| {
            let lifetime = name.trim_start_matches("ephemeral_").trim_end_matches("_input_tokens");
            (lifetime, count.or_zero())
        })
    }

    pub fn written(&self) -> Result<u64, Error> {
        let by_lifetime = || sum("cache_creation", self.lifetimes().map(|(_, count)| count));
        self.cache_creation_input_tokens.get().map_or_else(by_lifetime, Ok)
    }

    /// The meters of this block. The blocks of `split` give the lifetimes of its writes.
    pub fn tally(&self, split: &[Block]) -> Result<Tally, Error> {
        let input = self.input_tokens.required("input_tokens")?;
        let shown = self.output_tokens.required("output_tokens")?;
        let (read, written) = (self.cache_read_input_tokens.or_zero(), self.written()?);
        // A gateway's total may or may not hold the cache.
        let unshown = match hidden("total_tokens", self.total_tokens, [input, shown])? {
            0 => 0,
            _ => hidden("total_tokens", self.total_tokens, [input, shown, read, written])?,
        };
        let mut tally = Tally::default();
        tally.add("input", input)?;
        tally.add("cache_read", read)?;
        let lifetimes = split.iter().flat_map(Block::lifetimes);
        tally.writes("cache_creation_input_tokens", written, "5m", lifetimes)?;
        let output = sum("output_tokens", [shown, unshown])?;
        tally.output("output_tokens", output, Media::default(), self.reasoning().unwrap_or(0))?;
        Ok(tally)
    }
}

pub fn read(provider: &str, text: &str, model: Option<&str>) -> Result<Vec<Metered>, Error> {
    let block: Block = json::parse(text)?;
    let iterations = Iterations::new(block.iterations.as_deref().unwrap_or_default())?;
    iterations.check(&block)?;
    let mut tally = block.tally(iterations.split(&block)?)?;
    tools::add_counts(&mut tally, block.server_tool_use.as_ref())?;
    let is_bound = |geo: &&str| !matches!(*geo, "" | "global" | "not_available");
    let main = Metered {
        model: iterations.fallback().or(model).map(str::to_owned),
        usage: tally.0,
        reasoning: block.reasoning(),
        tier: block.service_tier.as_deref().and_then(tier),
        fast: block.speed.as_deref() == Some("fast"),
        geo: block.inference_geo.as_deref().filter(is_bound).map(str::to_lowercase),
        stated: stated(provider, block.cost, Count::default())?,
        raw_usage: json::compact(text),
        ..Metered::default()
    };
    iterations.calls(main)
}
