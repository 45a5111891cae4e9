//! The built-in card and card signatures, held against public data.

use std::collections::BTreeMap;
use std::fs::{read, read_to_string};

use prism_card::{Card, Served, signature};
use prism_receipt::{Call, Money};
use serde_json::Value;

use crate::corpus::corpus;

#[test]
#[ignore = "needs PRISM_CORPUS"]
fn the_paid_rows_of_a_real_openrouter_bill_reprice_to_its_truncated_figures() {
    let bill = read_to_string(corpus("bills/openrouter/activity_2026-03-28.csv")).unwrap();
    let mut lines = bill.lines().map(|line| line.split(','));
    let header = lines.next().unwrap();
    let rows = lines.map(|cells| BTreeMap::from_iter(header.clone().zip(cells)));
    let paid: Vec<_> = rows.filter(|row| row["variant"] != "free").collect();
    for row in &paid {
        let count = |name| row[name].parse::<u64>().unwrap();
        let (cached, output) = (count("tokens_cached"), count("tokens_completion"));
        let usage = [
            ("input", count("tokens_prompt") - cached),
            ("cache_read", cached),
            ("output", output),
        ];
        let at = format!("{}.000Z", row["created_at"][..19].replace(' ', "T")).parse().unwrap();
        let served = Served::new("openrouter", row["model_permaslug"], at);
        let cost =
            Card::built_in().quote(&served, &usage.into_iter().collect()).unwrap().price.cost;
        let (billed, step) = (row["cost_total"].parse::<Money>().unwrap(), Money::step(6));
        assert!((billed..billed + step).contains(&cost), "{cost} for {row:?}");
    }
    assert_eq!(paid.len(), 53);
}

#[test]
#[ignore = "needs PRISM_CORPUS"]
fn minisigns_prehashed_vector_is_accepted_and_its_legacy_one_refused() {
    let text = |name: &str| read_to_string(corpus("crypto/minisign").join(name)).unwrap();
    let verify = |bytes: &[u8], name| signature::verify(bytes, &text(name), &text("minisign.pub"));
    let signed = read(corpus("crypto/minisign/test")).unwrap();
    assert!(verify(&signed, "test.minisig").unwrap().contains("file:test"));
    assert_eq!(verify(&signed, "test.legacy.minisig"), Err(signature::Error::Legacy));
    assert_eq!(verify(b"other", "test.minisig"), Err(signature::Error::Altered));
}

/// How many bodies are not priced as genai-prices priced them, and why.
const CLASSES: [(u32, &str); 16] = [
    (129, "the body names no model"),
    (15, "its provider is not on the card"),
    (9, "only Prism has a price"),
    (4, "OpenRouter stated another cost"),
    (2, "they leave out further calls in `iterations`"),
    (1, "they leave out the tier"),
    // They charge cache reads, cache writes and audio, in that order, as plain input.
    (7, "other rates: mistral/mistral-medium-latest"),
    (2, "other rates: aws/openai.gpt-5.6-luna"),
    (1, "other rates: openai/gpt-4o-audio-preview-2024-12-17"),
    // They miss reasoning that only the stated total shows.
    (1, "other rates: google/gemini-2.5-pro-preview-05-06"),
    // Their card then lacked the cut of 2025-09-29.
    (1, "other rates: deepseek/deepseek-reasoner"),
    // They give Vertex the Gemini API's price.
    (1, "other rates: vertex/gemini-2.0-flash"),
    // No source has its cached rate at that date.
    (5, "unpriced: mistral/mistral-large-latest: the rate card has no rate for cache_read"),
    // The response has Anthropic's name, which doesn't tell the Bedrock profile and so the price.
    (1, "unpriced: aws/claude-haiku-4-5-20251001: the rate card has no such model"),
    // Neither source has these.
    (2, "unpriced: groq/groq/compound: the rate card has no such model"),
    (1, "unpriced: openrouter/x-ai/grok-4: the rate card has no such model"),
];

/// Who served a body. Its model's name says so, or else the name of the recording that it is from.
fn provider(case: &Value) -> Result<&'static str, &'static str> {
    let model = case["model"].as_str().ok_or("the body names no model")?;
    let recorded = |word: &&str| case["body"]["file"].as_str().unwrap().contains(*word);
    let hosts = ["openrouter", "azure", "groq", "mistral", "deepseek", "zai", "vertex"];
    Ok(match hosts.into_iter().find(recorded) {
        _ if ["huggingface", "cerebras", "heroku", "ollama_cloud"].iter().any(recorded) => {
            return Err("its provider is not on the card");
        }
        Some("openrouter") => "openrouter",
        _ if case["body"]["usage"].get("cost").is_some() => "openrouter",
        Some("azure") => "azure",
        _ if ["gpt-4", "gpt-5", "o1", "o3", "o4"].iter().any(|it| model.starts_with(it)) => {
            "openai"
        }
        Some(host) => host,
        None if recorded(&"bedrock") => "aws",
        None if recorded(&"ollama") => "local",
        None if model.contains("gemini") => "google",
        None if model.starts_with("claude") => "anthropic",
        None => "openai",
    })
}

/// What genai-prices charged, with that provider's extractor for the body's dialect.
fn theirs(case: &Value, provider: &str) -> Option<Money> {
    let has = |member: &str| case["body"]["usage"].get(member).is_some();
    let flavor = match () {
        () if has("completion_tokens") => "chat",
        () if has("prompt_tokens") => "embeddings",
        () if has("input_tokens_details") => "responses",
        () => "default",
    };
    let provider = if provider == "vertex" { "google" } else { provider };
    let all = case["extracted"].as_array()?.iter().flat_map(|it| it["extractors"].as_array());
    let found = all.flatten().filter(|it| it["provider_id"] == provider);
    let found = found.min_by_key(|it| it["api_flavor"] != flavor)?;
    let money = |name: &str| {
        let text = found[name].as_str()?;
        let (digits, places) = text.split_once("E-").unwrap_or((text, "0"));
        digits.parse::<Money>().unwrap().times_ratio(1, 10_i128.pow(places.parse().unwrap()))
    };
    money("total_price").or_else(|| Some(money("input_price")? + money("output_price")?))
}

fn class(case: &Value) -> Result<String, &'static str> {
    let (provider, card) = (provider(case)?, Card::built_in());
    let served = Served::new(provider, "", "2025-11-06T12:00:00.000Z".parse().unwrap());
    let metered = prism_meter::read_response(provider, &case["body"].to_string()).unwrap();
    let calls: Vec<Call> = metered.into_iter().map(|it| card.call(&served, it)).collect();
    let name = format!("{provider}/{}", calls[0].model);
    if let Some(why) = calls.iter().find_map(|call| call.unpriced()) {
        return Ok(format!("unpriced: {name}: {why}"));
    }
    let (main, theirs) = (calls[0].price().unwrap(), theirs(case, provider));
    Ok(match theirs.ok_or("only Prism has a price")? == main.cost {
        true if calls.len() > 1 => "they leave out further calls in `iterations`".into(),
        true => "the same".into(),
        false if main.rated.is_none() => "OpenRouter stated another cost".into(),
        false if calls[0].tier.is_some() => "they leave out the tier".into(),
        false => format!("other rates: {name}"),
    })
}

#[test]
#[ignore = "needs PRISM_CORPUS"]
fn real_usage_is_priced_as_genai_prices_did_except_in_named_classes() {
    let cases: Vec<Value> =
        serde_json::from_slice(&read(corpus("usage/usages.json")).unwrap()).unwrap();
    let mut classes = BTreeMap::<_, u32>::new();
    for case in &cases {
        *classes.entry(class(case).unwrap_or_else(String::from)).or_default() += 1;
    }
    assert!(classes.remove("the same").unwrap() >= 607);
    // A later card may shrink a class, as when it gains a model.
    for (class, count) in classes {
        let known = CLASSES.iter().find(|(_, start)| class.starts_with(start));
        assert!(known.is_some_and(|(most, _)| count <= *most), "{count} {class}");
    }
}
