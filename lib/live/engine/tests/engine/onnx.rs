//! The ignored tests need what tests/models/make_onnx.sh made: its folder in `PRISM_MODELS`, and
//! the `ort` folder inside that in `PRISM_ONNX_LIBRARY`.

use std::fs;

use prism_engine::wire::{
    Device, Format, Grammar, Job, Load, Order, Refusal, Said, Sampling, Stop,
};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::child::{Engine, load};
use crate::jobs::{counting, job, model, run, start};

const QUESTION: &str =
    "<|im_start|>user\nWhat is the capital of France?<|im_end|>\n<|im_start|>assistant\n";

fn real() -> Load {
    let library = std::env::var_os("PRISM_ONNX_LIBRARY").expect("PRISM_ONNX_LIBRARY");
    Load { format: Format::Onnx { library: Some(library.into()) }, ..model("smollm2-135m-onnx") }
}

/// The real model, with its config changed.
fn edited(edit: impl Fn(&mut Value)) -> (TempDir, Load) {
    let folder = tempfile::tempdir_in(real().path.parent().unwrap()).unwrap();
    for file in fs::read_dir(real().path).unwrap().flatten() {
        fs::hard_link(file.path(), folder.path().join(file.file_name())).unwrap();
    }
    let path = folder.path().join("genai_config.json");
    let mut config: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    edit(&mut config["model"]);
    fs::remove_file(&path).unwrap();
    fs::write(path, config.to_string()).unwrap();
    let load = Load { path: folder.path().into(), ..real() };
    (folder, load)
}

/// Why a folder with no weights, and this in its config's `decoder`, is not loaded.
fn refusal(decoder: &str, library: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    let write = |name, text: &str| fs::write(folder.path().join(name), text).unwrap();
    let model = r#""type": "llama", "context_length": 9, "vocab_size": 1"#;
    write("genai_config.json", &format!(r#"{{"model": {{{model}, "decoder": {{{decoder}}}}}}}"#));
    let tokens = r#""decoder": {"type": "ByteLevel"}, "added_tokens": [], "model": {"vocab": {}}"#;
    write("tokenizer.json", &format!("{{{tokens}}}"));
    write("tokenizer_config.json", "{}");
    let format = Format::Onnx { library: Some(folder.path().join(library)) };
    Engine::start(&Load { format, ..load(folder.path().into()) }).err().unwrap()
}

#[test]
fn a_missing_library_says_what_to_install() {
    for library in ["nowhere", "tokenizer.json"] {
        assert!(refusal("", library).contains("pip install 'onnxruntime-genai>=0.18'"));
    }
}

#[test]
fn a_model_may_not_load_code_or_write_files() {
    for (options, setting) in [
        (r#"{"custom_ops_library": "a.so"}"#, "custom_ops_library"),
        (r#"{"a": "\"", "enable\u005fprofiling": "a"}, "session_options": {}"#, "enable_profiling"),
        (r#"{"ep.context_file_path": "a"}"#, "ep.context_file_path"),
    ] {
        let why = refusal(&format!(r#""session_options": {options}"#), "nowhere");
        assert!(why.contains(&format!("sets {setting:?}")), "{why}");
    }
}

#[test]
#[ignore = "needs PRISM_MODELS and PRISM_ONNX_LIBRARY"]
fn the_folder_gives_the_template_and_the_control_tokens() {
    let asked = Load { device: Device::Auto, context_tokens: 99_999, ..real() };
    let (mut engine, loaded) = Engine::start(&asked).unwrap();
    assert_eq!((loaded.device, loaded.context_tokens), (Device::Cpu, 8192));
    assert_eq!(loaded.fell_back.unwrap(), "it was built for the CPU");
    assert!(loaded.chat_template.unwrap().contains("add_generation_prompt"));
    assert_eq!((&*loaded.end_token, loaded.control_tokens.len()), ("<|im_end|>", 17));
    let [heard] = run(&mut engine, [job(QUESTION, 200)]);
    assert!(heard.text.starts_with("The capital of France is Paris"), "{heard:?}");
    assert_eq!(heard.end, Some(Ok(Stop::End)));
    engine.send(&Order::Embed(1, vec!["a".into()]));
    assert!(matches!(engine.hear(), Said::Refused { why: Refusal::Invalid(_), .. }));
}

#[test]
#[ignore = "needs PRISM_MODELS and PRISM_ONNX_LIBRARY"]
fn every_token_of_a_prompt_is_read_and_counted() {
    // The counts are those of Hugging Face's tokenizers. The model pads with its end of turn.
    let cut = Job { prompt: vec!["<|im_".into(), "end|>".into()], ..job("", 1) };
    let ended = job("<|im_start|>user\nHi<|im_end|>", 1);
    let [nul, cut, ended] = run(&mut start(&real()), [job("a\0b", 1), cut, ended]);
    assert_eq!((nul.prompt, cut.prompt, ended.prompt, &*ended.text), (3, 7, 5, "\n"));
}

#[test]
#[ignore = "needs PRISM_MODELS and PRISM_ONNX_LIBRARY"]
fn answers_are_the_same_alone_together_and_in_a_pool_too_small() {
    let starts = [10, 30, 50, 70];
    let jobs = || starts.map(|n| job(&counting(n..n + 9), 28));
    for (slots, context_tokens) in [(1, 1024), (4, 1024), (4, 150)] {
        let mut engine = start(&Load { slots, context_tokens, ..real() });
        let texts = run(&mut engine, jobs()).map(|heard| heard.text);
        assert_eq!(texts, starts.map(|n| counting(n + 9..n + 16)));
    }
}

#[test]
#[ignore = "needs PRISM_MODELS and PRISM_ONNX_LIBRARY"]
fn a_prefix_is_reused_within_its_scope() {
    let mut engines = [1, 4].map(|slots| start(&Load { slots, ..real() }));
    for (scope, last, cached) in [("a", 50, 0), ("a", 44, 135), ("a", 60, 147), ("b", 60, 0)] {
        for engine in &mut engines {
            let [heard] =
                run(engine, [Job { scope: scope.into(), ..job(&counting(10..last), 12) }]);
            assert_eq!((heard.cached, heard.text), (cached, counting(last..last + 3)));
        }
    }
}

#[test]
#[ignore = "needs PRISM_MODELS and PRISM_ONNX_LIBRARY"]
fn a_prefix_cut_many_times_to_make_room_is_still_right() {
    let mut engine = start(&Load { context_tokens: 200, ..real() });
    let scoped = |scope: &str, job| [Job { scope: scope.into(), ..job }];
    run(&mut engine, scoped("a", job(&counting(10..50), 1)));
    run(&mut engine, scoped("b", job(&counting(60..69), 28)));
    let [heard] = run(&mut engine, scoped("a", job(&counting(10..46), 12)));
    assert_eq!((heard.cached, heard.text), (137, counting(46..49)));
}

#[test]
#[ignore = "needs PRISM_MODELS and PRISM_ONNX_LIBRARY"]
fn a_cancelled_job_frees_its_slot_and_the_next_may_fill_the_context() {
    let mut engine = start(&Load { slots: 1, context_tokens: 200, ..real() });
    engine.send(&Order::Generate(9, job(&counting(10..20), 900)));
    while !matches!(engine.hear(), Said::Text { .. }) {}
    engine.send(&Order::Cancel(9));
    let last = std::iter::repeat_with(|| engine.hear()).find(|s| !matches!(s, Said::Text { .. }));
    assert!(matches!(last, Some(Said::Done { id: 9, stop: Stop::Cancelled, .. })));
    let [heard] = run(&mut engine, [job(&counting(10..58), 900)]);
    assert_eq!((heard.text, heard.end), (counting(58..60), Some(Ok(Stop::Length))));
}

#[test]
#[ignore = "needs PRISM_MODELS and PRISM_ONNX_LIBRARY"]
fn an_answer_keeps_to_its_schema_and_its_seed() {
    let schema = json!({ "enum": [{ "город": "Париж 🗼" }] });
    let grammar = Some(Grammar { schema: schema.clone(), ..Grammar::default() });
    let seeded = |seed| {
        let sampling = Sampling { temperature: 1.0, seed: Some(seed), ..Sampling::default() };
        Job { sampling, ..job("Once upon a time", 16) }
    };
    let jobs = [Job { grammar, ..job(QUESTION, 200) }, seeded(1), seeded(1), seeded(2)];
    let [json, first, again, other] = run(&mut start(&real()), jobs).map(|heard| heard.text);
    assert_eq!(serde_json::from_str::<Value>(&json).unwrap(), schema["enum"][0]);
    assert!(first == again && first != other);
}

#[test]
#[ignore = "needs PRISM_MODELS, and PRISM_ONNX_LIBRARY without CUDA"]
fn only_auto_falls_back_to_the_cpu() {
    let cuda = json!([{ "cuda": { "enable_cuda_graph": "0" } }]);
    let (_folder, load) =
        edited(|it| it["decoder"]["session_options"]["provider_options"] = cuda.clone());
    let on = |device| Engine::start(&Load { device, ..load.clone() });
    let (mut engine, loaded) = on(Device::Auto).unwrap();
    assert_eq!((loaded.device, loaded.fell_back), (Device::Cpu, on(Device::Cuda).err()));
    assert!(on(Device::Cuda).err().unwrap().contains("onnxruntime-genai-cuda"));
    assert!(on(Device::Metal).is_err());
    assert_eq!(run(&mut engine, [job(&counting(10..20), 4)])[0].text, " 20,");
}

#[test]
#[ignore = "needs PRISM_MODELS and PRISM_ONNX_LIBRARY"]
fn a_damaged_graph_is_unloadable() {
    let (_folder, load) = edited(|it| it["decoder"]["filename"] = "chat_template.jinja".into());
    let why = Engine::start(&load).err().unwrap();
    assert!(why.contains("chat_template.jinja"), "{why}");
}
