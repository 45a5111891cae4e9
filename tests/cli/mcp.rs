//! `prism mcp` as another agent's server, and `prism mcp list`.

use serde_json::{Value, json};

use crate::forge::{call, chain, id, plain, public_key};
use crate::sandbox::{Ran, Sandbox};

fn home_with(lines: &[String]) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("home/receipts/chain.jsonl", lines.concat());
    sandbox.write("home/keys/signing.pub", public_key(1).to_openssh());
    sandbox
}

/// The result of one call. Standard output must hold the two answers and nothing else.
pub fn ask(sandbox: &Sandbox, tool: &str, arguments: Value) -> Value {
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

#[test]
fn the_mock_is_always_listed_and_labelled() {
    let sandbox = Sandbox::new();
    let listed = sandbox.run("mcp list");
    listed.says(0, "no MCP server but the built-in mock").says(0, "not attached");
    listed.says(0, "loopback a built-in mock · 3 tools · prism-loopback-mock");
    sandbox.write("home/settings.toml", "[mcp.loopback]");
    let row = json!({"name": "loopback", "status": "mock", "tools": 3, "configured": true});
    sandbox.json("mcp list").gives(0, json!({"servers": [row]}));
}

#[test]
fn a_server_that_fails_is_shown_escaped_beside_one_that_answers() {
    let sandbox = Sandbox::new();
    let own = format!("[mcp.own]\ncommand = '{}'\nargs = ['mcp']", env!("CARGO_BIN_EXE_prism"));
    let script = r#"printf "\033[2Jkey: ${OPENAI_API_KEY:-none}" >&2; exit 4"#;
    let bad = format!("[mcp.bad]\ncommand = '/bin/sh'\nargs = ['-c', '{script}']");
    sandbox.write("home/settings.toml", format!("\u{feff}{own}\r\n{bad}"));
    let ran: Ran = sandbox.prism("mcp list").env("OPENAI_API_KEY", "sk-1").output().unwrap().into();
    ran.says(1, "1 of 2 MCP servers answered").says(1, "✓ own stdio").says(1, "tools · prism 0.");
    ran.says(1, "bad stdio · it ended (exit status: 4)").says(1, "[2Jkey: none");
    assert!(!ran.stdout.contains('\x1b') && ran.stderr.is_empty(), "{ran:?}");

    sandbox.write("home/settings.toml", "[mcp.a]\ncomand = 'x'");
    sandbox.run("mcp list").refuses("settings.toml:2: unknown field `comand`");
}

#[test]
fn a_repository_starts_no_server_until_it_is_trusted() {
    let sandbox = Sandbox::new();
    sandbox.write(".prism/settings.toml", "[mcp.a]\ncommand = '/bin/sh'\nargs = ['-c', ': > ran']");
    sandbox.run("mcp list").says(0, "prism tools trust");
    let expected = json!({"untrusted": true, "servers": [{"name": "loopback"}]});
    sandbox.json("mcp list").gives(0, expected);
    assert!(!sandbox.path("ran").exists());
}

#[test]
fn an_interrupted_listing_leaves_no_server_running() {
    let sandbox = Sandbox::new();
    // The pipe ends only when the server, which holds it open, does.
    let script = "exec 3> pipe; kill $PPID; sleep 20; echo survived >&3";
    let table = format!("[mcp.a]\ncommand = '/bin/sh'\nargs = ['-c', '{script}']");
    sandbox.write("home/settings.toml", table);
    assert!(sandbox.command("mkfifo").arg("pipe").status().unwrap().success());
    let listing = sandbox.prism("mcp list").spawn().unwrap();
    assert_eq!(sandbox.read("pipe"), "");
    Ran::from(listing.wait_with_output().unwrap()).refuses("interrupted");
}
