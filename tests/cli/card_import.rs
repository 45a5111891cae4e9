//! `card import`, on made-up sources in the shapes of genai-prices and LiteLLM.

use serde_json::{Value, json};

use crate::forge::patched;
use crate::sandbox::{Ran, Sandbox};
use crate::small_card::chat;

const IMPORT: &str = "card import --out card.json \
    --genai-prices genai.json 1.0 2026-09-05 --litellm litellm.json 2.0 2026-09-03";

fn genai() -> Value {
    let flat = |input: &str, output: &str| json!({"input_mtok": input, "output_mtok": output});
    json!([
        {"id": "openai", "models": [
            {"id": "one", "match": {"or": [{"equals": "one-2026-01-01"}, {"starts_with": "one"}]},
             "prices_checked": "2026-08-15",
             "prices": [{"prices": flat("5", "30")},
                        {"constraint": {"start_date": "2026-08-01"}, "prices": flat("4", "20")}]},
            {"id": "two", "match": {"equals": "two"}, "prices": flat("1", "2")},
            {"id": "three", "match": {"and": [{"starts_with": "three"}, {"regex": "^(?!.*-tts(?:$|-))"}]},
             "prices": flat("3", "3")},
            {"id": "per-call", "match": {"equals": "per-call"},
             "prices": {"input_mtok": "1", "requests_kcount": "5"}},
        ]},
    ])
}

fn litellm() -> Value {
    let entry = |provider: &str, input: &str, output: &str, more: Value| {
        let number = |text: &str| text.parse::<Value>().unwrap();
        let entry = json!({"litellm_provider": provider, "mode": "chat",
            "input_cost_per_token": number(input), "output_cost_per_token": number(output)});
        patched(entry, &more)
    };
    let long = json!({"input_cost_per_token_above_200k_tokens": 2e-6, "output_cost_per_token_above_200k_tokens": 4e-6});
    json!({
        "one": entry("openai", "4e-6", "2e-5", json!({"input_cost_per_token_flex": 2e-6,
            "regional_processing_uplift_multiplier_eu": 1.1})),
        "one-mini": entry("openai", "1.0000000000000001e-7", "4e-7", json!({})),
        "two": entry("openai", "1.5e-6", "2e-6", json!({})),
        "three-tts": entry("openai", "3e-6", "3e-6", json!({})),
        "zeros": entry("openai", "0", "0", json!({})),
        "long": entry("openai", "1e-6", "2e-6", long.clone()),
        "xai/long": entry("xai", "1e-6", "2e-6", long),
        "gemini-x": entry("vertex_ai-language-models", "1e-6", "2e-6",
            json!({"input_cost_per_audio_token_above_200k_tokens": 3e-6})),
        "azure/one": entry("azure", "4e-6", "2e-5", json!({})),
        "azure/eu/one": entry("azure", "4.4e-6", "2.2e-5", json!({})),
        "azure/two": entry("azure", "1.1e-6", "2e-6", json!({})),
    })
}

fn imported() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("genai.json", genai().to_string());
    sandbox.write("litellm.json", litellm().to_string());
    sandbox.run(IMPORT).says(0, "");
    sandbox
}

fn input(sandbox: &Sandbox, words: &str, model: &str, tokens: u64) -> Ran {
    sandbox.price(words, &chat(model, tokens, 0, json!({})))
}

#[test]
fn history_comes_from_one_source_and_tiers_and_regions_from_the_other() {
    let sandbox = imported();
    let one = |words| input(&sandbox, words, "one-2026-01-01", 100_000);
    one("openai --at 2026-07-31").costs("0.5");
    one("openai --at 2026-08-01").costs("0.4");
    one("openai --tier flex").costs("0.2");
    one("openai --tier flex --at 2026-07-31").is_unpriced("(flex)");
    one("openai --region eu").costs("0.44");
}

#[test]
fn a_loose_rule_lends_no_price() {
    let sandbox = imported();
    input(&sandbox, "openai", "one-mini", 1_000_000).costs("0.1");
    input(&sandbox, "openai", "one-nano", 1).is_unpriced("no such model");
    input(&sandbox, "openai", "three", 1_000_000).costs("3");
    input(&sandbox, "openai", "three-tts", 1).says(0, r#""openai/three-tts""#);
}

#[test]
fn each_vendor_keeps_its_own_boundary() {
    let sandbox = imported();
    input(&sandbox, "openai", "long", 200_000).costs("0.2");
    input(&sandbox, "openai", "long", 200_001).costs("0.400002");
    input(&sandbox, "xai", "long", 200_000).costs("0.4");
    input(&sandbox, "vertex", "gemini-x", 300_000).costs("0.3");
}

#[test]
fn a_resold_model_has_its_makers_dated_names_and_earlier_prices() {
    let sandbox = imported();
    let one = |words| input(&sandbox, words, "one-2026-01-01", 100_000);
    one("azure").costs("0.4");
    one("azure --at 2026-07-31").costs("0.5");
    one("azure --region eu").costs("0.44");
    one("azure --region eu --at 2026-07-31").is_unpriced("no price for that date");
    input(&sandbox, "azure", "two", 100_000)
        .costs("0.11")
        .says(0, "genai-prices gives 1 for input");
}

#[test]
fn dates_disagreements_and_missing_prices_are_the_sources_own() {
    let sandbox = imported();
    let disputed = json!([{"source": "litellm", "meter": "input", "ours": "1", "theirs": "1.5"}]);
    for (words, listed) in [
        ("one-2026 --region global", json!({"observed": "2026-08-15"})),
        ("one-mini", json!({"observed": "2026-09-03", "sources": ["litellm"]})),
        ("two", json!({"observed": "2026-09-05", "disagreements": disputed})),
        ("per-call", json!({"unpriced": "genai-prices gave no price by the token"})),
        ("zeros", json!({"unpriced": "litellm gave no price by the token"})),
    ] {
        sandbox
            .json(&format!("models --card card.json --provider openai {words}"))
            .gives(0, json!({"endpoints": [listed]}));
    }
}

#[test]
fn the_day_of_the_import_is_not_in_the_card() {
    let sandbox = imported();
    let mut again = sandbox.prism(&IMPORT.replace("--out card.json", ""));
    let again = Ran::from(again.env("PRISM_TODAY", "2030-01-01").output().unwrap());
    assert_eq!(again.stdout, sandbox.read("card.json"));
}

#[test]
fn a_source_that_cannot_be_read_is_named_and_the_old_card_stays() {
    let sandbox = imported();
    let card = sandbox.read("card.json");
    let negative = patched(litellm(), &json!({"two": {"input_cost_per_token": -1}}));
    sandbox.write("litellm.json", negative.to_string());
    sandbox.run(IMPORT).refuses("litellm two: its prices can't be read");
    sandbox.write("genai.json", r#"[{"id": "openai"}]"#);
    sandbox.run(IMPORT).refuses("genai-prices [0]: missing field `models`");
    assert_eq!(sandbox.read("card.json"), card);
}
