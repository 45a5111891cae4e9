//! `models`.

use serde_json::json;

use crate::forge::*;
use crate::sandbox::{Ran, Sandbox};

fn on(today: &str, words: &str) -> Ran {
    let sandbox = Sandbox::with_card(&used());
    let mut command = sandbox.prism(&format!("models --card card.json --json {words}"));
    command.env("PRISM_TODAY", today).output().unwrap().into()
}

/// Two calls to p, one of them after a failure at q; one in the US; one to a model with no card.
pub fn used() -> Vec<String> {
    let served = |provider, model, endpoint: Option<&str>| {
        unpriced(
            json!({"provider": provider, "model": model, "endpoint": endpoint, "attempts": []}),
        )
    };
    chain([
        call(json!({})),
        call(json!({"attempts": absorbed()})),
        served("anthropic", "sonnet", Some("anthropic/sonnet#us")),
        served("openai", "next", None),
        refused(json!({})),
    ])
}

#[test]
fn filters_narrow_the_list_together() {
    for (words, ids) in [
        ("GPT 2026", &["openai/gpt"][..]),
        ("--provider gemini", &["google/gemini-3"]),
        ("--family openai gpt", &["openai/gpt", "openrouter/openai/gpt"]),
        ("--region eu", &["aws/titan#eu-west-1"]),
        ("--region us --provider aws", &["aws/titan#us-east-1"]),
        ("--unpriced", &["openai/mystery"]),
        ("--stale --provider openai", &["openai/gpt"]),
        ("--in-use -f chain.jsonl", &["p/m", "anthropic/sonnet#us"]),
    ] {
        let listed: Vec<_> = ids.iter().map(|id| json!({"id": id})).collect();
        on("2027-01-02", words).gives(0, json!({"endpoints": listed}));
    }
    on("2027-01-02", "--provider opnai").refuses("it has anthropic, aws");
}

#[test]
fn a_check_fails_from_the_thirty_first_day() {
    let grok = |status| json!({"endpoints": [{"status": status, "observed": "2026-09-01"}]});
    on("2026-10-01", "--check grok").gives(0, grok("fresh"));
    on("2026-10-02", "--check grok").gives(1, grok("stale"));
    on("2026-10-02", "grok").gives(0, grok("stale"));
    on("2026-10-02", "--check")
        .gives(1, json!({"summary": {"endpoints": 13, "fresh": 2, "stale": 10, "unpriced": 1}}));
    on("yesterday", "").refuses("PRISM_TODAY");
}

#[test]
fn a_check_of_nothing_is_inconclusive() {
    on("2026-10-01", "--check --stale grok").gives(0, json!({"endpoints": []}));
    for words in ["--check grko", "--check --stale grko", "--check --in-use"] {
        on("2026-10-02", words).gives(3, json!({"endpoints": []}));
    }
}

#[test]
fn subprocessors_include_failed_attempts_and_models_that_the_card_lacks() {
    on("2026-09-10", "--subprocessors -f chain.jsonl --contract contract.toml").gives(0, json!({
        "not_on_card": {"openai/next": 1, "q/m": 1},
        "subprocessors": [
            {"provider": "anthropic", "calls": 1, "jurisdictions": ["US"], "retention": ["zero"]},
            {"provider": "openai", "calls": 1, "jurisdictions": ["unknown"], "retention": ["retaining"]},
            {"name": "Provider P", "calls": 2, "endpoints": ["p/m"]},
            {"provider": "q", "calls": 1},
        ],
    }));
}

#[test]
fn a_damaged_chain_fails_the_list() {
    let mut lines = used();
    lines.remove(1);
    let listed = Sandbox::with_card(&lines).json("models --card card.json -f chain.jsonl");
    assert_eq!(listed.findings(), ["gap@2"]);
}

#[test]
fn the_built_in_card_is_summed_up_on_one_screen() {
    let ran = Sandbox::new().run("models");
    assert!(ran.says(0, "endpoints on 2027-01-02").stdout.lines().count() < 30, "{}", ran.stdout);
    Sandbox::new().run("models --provider openrouter").says(0, "more, which --all lists");
}
