//! Input that has no meters, and the reason given for it.

use prism_meter::{read_response, read_usage};
use prism_receipt::NUMBER_MAX;
use proptest::prelude::*;

/// Each line is the input, and the next is the reason.
fn check(
    cases: &str,
    read: fn(&str, &str) -> Result<Vec<prism_meter::Metered>, prism_meter::Error>,
) {
    let lines: Vec<_> = cases.trim().lines().map(str::trim).collect();
    for case in lines.chunks(2) {
        assert_eq!(read("any", case[0]).unwrap_err().to_string(), case[1]);
    }
}

#[test]
fn a_bad_block_is_refused_with_its_member() {
    let cases = r#"
        {"prompt_tokens":-1,"completion_tokens":1}
            prompt_tokens is not a whole number from 0 to 2^53-1
        {"prompt_tokens":9007199254740992,"completion_tokens":1}
            prompt_tokens is not a whole number from 0 to 2^53-1
        {"input_tokens":2,"output_tokens":1,"input_tokens_details":{"cached_tokens":0.5}}
            input_tokens_details.cached_tokens is not a whole number from 0 to 2^53-1
        {"prompt_tokens":2,"prompt_tokens_details":"private"}
            prompt_tokens_details has the wrong type, or stands twice
        {"prompt_tokens":2}
            the usage has no completion_tokens
        {"input_tokens":null,"output_tokens":2}
            the usage has no input_tokens
        {"prompt_tokens":5,"completion_tokens":1,"cached_tokens":6}
            prompt_tokens is 5, but its parts come to 6
        {"input_tokens":5,"output_tokens":1,"output_tokens_details":{"thinking_tokens":2}}
            output_tokens is 1, but its parts come to 2
        {"input_tokens":1,"output_tokens":1,"iterations":[{"input_tokens":2,"output_tokens":1}]}
            input_tokens is 1, but its parts come to 2
        {"promptTokenCount":5,"thoughtsTokenCount":2,"totalTokenCount":6}
            totalTokenCount is 6, but its parts come to 7
        {"prompt_tokens":9,"completion_tokens":1,"cached_tokens":6,"num_cached_tokens":4}
            cached_tokens is given as both 6 and 4
        {"prompt_tokens":9,"completion_tokens":1,"prompt_cache_miss_tokens":4}
            prompt_cache_miss_tokens is given as both 4 and 9
        {"prompt_tokens":9,"total_tokens":9,"prompt_tokens_details":{"cached_tokens":4,"audio_tokens":3}}
            prompt_tokens is ambiguous: it holds audio and cached tokens, and doesn't say how they overlap
        {"prompt_tokens":9,"completion_tokens":1,"cached_tokens":4,"total_tokens":14}
            prompt_tokens is ambiguous: total_tokens adds the cached tokens to it, as if it left them out
        {"input_tokens":9,"output_tokens":1,"cached_input_tokens":4,"cache_read_input_tokens":4}
            input_tokens is ambiguous: the block has both OpenAI's cache counts and Anthropic's
        {"promptTokenCount":9007199254740991,"toolUsePromptTokenCount":1}
            input adds up to more than 2^53-1
        {"inputTokens":9,"outputTokens":1,"cachedInputTokens":4}
            the usage is in no known dialect
        [1,2]
            the usage is in no known dialect"#;
    check(cases, read_usage);
}

#[test]
fn a_response_without_final_usage_is_refused() {
    let cases = r#"
        {"type":"error","error":{"type":"overloaded_error","message":"private"}}
            the response is an error (overloaded_error)
        {"error":"private"}
            the response is an error (no code)
        {"id":"resp_1","status":"queued","usage":{"input_tokens":0,"output_tokens":0}}
            the response ends before its final usage
        {"id":"c1","choices":[],"usage":null}
            the response has no usage
        {"usage":{"inputTokens":1,"outputTokens":1}} {"usage":{"inputTokens":2,"outputTokens":1}}
            the text holds more than one response
        <html>
            not JSON or an event stream: expected value at line 1 column 1"#;
    check(cases, read_response);
}

const NAMES: &str = "prompt_tokens completion_tokens total_tokens input_tokens output_tokens \
    cached_tokens audio_tokens image_tokens reasoning_tokens cache_write_tokens cost iterations \
    prompt_tokens_details input_tokens_details cached_tokens_details cache_creation usage type \
    cache_creation_input_tokens server_tool_use promptTokenCount promptTokensDetails tokenCount \
    inputTokens outputTokens totalTokens prompt_eval_count eval_count error choices output";

fn object(values: impl Strategy<Value = String>) -> impl Strategy<Value = String> {
    let name = prop::sample::select(NAMES.split(' ').collect::<Vec<_>>());
    prop::collection::btree_map(name, values, 0..12).prop_map(|members| {
        let members: Vec<_> = members.iter().map(|(k, v)| format!("\"{k}\":{v}")).collect();
        format!("{{{}}}", members.join(","))
    })
}

proptest! {
    #[test]
    fn no_input_panics_or_gives_a_count_out_of_range(
        text in object("[0-9]|900719925474099[12]|null|[1-9]e-?[0-9]{1,11}".prop_recursive(
            2, 16, 4, |inner| prop_oneof![object(inner.clone()), inner.prop_map(|v| format!("[{v}]"))],
        )),
        noise in ".{0,20}",
    ) {
        let results = [
            read_usage("openrouter", &text),
            read_response("xai", &format!("data: {text}\n{noise}")),
            read_response("any", &noise),
        ];
        for call in results.into_iter().flatten().flatten() {
            prop_assert!(call.usage.iter().all(|(_, count)| (1..=NUMBER_MAX).contains(count)));
        }
    }

    #[test]
    fn the_meters_of_a_block_add_up_to_its_total(counts in prop::array::uniform7(0..40_u64)) {
        let [text, read, written, image, answer, reasoning, unshown] = counts;
        let (prompt, completion) = (text + read + written + image, answer + reasoning);
        prop_assume!(unshown != read + written);
        let total = prompt + completion + unshown;
        let call = crate::block(&format!(
            r#"{{"prompt_tokens":{prompt},"completion_tokens":{completion},"total_tokens":{total},
                "completion_tokens_details":{{"reasoning_tokens":{reasoning}}},
                "prompt_tokens_details":{{"cached_tokens":{read},"cache_write_tokens":{written},
                    "image_tokens":{image}}}}}"#
        ));
        prop_assert_eq!(call.usage.iter().map(|(_, count)| count).sum::<u64>(), total);
    }
}
