//! `prism mcp` as another agent's server, and `prism mcp list`.

use serde_json::{Value, json};

use crate::forge::{call, chain, id, plain, public_key};
use crate::sandbox::Sandbox;

fn home_with(lines: &[String]) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("home/receipts/chain.jsonl", lines.concat());
    sandbox.write("home/keys/signing.pub", public_key(1).to_openssh());
    sandbox
}

/// The result of one call. Standard output must hold the two answers and nothing else.
fn ask(sandbox: &Sandbox, tool: &str, arguments: Value) -> Value {
    use std::io::{BufRead, BufReader, Write};

    let me = json!({"name": "test", "version": "1"});
    let hello = json!({"protocolVersion": "2024-11-05", "capabilities": {}, "clientInfo": me});
    let params = json!({"name": tool, "arguments": arguments});
    let mut child = sandbox.prism("mcp").stdin(std::process::Stdio::piped()).spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    for message in [
        json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}),
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
        json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": params}),
    ] {
        writeln!(stdin, "{message}").unwrap();
    }
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    let mut next = || serde_json::from_str::<Value>(&lines.next().unwrap().unwrap()).unwrap();
    assert_eq!(next()["result"]["serverInfo"]["name"], "prism");
    let result = next()["result"].take();
    drop(stdin);
    assert!(lines.next().is_none());
    assert!(child.wait().unwrap().success());
    result
}

#[track_caller]
fn says(result: &Value, is_error: bool, words: &str) {
    let text = result["content"][0]["text"].as_str().unwrap();
    assert!(result["isError"] == is_error && text.contains(words), "{words:?} in {result}");
}

#[test]
fn each_tool_gives_what_its_command_prints() {
    let sandbox = home_with(&plain(3));
    for (tool, arguments, words) in [
        ("prism_usage", json!({}), "usage"),
        (
            "prism_usage",
            json!({"by": ["day", "tag:a"], "from": "2020-01", "to": "2020-02", "org": "x"}),
            "usage --by day,tag:a --from 2020-01 --to 2020-02 --org x",
        ),
        ("prism_why", json!({"id": id(1)}), &format!("why {}", id(1))),
        (
            "prism_models",
            json!({"provider": "anthropic", "model": "claude haiku"}),
            "models --provider anthropic claude haiku",
        ),
        ("prism_models", json!({"model": "haiku", "stale": true}), "models haiku --stale"),
    ] {
        let (result, printed) = (ask(&sandbox, tool, arguments), sandbox.json(words).value());
        assert_eq!(printed["signatures"], "verified");
        assert_eq!(result["structuredContent"], printed, "{words}");
        says(&result, false, &result["structuredContent"].to_string());
    }
}

#[test]
fn a_finding_leads_the_answer_and_makes_it_an_error() {
    says(&ask(&Sandbox::new(), "prism_usage", json!({})), true, "There are no receipts");
    let mut lines = plain(3);
    lines.remove(1);
    let sandbox = home_with(&lines);
    for (tool, arguments) in [
        ("prism_usage", json!({})),
        ("prism_why", json!({"id": id(0)})),
        ("prism_models", json!({})),
    ] {
        let result = ask(&sandbox, tool, arguments);
        says(&result, true, "failed verification");
        assert_eq!(result["structuredContent"]["findings"][0]["code"], "gap");
    }
}

#[test]
fn a_long_answer_is_cut_and_says_so_and_its_totals_are_whole() {
    let calls = (0..300).map(|n| call(json!({"model": format!("model-{n}")})));
    let sandbox = home_with(&chain(calls));
    let result = ask(&sandbox, "prism_usage", json!({"by": ["model"]}));
    says(&result, false, "Cut to fit: /by/model has the first");
    let report = &result["structuredContent"];
    let shown = report["by"]["model"].as_array().unwrap().len();
    assert_eq!(report["cut"], json!({"/by/model": {"shown": shown, "of": 300}}));
    assert_eq!(report["totals"]["calls"], 300);

    for report in [report, &ask(&sandbox, "prism_models", json!({}))["structuredContent"]] {
        assert!((20_000..=32_000).contains(&report.to_string().len()));
    }
}

#[test]
fn an_argument_is_never_a_flag_or_a_file() {
    let sandbox = home_with(&plain(1));
    for (tool, arguments, words) in [
        ("prism_usage", json!({"files": ["keys.pub"]}), "'files' was unexpected"),
        ("prism_usage", json!({"from": "yesterday"}), "write the year first"),
        ("prism_usage", json!({"by": ["--keys=keys.pub"]}), "tag:NAME"),
        ("prism_why", json!({"id": "--help"}), "a whole receipt id"),
        ("prism_why", json!({"id": id(9)}), "No receipt has that id"),
        ("prism_models", json!({"provider": "nobody"}), "the card has no provider"),
    ] {
        says(&ask(&sandbox, tool, arguments), true, words);
    }
    let result = ask(&sandbox, "prism_models", json!({"model": "-f absent.jsonl"}));
    says(&result, false, r#""endpoints":[]"#);
}
