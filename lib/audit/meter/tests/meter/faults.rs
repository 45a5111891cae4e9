//! Ways in which tools have metered calls wrongly. Each expected cost is worked out by hand.

use prism_meter::{Error, Metered, read_response};

use crate::{block, meters, response, sse};

fn cost(call: &Metered, rates: &[(&'static str, &str)]) -> String {
    let rates = rates.iter().map(|&(meter, rate)| (meter, rate.parse().unwrap())).collect();
    prism_receipt::cost(&call.usage, &rates).unwrap().to_string()
}

#[test]
fn cached_tokens_inside_the_prompt_count_are_charged_once() {
    let call = block(
        r#"{"prompt_tokens":500000,"completion_tokens":0,
            "prompt_tokens_details":{"cached_tokens":400000}}"#,
    );
    assert_eq!(cost(&call, &[("input", "2"), ("cache_read", "1")]), "0.6");
}

#[test]
fn a_cached_count_is_recorded_under_each_of_its_names() {
    for name in ["prompt_cache_hit_tokens", "cached_tokens", "num_cached_tokens"] {
        let call = block(&format!(r#"{{"prompt_tokens":90,"completion_tokens":4,"{name}":64}}"#));
        assert_eq!(meters(&call), "cache_read=64 input=26 output=4");
    }
}

#[test]
fn cached_and_image_counts_that_overlap_are_not_separate_slices() {
    let call = block(
        r#"{"prompt_tokens":2000,"completion_tokens":0,
            "prompt_tokens_details":{"cached_tokens":1500,"image_tokens":1200}}"#,
    );
    assert_eq!(meters(&call), "cache_read=1500 input=500");
}

#[test]
fn reasoning_is_not_added_to_an_output_that_holds_it() {
    let call = block(
        r#"{"input_tokens":50,"cached_input_tokens":20,"output_tokens":700,
            "reasoning_output_tokens":600,"total_tokens":750}"#,
    );
    assert_eq!(meters(&call), "cache_read=20 input=30 output=700");
    assert_eq!(call.reasoning, Some(600));
}

#[test]
fn geminis_thoughts_are_output() {
    let call = block(
        r#"{"promptTokenCount":4000,"candidatesTokenCount":300,"thoughtsTokenCount":200,
            "totalTokenCount":4500}"#,
    );
    assert_eq!(cost(&call, &[("input", "1"), ("output", "10")]), "0.009");
    assert_eq!(call.reasoning, Some(200));
}

#[test]
fn writes_for_an_hour_are_kept_apart_from_writes_for_five_minutes() {
    let call = block(
        r#"{"input_tokens":0,"output_tokens":0,"cache_creation_input_tokens":30000,"cache_creation":
            {"ephemeral_5m_input_tokens":10000,"ephemeral_1h_input_tokens":20000}}"#,
    );
    assert_eq!(cost(&call, &[("cache_write", "5"), ("cache_write_1h", "8")]), "0.21");
}

#[test]
fn openais_cache_writes_are_not_left_out() {
    let call = block(
        r#"{"input_tokens":1000,"output_tokens":1,"input_tokens_details":{"cached_tokens":100,
            "cache_write_tokens":800,
            "cache_write_tokens_details":{"ttl_30m_tokens":300,"ttl_12h_tokens":500}}}"#,
    );
    let expected = "cache_read=100 cache_write=300 cache_write_12h=500 input=100 output=1";
    assert_eq!(meters(&call), expected);
}

#[test]
fn the_tier_is_the_one_that_served() {
    let served = |tier: &str| {
        let last = format!(
            r#"{{"type":"response.completed","response":{{"service_tier":"{tier}",
                "usage":{{"input_tokens":1,"output_tokens":1}}}}}}"#
        );
        let first = r#"{"type":"response.created","response":{"service_tier":"priority"}}"#;
        response(&sse(&[first, &last])).tier
    };
    assert_eq!((served("default"), served("flex")), (None, Some("flex".into())));
}

#[test]
fn a_stated_cost_is_kept_and_never_passes_through_a_float() {
    let stated = |provider, member: &str| {
        let text = format!(r#"{{"usage":{{"prompt_tokens":1,"completion_tokens":1,{member}}}}}"#);
        read_response(provider, &text).map(|calls| calls[0].stated.map(|cost| cost.to_string()))
    };
    for (number, exact) in [
        ("0.0027350000000000003", "0.002735"),
        ("2.17e-05", "0.0000217"),
        ("123456789012.000000000001", "123456789012.000000000001"),
        ("0", "0"),
    ] {
        assert_eq!(stated("openrouter", &format!(r#""cost":{number}"#)), Ok(Some(exact.into())));
    }
    for wrong in ["-1", "1e12", "1e4000000000", "{}"] {
        let stated = stated("openrouter", &format!(r#""cost":{wrong}"#));
        assert_eq!(stated, Err(Error::Amount { member: "cost" }));
    }
    assert_eq!(stated("xai", r#""cost_in_usd_ticks":12345678"#), Ok(Some("0.0012345678".into())));
    assert_eq!(stated("openai", r#""cost":3"#), Ok(None));
}

#[test]
fn a_repeated_grounding_query_is_billed_once() {
    let searched = |model: &str| {
        meters(&response(&format!(
            r#"{{"modelVersion":"{model}","usageMetadata":{{"promptTokenCount":5}},"candidates":
                [{{"groundingMetadata":{{"webSearchQueries":["a","b","","a","c"]}}}}]}}"#
        )))
    };
    assert_eq!(searched("gemini-3-pro"), "input=5 web_search=3");
    assert_eq!(searched("models/gemini-2.5-pro"), "input=5 web_search=1");
}

#[test]
fn a_search_that_was_declared_and_never_made_is_free() {
    let call = response(
        r#"{"tools":[{"type":"web_search"}],"output":[{"type":"message"}],
            "usage":{"input_tokens":8,"output_tokens":2,"total_tokens":10}}"#,
    );
    assert_eq!(meters(&call), "input=8 output=2");
}

#[test]
fn anthropics_searches_are_metered_and_its_fetches_are_not() {
    let call = block(
        r#"{"input_tokens":0,"output_tokens":0,
            "server_tool_use":{"web_search_requests":7,"web_fetch_requests":2}}"#,
    );
    assert_eq!(cost(&call, &[("web_search", "10000")]), "0.07");
}

const START: &str = r#"{"type":"message_start","message":{"id":"msg_1","model":"m",
    "usage":{"input_tokens":40,"output_tokens":2}}}"#;

#[test]
fn the_last_cumulative_delta_replaces_the_start_and_is_not_added_to_it() {
    let delta = |input, output| {
        format!(
            r#"{{"type":"message_delta","usage":{{"input_tokens":{input},"output_tokens":{output}}}}}"#
        )
    };
    let call = response(&sse(&[START, &delta("40", 6), &delta("null", 90)]));
    assert_eq!(meters(&call), "input=40 output=90");
}

#[test]
fn a_cancelled_stream_is_unknown_and_not_zero() {
    assert_eq!(read_response("anthropic", &sse(&[START])), Err(Error::Unfinished));
}

#[test]
fn the_usage_of_an_incomplete_response_counts() {
    let call =
        response(&sse(&[r#"{"type":"response.incomplete","response":{"status":"incomplete",
        "error":null,"usage":{"input_tokens":3,"output_tokens":2048,"total_tokens":2051}}}"#]));
    assert_eq!(meters(&call), "input=3 output=2048");
}
