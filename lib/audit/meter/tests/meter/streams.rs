//! Finding the final usage among chunks.

use prism_meter::{Error, read_response};

use crate::{block, meters, response, sse};

const TEXT: &str = r#"{"id":"c1","model":"m","choices":[{"delta":{"content":"hi"}}]}"#;
const USAGE: &str = r#""usage":{"prompt_tokens":9,"completion_tokens":2}"#;

#[test]
fn chat_usage_is_found_wherever_a_provider_puts_it() {
    for last in [
        format!(r#"{{"choices":[],{USAGE}}}"#),
        format!(r#"{{"choices":[{{"finish_reason":"stop"}}],"x_groq":{{{USAGE}}}}}"#),
        format!(r#"{{"choices":[{{"finish_reason":"stop",{USAGE}}}]}}"#),
    ] {
        let text = sse(&[TEXT, &last, r#"{"id":"","choices":[],"usage":null}"#]);
        let call = response(&format!("\u{feff}: waiting\n\n{text}").replace('\n', "\r\n"));
        assert_eq!(meters(&call), "input=9 output=2");
        assert_eq!((call.model, call.upstream), (Some("m".into()), Some("c1".into())));
    }
}

#[test]
fn a_stream_cut_at_any_byte_gives_the_final_usage_or_none() {
    let running = r#"{"choices":[{"delta":{}}],"usage":{"prompt_tokens":9,"completion_tokens":1}}"#;
    let last = format!(r#"{{"choices":[],{USAGE}}}"#);
    let text = sse(&[TEXT, running, &last, "[DONE]"]);
    let whole_at = text.find(&last).unwrap() + last.len();
    for cut in "data:".len()..=text.len() {
        match read_response("any", &text[..cut]) {
            Ok(calls) => assert_eq!(meters(&calls[0]), "input=9 output=2"),
            Err(_) => assert!(cut < whole_at || text[..cut].ends_with('[')),
        }
    }
}

#[test]
fn a_delta_keeps_the_lifetimes_and_the_region_of_the_start() {
    let call = response(&sse(&[
        r#"{"type":"message_start","message":{"usage":{"input_tokens":4,"output_tokens":1,
            "inference_geo":"us","cache_creation_input_tokens":60,
            "cache_creation":{"ephemeral_1h_input_tokens":60}}}}"#,
        r#"{"type":"message_delta","usage":{"input_tokens":900,"output_tokens":8,
            "cache_creation_input_tokens":75}}"#,
    ]));
    assert_eq!(meters(&call), "cache_write=15 cache_write_1h=60 input=900 output=8");
    assert_eq!(block(&call.raw_usage), call);
    assert_eq!(call.geo.as_deref(), Some("us"));
}

#[test]
fn geminis_chunks_count_only_once_a_candidate_has_finished() {
    let first = r#"{"candidates":[{}],"usageMetadata":{"promptTokenCount":7}}"#;
    let last = r#"{"responseId":"r","candidates":[{"finishReason":"STOP"}],
        "usageMetadata":{"promptTokenCount":7,"candidatesTokenCount":3}}"#;
    for text in [format!("[{first},{last}]"), format!("{first}\n{last}"), sse(&[first, last])] {
        assert_eq!(meters(&response(&text)), "input=7 output=3");
    }
    assert_eq!(read_response("google", &sse(&[first])), Err(Error::Unfinished));
}

#[test]
fn ollamas_answer_stays_out_of_the_raw_block() {
    let first = r#"{"model":"q","response":"a","done":false}"#;
    let last = r#"{"model":"q","response":"private","done":true,"context":[1,2],
        "prompt_eval_count":12,"prompt_eval_cached_count":8,"eval_count":5}"#;
    let call = response(&format!("{first}\n{last}\n"));
    assert_eq!(meters(&call), "cache_read=8 input=4 output=5");
    let raw = r#"{"prompt_eval_count":12,"prompt_eval_cached_count":8,"eval_count":5}"#;
    assert_eq!(call.raw_usage, raw);
    assert_eq!(read_response("local", first), Err(Error::Unfinished));
    assert_eq!(read_response("local", &format!("{last}\n{last}")), Err(Error::Several));
}

#[test]
fn bedrocks_decoded_events_end_with_the_usage() {
    let call = response(
        r#"{"messageStop":{}}
           {"metadata":{"serviceTier":{"type":"flex"},"usage":{"inputTokens":2,"outputTokens":1}}}"#,
    );
    assert_eq!((meters(&call), call.tier), ("input=2 output=1".into(), Some("flex".into())));
}

#[test]
fn a_search_shown_as_an_event_and_again_at_the_end_counts_once() {
    let item = r#"{"type":"web_search_call","status":"completed"}"#;
    for output in [item, ""] {
        let call = response(&sse(&[
            &format!(r#"{{"type":"response.output_item.done","item":{item}}}"#),
            &format!(
                r#"{{"type":"response.completed","response":{{"output":[{output}],
                    "usage":{{"input_tokens":1,"output_tokens":0}}}}}}"#
            ),
        ]));
        assert_eq!(meters(&call), "input=1 web_search=1");
    }
}

#[test]
fn a_failure_is_metered_only_if_the_provider_counted_it() {
    let error = r#"{"error":{"code":502,"message":"private"}}"#;
    let failed = Error::Failed { code: "502".into() };
    assert_eq!(read_response("any", &sse(&[TEXT, error])), Err(failed));
    let counted = sse(&[TEXT, error, &format!(r#"{{"choices":[],{USAGE}}}"#)]);
    assert_eq!(meters(&response(&counted)), "input=9 output=2");
}
