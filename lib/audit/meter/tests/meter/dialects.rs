//! What each dialect has that the others don't.

use prism_meter::{read_response, read_usage, tier};

use crate::{block, meters, only, response};

#[test]
fn tokens_that_only_the_total_shows_are_output() {
    let call = block(r#"{"prompt_tokens":20,"completion_tokens":5,"total_tokens":100}"#);
    assert_eq!((meters(&call), call.reasoning), ("input=20 output=80".into(), None));
    for total in ["", r#","total_tokens":65"#] {
        let text = format!(
            r#"{{"prompt_tokens":20,"completion_tokens":5,
                "completion_tokens_details":{{"reasoning_tokens":40}}{total}}}"#
        );
        assert_eq!(meters(&only(read_usage("xai", &text).unwrap())), "input=20 output=45");
    }
}

#[test]
fn a_gateway_that_speaks_chat_for_anthropic_keeps_the_lifetimes() {
    let call = block(
        r#"{"prompt_tokens":100,"completion_tokens":1,"cache_creation_input_tokens":90,
            "prompt_tokens_details":{"cache_creation_tokens":90,"cache_creation_token_details":
                {"ephemeral_5m_input_tokens":30,"ephemeral_1h_input_tokens":60}}}"#,
    );
    assert_eq!(meters(&call), "cache_write=30 cache_write_1h=60 input=10 output=1");
}

#[test]
fn an_embedding_has_only_input() {
    assert_eq!(meters(&block(r#"{"prompt_tokens":6,"total_tokens":6}"#)), "input=6");
    assert_eq!(meters(&block(r#"{"prompt_token_count":6.0}"#)), "input=6");
}

#[test]
fn audio_is_split_where_the_block_says_how_much_was_cached() {
    let call = block(
        r#"{"input_tokens":100,"output_tokens":30,"output_token_details":{"audio_tokens":20},
            "input_token_details":{"audio_tokens":60,"cached_tokens":50,
                "cached_tokens_details":{"audio_tokens":40}}}"#,
    );
    let expected =
        "cache_read=10 cache_read_audio=40 input=30 input_audio=20 output=10 output_audio=20";
    assert_eq!(meters(&call), expected);
}

#[test]
fn geminis_modalities_are_crossed_with_its_cache() {
    let call = block(
        r#"{"promptTokenCount":1000,"cachedContentTokenCount":300,"toolUsePromptTokenCount":7,
            "candidatesTokenCount":50,"totalTokenCount":1057,"trafficType":"ON_DEMAND_PRIORITY",
            "promptTokensDetails":[{"modality":"DOCUMENT","tokenCount":200},
                {"modality":"VIDEO","tokenCount":500},{"modality":"SCENT","tokenCount":1}],
            "cacheTokensDetails":[{"modality":"VIDEO","tokenCount":250}],
            "candidatesTokensDetails":[{"modality":"IMAGE","tokenCount":45}]}"#,
    );
    let expected = "cache_read=50 cache_read_video=250 input=256 input_image=200 input_other=1 \
                    input_video=250 output=5 output_image=45";
    assert_eq!((meters(&call), call.tier), (expected.into(), Some("priority".into())));
}

#[test]
fn bedrocks_repeated_cache_counts_are_taken_once() {
    let call = response(
        r#"{"output":{"message":{}},"serviceTier":{"type":"reserved"},"usage":{"inputTokens":5,
            "outputTokens":6,"cacheReadInputTokens":70,"cacheReadInputTokenCount":70,
            "cacheWriteInputTokens":30,"totalTokens":111,
            "cacheDetails":[{"ttl":"1h","inputTokens":20},{"ttl":"5m","inputTokens":10}]}}"#,
    );
    assert_eq!(meters(&call), "cache_read=70 cache_write=10 cache_write_1h=20 input=5 output=6");
    assert_eq!((call.model, call.tier), (None, Some("reserved".into())));
}

#[test]
fn only_tool_calls_that_were_made_and_have_a_fee_are_metered() {
    let with = |usage: &str| {
        meters(&response(&format!(
            r#"{{"usage":{{"input_tokens":0,"output_tokens":0,"total_tokens":0{usage}}},"output":[
                {{"type":"web_search_call","status":"completed","action":{{"type":"search"}}}},
                {{"type":"web_search_call","status":"completed","action":{{"type":"open_page"}}}},
                {{"type":"web_search_call","status":"failed"}},{{"type":"file_search_call"}},
                {{"type":"function_call"}},{{"type":"code_interpreter_call"}}]}}"#
        )))
    };
    assert_eq!(with(""), "file_search=1 tool_code_interpreter=1 web_search=1");
    let counted = r#","server_side_tool_usage_details":{"web_search_calls":2,"x_search_calls":1}"#;
    assert_eq!(with(counted), "tool_x_search=1 web_search=2");
}

fn parts(iterations: &str) -> Vec<String> {
    let text = format!(
        r#"{{"id":"msg_1","model":"main","usage":{{"input_tokens":30,"output_tokens":3,
            "speed":"fast","inference_geo":"us","service_tier":"batch",
            "iterations":[{iterations}]}}}}"#
    );
    let calls = read_response("anthropic", &text).unwrap();
    let part = |call: &prism_meter::Metered| {
        let shared = [&call.upstream, &call.geo, &call.tier].map(Option::as_deref);
        assert_eq!(shared, [Some("msg_1"), Some("us"), Some("batch")]);
        let (model, fast) = (call.model.as_deref().unwrap_or("?"), call.fast);
        format!("{} {model} {fast} {}", call.part, meters(call))
    };
    calls.iter().map(part).collect()
}

#[test]
fn compaction_and_advice_are_further_calls() {
    let parts = parts(
        r#"{"type":"compaction","input_tokens":900,"output_tokens":80},
           {"type":"message","input_tokens":10,"output_tokens":1},
           {"type":"advisor_message","model":"wise","input_tokens":50,"output_tokens":5},
           {"type":"message","input_tokens":20,"output_tokens":2},
           {"type":"novel","input_tokens":4,"output_tokens":0}"#,
    );
    let expected = [
        "0 main true input=30 output=3",
        "1 main true input=900 output=80",
        "2 wise false input=50 output=5",
        "3 ? true iteration_input=4",
    ];
    assert_eq!(parts, expected);
}

#[test]
fn a_declined_attempt_is_known_to_be_billed_only_if_it_had_output() {
    let parts = parts(
        r#"{"type":"message","model":"a","input_tokens":31,"output_tokens":0},
           {"type":"fallback_message","model":"b","input_tokens":32,"output_tokens":9},
           {"type":"fallback_message","model":"c","input_tokens":30,"output_tokens":3}"#,
    );
    let expected =
        ["0 c true input=30 output=3", "1 a true declined_input=31", "2 b true input=32 output=9"];
    assert_eq!(parts, expected);
}

#[test]
fn the_raw_block_loses_only_the_space_between_tokens() {
    let call = block("{ \"input_tokens\": 1,\r\n\t\"output_tokens\": 2, \"a\": \"é \\\" \\\\\" }");
    assert_eq!(call.raw_usage, r#"{"input_tokens":1,"output_tokens":2,"a":"é \" \\"}"#);
}

#[test]
fn each_tier_has_one_spelling() {
    for word in ["", "standard", "Default", "auto", "on_demand", "TRAFFIC_TYPE_UNSPECIFIED"] {
        assert_eq!(tier(word), None, "{word}");
    }
    for word in ["flex", "flex-tier", "ON_DEMAND_FLEX", "SERVICE_TIER_FLEX"] {
        assert_eq!(tier(word).as_deref(), Some("flex"));
    }
    assert_eq!(tier("PROVISIONED_THROUGHPUT").as_deref(), Some("provisioned_throughput"));
}
