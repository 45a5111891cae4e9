//! Ollama's own API, which puts its counts beside the answer and not in a block.

use serde::Deserialize;

use crate::tally::{Prompt, Tally};
use crate::{Error, Metered, count::Count, json};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Counts {
    prompt_eval_count: Count,
    prompt_eval_cached_count: Count,
    /// Absent from an embedding.
    eval_count: Count,
}

pub fn read(text: &str) -> Result<Metered, Error> {
    let counts: Counts = json::parse(text)?;
    let member = "prompt_eval_count";
    let total = counts.prompt_eval_count.required(member)?;
    let read = counts.prompt_eval_cached_count.or_zero();
    let mut tally = Tally::default();
    tally.prompt(&Prompt { member, total, read, ..Prompt::default() })?;
    tally.add("output", counts.eval_count.or_zero())?;

    // Only the counts are kept, since a receipt never holds an answer.
    let kept = [
        (member, counts.prompt_eval_count),
        ("prompt_eval_cached_count", counts.prompt_eval_cached_count),
        ("eval_count", counts.eval_count),
    ];
    let kept = kept.iter().filter_map(|(name, count)| Some(format!("\"{name}\":{}", count.get()?)));
    let raw_usage = format!("{{{}}}", kept.collect::<Vec<_>>().join(","));
    Ok(Metered { usage: tally.0, raw_usage, ..Metered::default() })
}
