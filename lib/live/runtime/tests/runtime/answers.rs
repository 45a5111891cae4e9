use prism_provider::Protocol;
use prism_receipt::Hash;
use serde_json::json;

use crate::rig::{PLAIN, Rig, chat, gguf, has};

#[tokio::test]
async fn a_call_is_free_and_its_receipt_names_the_weights_and_the_device() {
    let rig = Rig::new("");
    let answer = rig.ask(json!({})).await;
    has(
        &answer.body,
        json!({
            "object": "chat.completion", "model": "tiny",
            "choices": [{"finish_reason": "stop", "message": {"role": "assistant", "content": "Hello there"}}],
            "usage": {"prompt_tokens": 5, "completion_tokens": 2, "total_tokens": 7},
            "telemetry": {"device": "cpu", "device_name": "Scripted", "prompt_us": 700, "decode_us": 900},
        }),
    );
    has(
        &answer.receipt,
        json!({
            "provider": "local", "endpoint": "local/*", "model": "tiny", "delivery": "delivered",
            "usage": {"input": 5, "output": 2}, "price": {"cost": "0"}, "estimated": null, "synthetic": null,
            "digests": {"weights": Hash::of(&gguf("tiny")).to_string()}, "tags": {"ran_on": "cpu"},
        }),
    );
}

#[tokio::test]
async fn a_prefix_is_reused_only_within_an_org() {
    let rig = Rig::new("");
    for (org, input, read) in [("a", 5, None), ("a", 1, Some(4)), ("b", 5, None)] {
        let answer = rig.read(rig.send(org, Protocol::Chat, chat(json!({}))).await).await;
        has(&answer.receipt["usage"], json!({"input": input, "cache_read": read}));
    }
}

#[tokio::test]
async fn thinking_is_streamed_apart_and_counted() {
    let rig = Rig::new("");
    rig.script("tiny", json!({"say": ["<th", "ink>\nLet", " me</th", "ink>", "\n\n", "Four"]}));
    let answer = rig.ask(json!({"stream": true, "stream_options": {"include_usage": true}})).await;
    assert_eq!([answer.joined("reasoning_content"), answer.joined("content")], ["Let me", "Four"]);
    let [.., finish, usage, done] = &answer.body.as_array().unwrap()[..] else {
        panic!("too short")
    };
    has(finish, json!({"choices": [{"finish_reason": "stop"}], "telemetry": {"device": "cpu"}}));
    has(
        usage,
        json!({"choices": [], "usage": {"completion_tokens_details": {"reasoning_tokens": 4}}}),
    );
    assert_eq!(done, "[DONE]");
    has(
        &answer.receipt,
        json!({"usage": {"output": 6}, "reasoning": 4, "tags": {"ran_on": "cpu"}}),
    );
}

#[tokio::test]
async fn a_thought_that_the_template_opened_comes_before_the_schema() {
    let rig = Rig::new("");
    let template = format!("{PLAIN}{{% if enable_thinking %}}<think>\n{{% endif %}}");
    rig.script("tiny", json!({"template": template, "say": ["Hm", "</think>", "{}"]}));
    let format =
        json!({"type": "json_schema", "json_schema": {"name": "n", "schema": {"type": "object"}}});
    let answer = rig.ask(json!({"reasoning_effort": "low", "response_format": format})).await;
    has(answer.message(), json!({"reasoning_content": "Hm", "content": "{}"}));
    has(
        &rig.job()["grammar"],
        json!({"schema": {"type": "object"}, "from": {"After": "</think>"}}),
    );
    rig.ask(json!({"reasoning_effort": "none", "response_format": {"type": "json_object"}})).await;
    assert_eq!(rig.job()["grammar"]["from"], "Start");
}

#[tokio::test]
async fn settings_reach_the_engine() {
    let rig = Rig::new("");
    let sampling = json!({
        "temperature": 0.5, "top_p": 0.25, "top_k": 7, "min_p": 0.125, "seed": 3,
        "frequency_penalty": 1.0, "presence_penalty": -1.0,
    });
    let more =
        json!({"max_completion_tokens": 1, "stop": "x", "n": 1, "logprobs": null, "user": "u"});
    let answer = rig.ask(crate::rig::with(sampling.clone(), more)).await;
    has(
        &rig.job(),
        json!({"sampling": sampling, "tokens_max": 1, "stops": ["x"], "scope": "acme"}),
    );
    has(
        &answer.body["choices"][0],
        json!({"finish_reason": "length", "message": {"content": "Hello"}}),
    );
}

#[tokio::test]
async fn what_cannot_be_honoured_is_refused_before_a_model_loads() {
    let rig = Rig::new("");
    let image =
        json!([{"role": "user", "content": [{"type": "image_url", "image_url": {"url": "x"}}]}]);
    for (more, words) in [
        (json!({"n": 2}), "`n`"),
        (json!({"logprobs": true}), "`logprobs`"),
        (json!({"logit_bias": {"5": 1}}), "`logit_bias`"),
        (json!({"repetition_penalty": 1.1}), "can't honour `repetition_penalty`"),
        (json!({"messages": image}), "`messages[0]` has an image"),
        (json!({"messages": []}), "`messages`"),
        (json!({"messages": [{"role": "robot"}]}), "`messages[0].role`"),
        (json!({"temperature": 3}), "`temperature` must be from 0 to 2"),
        (json!({"max_tokens": 0}), "`max_tokens`"),
        (json!({"stop": [""]}), "`stop`"),
        (json!({"tool_choice": "required"}), "`tool_choice`"),
    ] {
        rig.ask(more).await.is_error(400, "invalid_request", words);
    }
    assert!(rig.orders("tiny", "Load").is_empty());
}

#[tokio::test]
async fn messages_is_served_by_translation() {
    let rig = Rig::new("");
    let body = chat(json!({"max_tokens": 9, "system": "Be brief", "stop_sequences": [" there"]}));
    let answer = rig.read(rig.send("acme", Protocol::Messages, body).await).await;
    has(
        &answer.body,
        json!({"content": [{"text": "Hello"}], "stop_sequence": " there", "usage": {"input_tokens": 8}}),
    );
}

#[tokio::test]
async fn embeddings_come_as_numbers_or_in_base64() {
    let rig = Rig::new("");
    rig.script("tiny", json!({"embeds": true}));
    let embed = async |more| {
        let body = crate::rig::with(json!({"model": "tiny", "input": ["a b", "c"]}), more);
        rig.read(rig.send("acme", Protocol::Embeddings, body).await).await
    };
    let answer = embed(json!({})).await;
    has(&answer.body["data"][1], json!({"index": 1, "embedding": [0.6, -0.8]}));
    has(&answer.receipt, json!({"usage": {"input": 3}, "tags": {"ran_on": "cpu"}}));
    let answer = embed(json!({"input": "a", "encoding_format": "base64"})).await;
    has(&answer.body["data"], json!([{"embedding": "mpkZP83MTL8="}]));
    embed(json!({"input": [1, 2]})).await.is_error(400, "invalid_request", "must be text");
    embed(json!({"dimensions": 3})).await.is_error(400, "invalid_request", "has 2 `dimensions`");
    rig.ask(json!({})).await.is_error(400, "invalid_request", "can't chat");
}
