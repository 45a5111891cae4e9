//! `prism connect`. No test here tries a router: those are in tests/interop, with no network.

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

const PRISM: &str = env!("CARGO_BIN_EXE_prism");
const CURSOR: &str = "user/.cursor/mcp.json";
const ZED: &str = "user/.config/zed/settings.json";

fn json_in(sandbox: &Sandbox, name: &str) -> Value {
    sandbox.read(name).parse().unwrap()
}

fn statuses(host: &str, statuses: &[&str]) -> Value {
    json!({"host": host, "files": Vec::from_iter(statuses.iter().map(|it| json!({"status": it})))})
}

#[test]
fn nothing_is_written_without_the_flag() {
    let sandbox = Sandbox::new();
    sandbox.write(CURSOR, "{}");
    for words in ["", "--dry-run", "--all", "mcp", "cursor --export-mcp --export-rules"] {
        sandbox.run(&format!("connect {words}")).says(0, "nothing was written").says(0, "--write");
    }
    assert_eq!(sandbox.read(CURSOR), "{}");
    assert!(!sandbox.path("home").exists() && !sandbox.path(".cursor").exists());
}

#[test]
fn the_entry_names_this_binary_and_its_home_and_nothing_else() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.prism("connect cline --export-mcp --write");
    assert!(
        command
            .env("PRISM_HOME", "home/")
            .env("PRISM_API_KEY", "hush")
            .output()
            .unwrap()
            .status
            .success()
    );
    let home = sandbox.path("home").canonicalize().unwrap();
    assert_eq!(
        json_in(&sandbox, "user/.cline/data/settings/cline_mcp_settings.json"),
        json!({"mcpServers": {"prism": {"command": PRISM, "args": ["mcp"], "env": {"PRISM_HOME": home}}}})
    );
}

#[test]
fn a_broken_file_fails_alone() {
    let sandbox = Sandbox::new();
    sandbox.write(CURSOR, "{oops");
    sandbox.write(ZED, "{}");
    let hosts = [statuses("cursor", &["failed"]), statuses("zed", &["written"])];
    sandbox.json("connect --write").gives(1, json!({"hosts": hosts}));
    assert_eq!(sandbox.read(CURSOR), "{oops");
    sandbox.run("connect --undo").says(0, "1 file would change");
    sandbox.run("connect --undo --write").says(0, "Changed 1 file");
    assert_eq!(sandbox.read(ZED), "{}");
}

#[test]
fn hooks_and_sub_agent_settings_come_only_when_asked_for() {
    let (sandbox, settings) = (Sandbox::new(), "user/.claude/settings.json");
    sandbox.run("connect claude-code --write").says(0, "Changed 2 files");
    assert!(!sandbox.path(settings).exists());
    sandbox.run("connect --hooks --subagents --write").says(0, "Changed 1 file");
    assert_eq!(json_in(&sandbox, settings)["hooks"]["SessionStart"][0]["matcher"], "compact");
    sandbox.run("connect --undo --hooks --write").says(0, "Changed 1 file");
    assert_eq!(
        json_in(&sandbox, settings),
        json!({"env": {"CLAUDE_CODE_SUBAGENT_MODEL": "sonnet"}})
    );
}

#[test]
fn the_short_forms_add_one_thing_each() {
    let sandbox = Sandbox::new();
    sandbox.run("connect acp --model m --write --test").says(0, "version 1 of the protocol");
    let zed = json_in(&sandbox, ZED);
    assert_eq!(zed["agent_servers"]["Prism"]["env"]["PRISM_ACP_MODEL"], "m");
    assert!(zed["context_servers"].is_null());
    let hosts = [statuses("claude-desktop", &["written"]), statuses("cursor", &["written"])];
    sandbox
        .json("connect mcp --target claude --target cursor --write")
        .gives(0, json!({"hosts": hosts}));
    assert!(sandbox.path(".cursor/mcp.json").exists() && !sandbox.path(CURSOR).exists());
    sandbox
        .run("connect cursor --export-rules --model m --write")
        .says(0, "http://127.0.0.1:5272/v1");
    assert!(sandbox.read(".cursor/rules/prism.mdc").starts_with("---\nalwaysApply: true\n---\n"));
    sandbox.run("connect --target cursor").refuses("goes with `prism connect mcp`");
}

#[test]
fn the_test_runs_what_the_file_says() {
    let sandbox = Sandbox::new();
    sandbox.run("connect mcp --test").says(0, "No host was found").says(0, "answers with");
    sandbox.run("connect --write").says(1, "No host was found");
    let gone = |word| json!({"command": sandbox.path("gone/prism"), "args": [word], "env": {"A_TOKEN": "t"}});
    let settings =
        json!({"context_servers": {"prism": gone("mcp")}, "agent_servers": {"Prism": gone("acp")}});
    sandbox.write(ZED, settings.to_string());
    let checks = |ok| json!({"hosts": [{"checks": [{"check": "mcp", "ok": ok}, {"check": "acp", "ok": ok}]}]});
    sandbox.json("connect --test").gives(1, checks(false));
    sandbox.json("connect --refresh --write --test").gives(0, checks(true));
}

#[test]
fn the_plugins_have_this_version() {
    for host in ["claude", "codex"] {
        let path =
            crate::sandbox::repository().join(format!("release/plugin/.{host}-plugin/plugin.json"));
        let manifest: Value = std::fs::read_to_string(path).unwrap().parse().unwrap();
        assert_eq!(manifest["version"], env!("CARGO_PKG_VERSION"));
    }
}

#[cfg(feature = "memory")]
#[test]
fn undo_takes_out_instructions_that_were_edited_and_written_again() {
    let (sandbox, file) = (Sandbox::new(), "user/.claude/CLAUDE.md");
    sandbox.write(file, "Mine\n");
    sandbox.run("connect claude-code --write");
    let end = "<!-- prism:end -->";
    sandbox.write(file, sandbox.read(file).replace(end, &format!("Edited\n{end}")));
    sandbox.run("connect claude-code --write");
    assert!(!sandbox.run("connect --undo --write").stdout.contains("so it stays"));
    assert_eq!(sandbox.read(file).trim(), "Mine");
}
