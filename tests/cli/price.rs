//! `price`: the ways in which a price goes wrong. Each figure is worked by hand from the small card.

use serde_json::{Value, json};

use crate::sandbox::{Ran, Sandbox};
use crate::small_card::{chat, message};

fn price(words: &str, response: Value) -> Ran {
    Sandbox::with_card(&[]).price(words, &response)
}

fn plain(words: &str, model: &str, input: u64, output: u64) -> Ran {
    price(words, chat(model, input, output, json!({})))
}

fn at_tier(words: &str, tier: &str, input: u64) -> Ran {
    price(words, chat("gpt", input, 0, json!({"service_tier": tier})))
}

#[test]
fn cached_tokens_inside_the_prompt_count_are_charged_once() {
    let cached = json!({"usage": {"prompt_tokens_details": {"cached_tokens": 90_000}}});
    // 10,000 × 2.5 + 90,000 × 1.25
    price("openai", chat("gpt", 100_000, 0, cached)).costs("0.1375");
}

#[test]
fn an_hours_cache_write_has_its_own_rate() {
    let written = json!({"cache_creation_input_tokens": 30_000,
        "cache_creation": {"ephemeral_5m_input_tokens": 10_000, "ephemeral_1h_input_tokens": 20_000}});
    // 10,000 × 3.75 + 20,000 × 6
    price("anthropic", message(0, 0, written)).costs("0.1575");
}

#[test]
fn a_modality_has_its_own_rate_or_the_cards_word_that_it_costs_what_text_does() {
    let with = |model, member: &str| {
        chat(model, 1000, 0, json!({"usage": {"prompt_tokens_details": {member: 400}}}))
    };
    price("openai", with("gpt", "audio_tokens")).costs("0.0175");
    price("openai", with("gpt", "image_tokens")).costs("0.0025");
    price("openai", with("promo", "image_tokens")).is_unpriced("no rate for input_image");
}

#[test]
fn a_long_prompt_reprices_the_whole_call() {
    // 250,000 × 6 + 1,000 × 22.5
    price("anthropic", message(250_000, 1000, json!({}))).costs("1.5225");
}

#[test]
fn cached_tokens_count_towards_a_long_prompt_and_output_does_not() {
    price("anthropic", message(1, 0, json!({"cache_read_input_tokens": 200_000})))
        .costs("0.120006");
    price("anthropic", message(200_000, 100_000, json!({}))).costs("2.1");
}

#[test]
fn the_long_rate_starts_after_openais_threshold_and_at_xais() {
    plain("openai", "gpt", 272_000, 0).costs("0.68");
    plain("openai", "gpt", 272_001, 0).costs("1.360005");
    plain("xai", "grok", 199_999, 0).costs("0.199999");
    plain("xai", "grok", 200_000, 0).costs("0.4");
}

#[test]
fn the_tier_is_the_one_that_served() {
    at_tier("openai", "default", 100_000).costs("0.25");
    at_tier("openai", "priority", 100_000).costs("0.5");
    at_tier("openai", "flex", 100_000).costs("0.125");
    at_tier("openai --tier priority", "flex", 100_000).costs("0.125");
    plain("openai --tier Flex", "gpt", 100_000, 0).costs("0.125");
}

#[test]
fn a_tier_without_rates_or_without_long_rates_is_unpriced() {
    at_tier("openai", "scale", 100).is_unpriced("no rates for such a call (scale)");
    at_tier("openai", "flex", 272_001).is_unpriced("(flex, prompt over 272000)");
}

#[test]
fn fast_mode_is_a_tier_of_its_own() {
    price("anthropic", message(1000, 100, json!({"speed": "fast"})))
        .gives(0, json!({"calls": [{"tier": "fast", "price": {"cost": "0.027"}}]}));
    price("anthropic", message(1000, 100, json!({"speed": "fast", "service_tier": "batch"})))
        .is_unpriced("(batch+fast)");
}

#[test]
fn a_region_has_its_own_price_and_never_anothers() {
    let served_in = |geo| price("anthropic", message(1000, 100, json!({"inference_geo": geo})));
    served_in("not_available").costs("0.0045");
    served_in("us").costs("0.00495").says(0, "anthropic/sonnet#us");
    served_in("eu").is_unpriced("no price in the region eu, only in global, us");
    plain("aws --region EU-West-1", "titan", 1000, 0).costs("0.0012");
    plain("aws", "titan", 1000, 0).is_unpriced("depends on the region: us-east-1, eu-west-1");
}

#[test]
fn peak_hours_are_half_open_in_utc_and_keep_to_their_days() {
    for (at, cost) in [
        ("2026-09-07T00:59:59.999Z", "0.5"),
        ("2026-09-07T01:00Z", "1"),
        ("2026-09-07T03:59:59.999Z", "1"),
        ("2026-09-07T04:00Z", "0.5"),
        ("2026-09-11T09:00Z", "1"),
        ("2026-09-12T09:00Z", "0.5"),
        ("2026-09-13T02:00Z", "0.5"),
        ("2026-09-06T19:00:00-07:00", "1"),
    ] {
        plain(&format!("deepseek --at {at}"), "v4", 1_000_000, 0).costs(cost);
    }
}

#[test]
fn a_call_has_the_price_of_its_own_instant() {
    let at = |time: &str| plain(&format!("openai --at {time}"), "promo", 100_000, 10_000);
    at("2026-08-21T15:29:59.999Z").costs("0.8");
    at("2026-08-21T15:30Z").costs("0.6");
    at("2025-12-31T23:59Z").is_unpriced("no price for that date");
}

#[test]
fn a_price_is_fresh_for_thirty_days_and_then_backs_no_margin() {
    let at = |time: &str| {
        plain(&format!("xai --contract contract.toml --at {time}"), "grok", 100_000, 0)
    };
    let call = |stale: Value, margin, charged| json!({"calls": [{"price": {"cost": "0.1", "stale": stale}, "margin": margin, "charged": charged}]});
    at("2026-10-01T23:59:59.999Z").gives(0, call(Value::Null, "0.015", "0.115"));
    at("2026-10-02T00:00Z").gives(0, call(true.into(), "0", "0.1"));
}

#[test]
fn a_name_matches_exactly_or_the_call_is_unpriced() {
    for name in ["gpt-2026-01-01", "GPT"] {
        plain("OpenAI", name, 1000, 0).costs("0.0025").says(0, "openai/gpt");
    }
    for name in ["gpt-2026-01-02", "gpt-mini", "gp", "openai/gpt", "sonnet"] {
        plain("openai", name, 1000, 0).is_unpriced("no such model");
    }
    plain("nobody", "gpt", 1000, 0).is_unpriced("no such provider");
    plain("openai", "mystery", 1000, 0).is_unpriced("list gave no price");
}

#[test]
fn a_local_model_is_free_and_never_stale() {
    plain("local --at 2030-01-01", "anything:7b", 1000, 10)
        .gives(0, json!({"calls": [{"price": {"cost": "0", "stale": null}}]}));
}

#[test]
fn a_response_without_a_model_needs_one_named() {
    let converse =
        json!({"usage": {"inputTokens": 1000, "outputTokens": 500, "totalTokens": 1500}});
    price("aws", converse.clone()).refuses("pass it with --model");
    price("aws --model titan --region us-east-1", converse).costs("0.002");
}

#[test]
fn searches_are_charged_when_made_and_a_repeated_query_once() {
    let searched = json!({"server_tool_use": {"web_search_requests": 5}});
    price("anthropic", message(0, 0, searched)).costs("0.05");

    let grounded = json!({"modelVersion": "gemini-3",
        "candidates": [{"groundingMetadata": {"webSearchQueries": ["a", "b", "a"]}}],
        "usageMetadata": {"promptTokenCount": 800, "totalTokenCount": 800}});
    price("gemini", grounded).costs("0.029");

    let responses = |output: Value| {
        json!({"model": "gpt", "tools": [{"type": "web_search"}], "output": output, "usage":
            {"input_tokens": 1000, "input_tokens_details": {"cached_tokens": 0}, "output_tokens": 0}})
    };
    let made = |tool| responses(json!([{"type": tool, "status": "completed"}]));
    price("openai", responses(json!([]))).costs("0.0025");
    price("openai", made("web_search_call")).costs("0.0125");
    price("openai", made("file_search_call")).is_unpriced("no rate for file_search");
}

#[test]
fn what_a_provider_says_it_charged_beats_the_list_price() {
    price("openrouter", chat("openai/gpt", 1000, 0, json!({"usage": {"cost": 0.00125}})))
        .gives(0, json!({"calls": [{"price": {"cost": "0.00125", "rates": null}}]}))
        .says(0, "At the card's rates it would be 0.0025 USD");
}

#[test]
fn a_rate_that_another_source_disputes_is_noted_only_when_used() {
    let notes = |notes: Value| json!({"calls": [{"notes": notes}]});
    at_tier("openai", "flex", 1).gives(0, notes(json!(["other gives 1.3 for input, not 1.25."])));
    at_tier("openai", "default", 1).gives(0, notes(json!([])));
}

#[test]
fn the_built_in_card_has_the_prices_of_past_days() {
    for (words, model, input, cost) in [
        ("openai --at 2026-08-20", "gpt-5.6-sol", 100_000, "0.8"),
        ("openai --at 2026-08-21", "gpt-5.6-sol", 100_000, "0.6"),
        ("openai --at 2026-12-01", "gpt-5.6-sol", 100_000, "0.8"),
        ("azure --at 2026-08-20", "gpt-5.6-sol", 100_000, "0.8"),
        ("google --at 2026-11-30", "gemini-2.5-pro", 100_000, "0.225"),
        ("google --at 2026-12-01", "gemini-2.5-pro", 100_000, "0.1125"),
        ("anthropic --at 2026-03-12", "claude-opus-4-6", 300_000, "3.375"),
        ("anthropic --at 2026-03-13", "claude-opus-4-6", 300_000, "1.75"),
        ("vertex --at 2026-03-13", "claude-sonnet-4-5-20250929", 100_000, "0.45"),
        ("deepseek --at 2026-08-22T02:00Z", "deepseek-v4-pro", 100_000, "0.1716"),
        ("deepseek --at 2026-08-29T02:00Z", "deepseek-v4-pro", 100_000, "0.0858"),
    ] {
        plain(&format!("{words} --card built-in"), model, input, 10_000).costs(cost);
    }
}
