use prism_engine::wire::{Device, From, Grammar, Job, Load, Order, Refusal, Said, Stop};
use serde_json::{Value, json};

use crate::child::{Engine, load};
use crate::jobs::{counting, job, model, run, start};

const CHAT: &str = "smollm2-135m-q8_0.gguf";

#[test]
#[ignore = "needs PRISM_MODELS"]
fn answers_are_the_same_alone_in_a_batch_and_in_a_pool_too_small() {
    let starts = [10, 30, 50, 70];
    let jobs = || starts.map(|n| job(&counting(n..n + 6), 40));
    let expected = starts.map(|n| counting(n + 6..n + 16));
    for (slots, context_tokens) in [(1, 1024), (4, 1024), (4, 150)] {
        let mut engine = start(&Load { slots, context_tokens, ..model(CHAT) });
        assert_eq!(run(&mut engine, jobs()).map(|heard| heard.text), expected);
    }
}

#[test]
#[ignore = "needs PRISM_MODELS"]
fn jobs_that_fill_the_pool_to_its_last_cell_all_end() {
    let mut engine = start(&Load { context_tokens: 256, ..model("smollm2-4layers.gguf") });
    let grammar =
        Some(Grammar { schema: json!({ "const": "ж".repeat(999) }), ..Grammar::default() });
    let endless = |n| Job { grammar: grammar.clone(), ..job(&counting(n..n + 9), 999) };
    for heard in run(&mut engine, [10, 10, 30, 40, 50].map(endless)) {
        assert_eq!(heard.end, Some(Ok(Stop::Length)));
    }
}

#[test]
#[ignore = "needs PRISM_MODELS"]
fn a_prefix_is_shared_within_its_scope_and_changes_no_text() {
    let scoped = |scope: &str| Job { scope: scope.into(), ..job(&counting(10..50), 12) };
    let all = run(&mut start(&model(CHAT)), ["a", "a", "b"].map(scoped));
    let found = all.map(|heard| (heard.cached, heard.text));
    assert_eq!(found, [0, 159, 0].map(|cached| (cached, counting(50..53))));
}

#[test]
#[ignore = "needs PRISM_MODELS"]
fn a_recurrent_state_or_an_overwritten_window_is_not_reused() {
    let text = "abcdefghij".repeat(10);
    let cases = [("sliding.gguf", 0, 51), ("sliding.gguf", 40, 0), ("recurrent.gguf", 0, 0)];
    for (name, overwritten, cached) in cases {
        let mut engine = start(&model(name));
        let mut ask = |scope: &str, prompt: &str| {
            let [heard] = run(&mut engine, [Job { scope: scope.into(), ..job(prompt, 1) }]);
            (heard.cached, heard.text)
        };
        ask("other", &text[..20]);
        ask("ours", &text);
        // The slot before ours is cut short and grows again, over what has left our window.
        ask("other", &format!("{}{}", &text[..19], "-".repeat(overwritten)));
        let [cold] = run(&mut start(&model(name)), [job(&text[..50], 1)]);
        assert_eq!(ask("ours", &text[..50]), (cached, cold.text), "{name}");
    }
}

#[test]
#[ignore = "needs PRISM_MODELS"]
fn a_cut_prompt_gains_no_space_from_sentencepiece() {
    let mut engine = start(&model("sliding.gguf"));
    engine.send(&Order::Generate(0, Job { prompt: vec!["</".into(), "s>".into()], ..job("", 1) }));
    // The start token, the first space and four bytes.
    assert_eq!(engine.hear(), Said::Started { id: 0, prompt: 6, cached: 0 });
}

#[test]
#[ignore = "needs PRISM_MODELS"]
fn a_cancelled_job_frees_the_only_slot() {
    let mut engine = start(&Load { slots: 1, ..model(CHAT) });
    engine.send(&Order::Generate(9, job(&counting(10..20), 900)));
    while !matches!(engine.hear(), Said::Text { .. }) {}
    engine.send(&Order::Cancel(9));
    let last = std::iter::repeat_with(|| engine.hear()).find(|s| !matches!(s, Said::Text { .. }));
    assert!(matches!(last, Some(Said::Done { id: 9, stop: Stop::Cancelled, output: 1..900, .. })));
    assert_eq!(run(&mut engine, [job("The capital of France is", 1)])[0].text, " Paris");
}

#[test]
#[ignore = "needs PRISM_MODELS"]
fn a_prompt_past_the_context_is_refused() {
    let [heard] = run(&mut start(&model(CHAT)), [job(&"<|im_end|>a".repeat(1000), 1)]);
    assert_eq!(heard.end, Some(Err(Refusal::PastContext { prompt: 2000, context: 1024 })));
}

#[test]
#[ignore = "needs PRISM_MODELS"]
fn a_grammar_may_open_with_a_control_token() {
    let schema = json!({
        "type": "object", "required": ["city"], "additionalProperties": false,
        "properties": { "city": { "enum": ["Paris", "Rome"] } },
    });
    let (open, close) = ("<jupyter_code>".into(), "</code>".into());
    let grammar = Some(Grammar { schema, open, close, repeats: false, from: From::Start });
    let prompt = "<|im_start|>user\nWhat is France's capital?<|im_end|>\n<|im_start|>assistant\n";
    let [heard] = run(&mut start(&model(CHAT)), [Job { grammar, ..job(prompt, 200) }]);
    let json = heard.text.strip_prefix("<jupyter_code>").unwrap().strip_suffix("</code>").unwrap();
    assert_eq!(serde_json::from_str::<Value>(json).unwrap(), json!({ "city": "Paris" }));
    assert_eq!(heard.end, Some(Ok(Stop::End)));
}

#[test]
#[ignore = "needs PRISM_MODELS"]
fn embeddings_are_those_of_the_published_model() {
    // The first values from the model's ONNX export, mean-pooled, at full precision.
    let expected =
        [[0.0677, 0.0635, 0.0487, 0.0793, 0.0374], [0.0864, 0.1028, 0.0054, 0.002, -0.01]];
    let (mut engine, loaded) = Engine::start(&model("minilm.gguf")).unwrap();
    assert_eq!((loaded.context_tokens, loaded.embeds, loaded.generates), (512, true, false));
    let texts = ["This is an example sentence", "Each sentence is converted"].repeat(3);
    engine.send(&Order::Embed(1, texts.into_iter().map(String::from).collect()));
    let Said::Embedded { vectors, prompt: 39, .. } = engine.hear() else { panic!() };
    assert_eq!(vectors.iter().map(Vec::len).collect::<Vec<_>>(), [384; 6]);
    for (vector, expected) in vectors.iter().zip(expected.iter().cycle()) {
        assert!(vector.iter().zip(expected).all(|(a, b): (_, &f32)| (a - b).abs() < 0.004));
    }
    engine.send(&Order::Embed(2, vec!["word ".repeat(510)]));
    assert!(matches!(engine.hear(), Said::Embedded { prompt: 512, .. }));
    engine.send(&Order::Embed(3, vec!["word ".repeat(511)]));
    let why = Refusal::PastContext { prompt: 513, context: 512 };
    assert_eq!(engine.hear(), Said::Refused { id: 3, why });
}

#[test]
#[ignore = "needs PRISM_MODELS"]
fn a_damaged_file_is_unloadable_and_the_cause_is_named() {
    let whole = std::fs::read(model("minilm.gguf").path).unwrap();
    let file = tempfile::NamedTempFile::new().unwrap();
    for (bytes, cause) in [(&whole[..whole.len() / 2], "incomplete"), (b"<html>Not found", "magic")]
    {
        std::fs::write(&file, bytes).unwrap();
        let why = Engine::start(&load(file.path().into())).err().unwrap();
        assert!(why.contains(cause), "{why}");
    }
}

#[test]
#[ignore = "needs PRISM_MODELS"]
#[cfg(not(any(feature = "cuda", feature = "dynamic-backends")))]
fn a_device_that_cannot_be_had_fails_the_load() {
    let why = Engine::start(&Load { device: Device::Cuda, ..model(CHAT) }).err();
    assert_eq!(why.as_deref(), Some("this build has no support for CUDA"));
}

#[test]
#[ignore = "needs PRISM_MODELS"]
#[cfg(target_arch = "x86_64")]
fn a_plain_build_uses_this_processors_vector_instructions() {
    let (_, loaded) = Engine::start(&model(CHAT)).unwrap();
    assert_eq!(loaded.device, Device::Cpu);
    assert_eq!(loaded.device_name.contains("AVX2"), is_x86_feature_detected!("avx2"));
}
