//! A row's meters. Its columns have the counts, and its metadata says how many were cached.

use prism_meter::Metered;
use serde_json::{Map, Value};

use super::{COMPLETION, PROMPT, TOTAL, call::Metadata};
use crate::formats::export::row::{Row, fault};
use crate::formats::export::{counts::integer, counts::meter, names};

/// The members of a block that are words and not counts.
const WORDS: [&str; 3] = ["service_tier", "speed", "inference_geo"];
const NOT_A_COUNT: &str = "a token count in metadata is not a whole number";

type Block = Map<String, Value>;

pub fn read(
    row: &Row,
    metadata: &Metadata,
    provider: &str,
    model: Option<&str>,
) -> Result<Metered, String> {
    let (prompt, completion) = (row.count(&PROMPT)?, row.count(&COMPLETION)?);
    let sum = prompt.unwrap_or(0) + completion.unwrap_or(0);
    let total = row.count(&TOTAL)?.filter(|total| *total > 0).unwrap_or(sum);
    let block = counts(&metadata.usage_object)?;
    let mut beside = counts(&metadata.additional_usage_values)?;
    if block.values().any(|count| count.as_u64().is_some_and(|count| count > 0)) {
        match metered(block, provider, model) {
            Ok(metered) if total == 0 || [sum, total].contains(&tokens(&metered)) => {
                return Ok(metered);
            }
            // A row that bills several attempts has the block of only the last.
            _ if !beside.is_empty() => {}
            Ok(_) => return Err("usage_object and the row's token counts disagree".into()),
            Err(why) => return Err(why),
        }
    }
    if total > 0 {
        prompt.ok_or_else(|| fault(&PROMPT, "is empty"))?;
    }
    beside.insert("prompt_tokens".into(), prompt.unwrap_or(0).into());
    beside.insert("completion_tokens".into(), completion.unwrap_or(0).into());
    beside.insert("total_tokens".into(), total.into());
    metered(beside, provider, model)
}

fn tokens(metered: &Metered) -> u64 {
    let is_tokens =
        |meter: &str| ["input", "output", "cache"].iter().any(|it| meter.starts_with(it));
    let counts = metered.usage.iter().filter(|(meter, _)| is_tokens(meter));
    counts.fold(0, |sum, (_, count)| sum.saturating_add(*count))
}

/// A block without its nulls, its free text, and `cost`, which may be the proxy's own estimate.
fn counts(block: &Value) -> Result<Block, String> {
    let mut kept = Block::new();
    for (name, value) in block.as_object().into_iter().flatten() {
        let is_name = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        let value = match value {
            _ if !is_name || (name.starts_with("cost") && name != "cost_in_usd_ticks") => continue,
            Value::Null => continue,
            Value::Object(_) => counts(value)?.into(),
            Value::String(word) if WORDS.contains(&&**name) => names::word(word).into(),
            _ => match integer(&value.to_string()) {
                Some(count) => count.into(),
                None if name.ends_with("_tokens") => return Err(NOT_A_COUNT.into()),
                None => continue,
            },
        };
        // LiteLLM spells OpenAI's cache lifetimes in Anthropic's way.
        let name = match &**name {
            "ephemeral_30m_input_tokens" => "ttl_30m_tokens",
            "ephemeral_12h_input_tokens" => "ttl_12h_tokens",
            "cache_write_tokens_details" => "cache_creation_token_details",
            name => name,
        };
        kept.insert(name.into(), value);
    }
    Ok(kept)
}

/// Also reads what LiteLLM carries over from other dialects into OpenAI's.
fn metered(block: Block, provider: &str, model: Option<&str>) -> Result<Metered, String> {
    let mut block = Value::from(block);
    let mut metered = meter(provider, &block).or_else(|why| {
        // The proxy may count reasoning itself, and get more than the whole output.
        let details = block.get_mut("completion_tokens_details").and_then(Value::as_object_mut);
        details.and_then(|details| details.remove("reasoning_tokens")).ok_or(why)?;
        meter(provider, &block)
    })?;
    metered.fast = block["speed"] == "fast";
    let geo = block["inference_geo"].as_str().map(str::to_lowercase);
    metered.geo = geo.filter(|geo| !matches!(&**geo, "global" | "not_available"));
    let searches = block["prompt_tokens_details"]["web_search_requests"].as_u64();
    let searches = searches.filter(|count| (1..=prism_receipt::NUMBER_MAX).contains(count));
    if let (Some(count), None) = (searches, metered.usage.get("web_search")) {
        // Before Gemini 3, a grounded prompt is one charge however many queries it makes.
        let once = model.is_some_and(|it| it.starts_with("gemini-1") || it.starts_with("gemini-2"));
        metered.usage.set("web_search", if once { 1 } else { count });
    }
    Ok(metered)
}
