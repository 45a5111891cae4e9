//! Real responses, recorded by other projects. `PRISM_CORPUS` names their folder.
#![expect(clippy::disallowed_methods, reason = "the corpus is files")]

use std::collections::BTreeMap;
use std::path::PathBuf;

use prism_meter::{Metered, read_response, read_usage};
use serde::Deserialize;
use serde_json::value::RawValue;

fn corpus(path: &str) -> PathBuf {
    PathBuf::from(std::env::var("PRISM_CORPUS").unwrap()).join(path)
}

#[derive(Default)]
struct Classes(BTreeMap<String, u32>);

impl Classes {
    fn count(&mut self, class: impl ToString) {
        *self.0.entry(class.to_string()).or_default() += 1;
    }

    fn lines(&self) -> Vec<String> {
        self.0.iter().map(|(class, count)| format!("{count} {class}")).collect()
    }
}

#[derive(Deserialize)]
struct Case {
    body: Box<RawValue>,
    extracted: Vec<Extracted>,
}

/// What genai-prices made of a body, with each of the extractors that agree on it.
#[derive(Deserialize)]
struct Extracted {
    usage: BTreeMap<String, u64>,
    extractors: Vec<Extractor>,
}

#[derive(Deserialize)]
struct Extractor {
    provider_id: String,
    api_flavor: String,
}

impl Case {
    /// Every extractor was tried on every body, so this picks the one made for its dialect.
    fn expected(&self) -> &BTreeMap<String, u64> {
        let has = |member: &str| self.body.get().contains(&format!("\"{member}\""));
        let wanted = match () {
            () if has("usageMetadata") => ("google", "default"),
            () if has("inputTokens") => ("aws", "default"),
            () if has("num_cached_tokens") => ("mistral", "default"),
            () if has("cost") && has("prompt_tokens") => ("openrouter", "chat"),
            () if has("completion_tokens") => ("openai", "chat"),
            () if has("prompt_tokens") => ("openai", "embeddings"),
            () if has("input_tokens_details") => ("openai", "responses"),
            () => ("anthropic", "default"),
        };
        let is_wanted = |by: &Extractor| (&*by.provider_id, &*by.api_flavor) == wanted;
        &self.extracted.iter().find(|found| found.extractors.iter().any(is_wanted)).unwrap().usage
    }
}

/// The nested counts of genai-prices, and the meters that add up to each.
const NESTED: [(&str, &[&str]); 13] = [
    ("input_tokens", &["input", "cache_"]),
    ("output_tokens", &["output"]),
    ("cache_read_tokens", &["cache_read"]),
    ("cache_write_tokens", &["cache_write"]),
    ("input_audio_tokens", &["input_audio", "cache_read_audio"]),
    ("input_image_tokens", &["input_image", "cache_read_image"]),
    ("input_video_tokens", &["input_video", "cache_read_video"]),
    ("cache_audio_read_tokens", &["cache_read_audio"]),
    ("cache_image_read_tokens", &["cache_read_image"]),
    ("cache_video_read_tokens", &["cache_read_video"]),
    ("output_audio_tokens", &["output_audio"]),
    ("output_image_tokens", &["output_image"]),
    ("web_searches", &["web_search"]),
];

fn total(call: &Metered, prefixes: &[&str]) -> u64 {
    let meters = call.usage.iter().filter(|(name, _)| prefixes.iter().any(|p| name.starts_with(p)));
    meters.map(|(_, count)| count).sum()
}

#[test]
#[ignore = "needs PRISM_CORPUS"]
fn real_usage_blocks_agree_with_genai_prices_except_in_named_classes() {
    let text = std::fs::read_to_string(corpus("usage/usages.json")).unwrap();
    let cases: Vec<Case> = serde_json::from_str(&text).unwrap();
    assert_eq!(cases.len(), 789);
    let mut classes = Classes::default();
    for case in &cases {
        let calls = match read_response("openrouter", case.body.get()) {
            Ok(calls) => calls,
            Err(error) => {
                assert!(case.body.get().contains("billed_units"), "{error}: {}", case.body);
                classes.count(format!("Cohere: {error}"));
                continue;
            }
        };
        let (call, expected) = (&calls[0], case.expected());
        assert_eq!(read_usage("openrouter", &call.raw_usage).unwrap()[0].usage, call.usage);
        let mut differences: Vec<_> = NESTED
            .iter()
            .map(|(name, meters)| (*name, total(call, meters)))
            .chain([("output_reasoning_tokens", call.reasoning.unwrap_or(0))])
            .filter(|(name, ours)| *ours != expected.get(*name).copied().unwrap_or(0))
            .map(|(name, _)| name)
            .collect();
        differences.extend((calls.len() > 1).then_some("a further part"));
        differences.extend((total(call, &["tool_"]) > 0).then_some("an unnamed tool"));
        let has = |text| case.body.get().contains(text);
        classes.count(match differences[..] {
            [] => "agree",
            ["a further part"] if has("advisor_message") => "it drops an advisor's call",
            ["an unnamed tool"] if has("tool_calls_executed") => "it drops a tool call",
            ["output_tokens"] if has("gemini") => "it drops tokens hidden in the total",
            ["cache_read_tokens"] if has("num_cached_tokens") => "it drops Mistral's cache",
            _ => panic!("{differences:?}: {}", case.body),
        });
    }
    let expected = [
        "2 Cohere: the response has no usage",
        "6 Cohere: the usage is in no known dialect",
        "765 agree",
        "12 it drops Mistral's cache",
        "1 it drops a tool call",
        "2 it drops an advisor's call",
        "1 it drops tokens hidden in the total",
    ];
    assert_eq!(classes.lines(), expected);
}

#[test]
#[ignore = "needs PRISM_CORPUS"]
fn real_exchanges_are_metered_unless_they_are_errors() {
    let mut classes = Classes::default();
    for entry in std::fs::read_dir(corpus("exchanges")).unwrap() {
        let (folder, name) = entry.map(|entry| (entry.path(), entry.file_name())).unwrap();
        if !folder.is_dir() {
            continue;
        }
        let name = name.to_str().unwrap();
        let file = if name.contains("-stream-") { "response.sse" } else { "response.json" };
        let text = std::fs::read_to_string(folder.join(file)).unwrap();
        let calls = match read_response(name.split('-').next().unwrap(), &text) {
            Ok(calls) => calls,
            Err(error) => {
                classes.count(error);
                continue;
            }
        };
        classes.count("metered");
        assert!(calls.iter().all(|call| call.model.is_some() && call.upstream.is_some()), "{name}");
        let main = &calls[0];
        let raw: serde_json::Value = serde_json::from_str(&main.raw_usage).unwrap();
        if let Some(stated) = raw["total_tokens"].as_u64() {
            assert_eq!(total(main, &["input", "cache_", "output"]), stated, "{name}");
            classes.count("metered, and equal to the stated total");
        }
        for (class, holds) in [
            ("metered, with a further part", calls.len() > 1),
            ("metered, with a stated cost", main.stated.is_some()),
            ("metered, with a search", main.usage.get("web_search").is_some()),
            ("metered, with an unnamed tool", total(main, &["tool_"]) > 0),
        ] {
            if holds {
                classes.count(class);
            }
        }
    }
    let expected = [
        "51 metered",
        "42 metered, and equal to the stated total",
        "2 metered, with a further part",
        "7 metered, with a search",
        "9 metered, with a stated cost",
        "1 metered, with an unnamed tool",
        "1 the response is an error (400)",
        "1 the response is an error (429)",
        "2 the response is an error (invalid_request_error)",
        "2 the response is an error (model_not_found)",
        "1 the response is an error (not_found_error)",
        "2 the response is an error (tool_use_failed)",
    ];
    assert_eq!(classes.lines(), expected);
}
