use prism_hosts::Part::{Hooks, Server, Subagents};
use serde_json::json;

use crate::rig::{ALL, CODEX, CURSOR, Rig, SETTINGS};

#[test]
fn an_untouched_file_gets_its_very_bytes_back_after_several_runs() {
    let text = r#"{"mcpServers":{"a":{"command":"a"}}}"#;
    let mut rig = Rig::with(CURSOR, text);
    for program in ["/one/prism-nightly", "/two/prism"] {
        rig.prism.program = program.into();
        rig.connect("cursor", &ALL);
    }
    rig.undo("cursor", &ALL);
    assert_eq!(rig.read(CURSOR), text);
}

#[test]
fn later_edits_stay_and_replaced_values_come_back() {
    let rig = Rig::with(SETTINGS, r#"{"env": {"CLAUDE_CODE_SUBAGENT_MODEL": "opus"}}"#);
    rig.connect("claude-code", &[Hooks, Subagents]);
    let own = json!({"type": "command", "command": "mine"});
    rig.edit(SETTINGS, |it| {
        it["theme"] = "dark".into();
        let groups = it["hooks"]["SessionStart"].as_array_mut().unwrap();
        groups[0]["hooks"].as_array_mut().unwrap().insert(0, own.clone());
        groups.insert(0, json!({"hooks": [own]}));
    });
    rig.undo("claude-code", &ALL);
    let hooks = json!({"SessionStart": [{"hooks": [own]}, {"matcher": "compact", "hooks": [own]}]});
    let env = json!({"CLAUDE_CODE_SUBAGENT_MODEL": "opus"});
    assert_eq!(rig.json(SETTINGS), json!({"env": env, "hooks": hooks, "theme": "dark"}));
}

#[test]
fn a_value_that_the_user_has_since_chosen_stays() {
    let rig = Rig::with(SETTINGS, "{}");
    rig.connect("claude-code", &[Subagents]);
    rig.edit(SETTINGS, |it| it["env"]["CLAUDE_CODE_SUBAGENT_MODEL"] = "haiku".into());
    assert!(rig.undo("claude-code", &ALL).contains("so it stays"));
    assert_eq!(rig.json(SETTINGS), json!({"env": {"CLAUDE_CODE_SUBAGENT_MODEL": "haiku"}}));
}

#[test]
fn text_and_comments_around_prisms_stay() {
    let (rig, rules) = (Rig::with(CODEX, "model = 'x'\n"), ".codex/AGENTS.md");
    rig.write(rules, "# Mine\r\n");
    rig.connect("codex", &ALL);
    rig.write(rules, rig.read(rules) + "\r\nLater.\r\n");
    rig.write(CODEX, rig.read(CODEX).replace("'x'\n", "'x'\n# model = 'y'\n") + "\n[tui]\na = 1\n");
    rig.undo("codex", &ALL);
    assert_eq!(rig.read(rules), "# Mine\r\n\r\nLater.\r\n");
    let text = rig.read(CODEX);
    let mut lines = Vec::from_iter(text.lines().filter(|it| !it.is_empty()));
    lines.sort();
    assert_eq!(lines, ["# model = 'y'", "[tui]", "a = 1", "model = 'x'"]);
}

#[test]
fn json_comments_beside_prisms_entry_stay() {
    let zed = ".config/zed/settings.json";
    let rig = Rig::with(zed, "{\n  \"a\": 1, // one\n  // \"b\": 2,\n}\n");
    rig.connect("zed", &ALL);
    rig.write(zed, rig.read(zed).replace("\"a\": 1", "\"a\": 3"));
    rig.undo("zed", &ALL);
    assert_eq!(rig.read(zed), "{\n  \"a\": 3, // one\n  // \"b\": 2,\n}\n");
}

#[test]
fn one_part_is_undone_alone() {
    let rig = Rig::with(CODEX, "");
    rig.connect("codex", &[Subagents, Server]);
    rig.undo("codex", &[Subagents]);
    let entry = "[mcp_servers.prism]\ncommand = \"/opt/prism\"\nargs = [\"mcp\"]";
    assert_eq!(rig.read(CODEX).trim(), entry);
}
