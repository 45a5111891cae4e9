//! `prism skills`, `prism floor-digest`, their hooks and their MCP tools.

use serde_json::{Value, json};

use crate::mcp::ask;
use crate::sandbox::{Sandbox, contains};

const FLAKY: &str = "---\nprompt_triggers: [flaky]\n---\nRun it twenty times.\n";

fn stocked() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("user/.agents/skills/retry/SKILL.md", FLAKY);
    sandbox.write("shared/ask/SKILL.md", "---\nprotected: true\n---\nAsk before deleting.");
    sandbox.write("home/prism.toml", "[skills]\nteam = \"../shared\"\n");
    sandbox
}

/// The context that a hook adds. Whatever it is given, it must let the turn go on.
fn hook(sandbox: &Sandbox, words: &str, event: impl ToString) -> String {
    let ran = sandbox.pipe(words, event.to_string());
    ran.gives(0, json!({"continue": true, "suppressOutput": true}));
    ran.value()["hookSpecificOutput"]["additionalContext"].as_str().unwrap_or_default().into()
}

fn prompt(sandbox: &Sandbox, session: &str, prompt: &str) -> String {
    let event =
        json!({"hook_event_name": "UserPromptSubmit", "session_id": session, "prompt": prompt});
    hook(sandbox, "skills route --hook", event)
}

fn start(sandbox: &Sandbox, source: &str) -> String {
    let event = json!({"hook_event_name": "SessionStart", "session_id": "../a", "source": source});
    hook(sandbox, "floor-digest --hook", event)
}

#[test]
fn a_skill_is_saved_released_deleted_and_restored_from_the_shell() {
    let sandbox = stocked();
    sandbox.pipe("skills save retry -", "Mine.\u{1b}[2J").says(0, "Saved the local skill retry");
    let standings =
        json!([{"name": "ask", "scope": "team"}, {"standing": "active"}, {"standing": "shadowed"}]);
    sandbox.json("skills").gives(0, json!({"skills": standings, "problems": []}));
    assert!(!sandbox.run("skills show retry").says(0, "Mine.").stdout.contains('\u{1b}'));
    sandbox.json("skills delete retry").gives(0, json!({"scope": "local", "archived": 1}));
    sandbox.run("skills route 'it is flaky'").says(0, "Run it twenty times.");
    sandbox.run("skills release retry").says(0, "Released");
    sandbox.run("skills route 'it is flaky'").says(0, "No skill matches");
    sandbox.json("skills restore retry").gives(0, json!({"scopes": ["user"]}));
    sandbox.json("skills restore retry").gives(0, json!({"scopes": ["local"], "version": 1}));
    sandbox.run("skills show ../../keys").refuses("is not a skill's name");
    sandbox.run("floor-digest").says(0, "- ask: Ask before deleting.");
}

#[test]
fn a_hook_gives_a_skill_once_until_a_compaction() {
    let sandbox = stocked();
    for skipped in ["/review the flaky test", "flaky"] {
        assert_eq!(prompt(&sandbox, "../a", skipped), "");
    }
    assert!(prompt(&sandbox, "../a", "/src/a.rs is flaky").ends_with("Run it twenty times."));
    assert_eq!(start(&sandbox, "resume"), "");
    assert_eq!(prompt(&sandbox, "../a", "still flaky"), "");
    assert_ne!(prompt(&sandbox, "b", "still flaky"), "");
    assert!(start(&sandbox, "compact").ends_with("- ask: Ask before deleting."));
    assert_ne!(prompt(&sandbox, "../a", "still flaky"), "");
    assert_eq!(prompt(&sandbox, "b", "still flaky"), "");
}

#[test]
fn a_hook_survives_bad_input_and_bad_settings_and_keeps_its_cap() {
    let sandbox = stocked();
    for words in ["skills route --hook", "floor-digest --hook"] {
        for event in ["", "{", "[1]", r#"{"prompt": 1}"#] {
            assert_eq!(hook(&sandbox, words, event), "");
        }
    }
    sandbox.write("home/prism.toml", "[skills");
    sandbox.write("home/skills/long/SKILL.md", FLAKY.to_owned() + &"x".repeat(9800));
    let context = prompt(&sandbox, "a", "it is flaky");
    assert!(
        context.contains("twenty times") && context.contains("- long (") && context.len() < 9800
    );
    assert_eq!(prompt(&sandbox, "a", "it is flaky"), "");
    sandbox.run("skills").says(0, "prism.toml:1");
}

#[test]
fn the_tools_do_what_the_commands_do() {
    let sandbox = stocked();
    let gives = |tool, arguments: Value, expected: Value| {
        let result = ask(&sandbox, tool, arguments);
        assert!(contains(&result["structuredContent"], &expected), "{result}");
    };
    gives(
        "skill_save",
        json!({"name": "b", "content": FLAKY, "scope": "team"}),
        json!({"saved": "b"}),
    );
    assert_eq!(sandbox.read("shared/b/SKILL.md"), FLAKY);
    gives(
        "session_route_prompt",
        json!({"prompt": "flaky", "loaded": ["retry"]}),
        json!({"skills": ["b"]}),
    );
    gives("skill_manage", json!({"action": "show", "name": "b"}), json!({"content": FLAKY}));
    gives("skill_manage", json!({"action": "list"}), sandbox.json("skills").value());
    assert_eq!(
        ask(&sandbox, "skill_manage", json!({"action": "delete", "name": "b"}))["isError"],
        true
    );
}

#[test]
fn the_agent_reads_the_same_skills_and_has_no_tool_for_them_without_any() {
    let words = r#"--provider mock -p 'skill {"name": "retry"}'"#;
    let run = |sandbox: &Sandbox| {
        sandbox.write("app/notes.txt", "");
        crate::sandbox::Ran::from(crate::agent::agent(sandbox, words).output().unwrap())
    };
    let sandbox = stocked();
    sandbox.write("shared/broken/SKILL.md", "---\n");
    run(&sandbox)
        .says(0, "The tool said: ## Skill retry (user")
        .says(0, "a skill is left out: broken");
    assert!(!run(&Sandbox::new()).stderr.contains("→ skill"));
}

#[test]
fn a_session_starts_with_the_rules_and_the_skills_of_its_prompt() {
    let started = ask(&stocked(), "session_bootstrap", json!({"prompt": "it is flaky"}));
    let text = started["content"][0]["text"].as_str().unwrap();
    assert!(text.contains("Ask before deleting.") && text.contains("twenty times"), "{text}");
}
