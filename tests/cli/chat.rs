//! The chat on piped input, against the mock.

use std::io::Write;
use std::process::Stdio;

use serde_json::json;

use crate::agent::{agent, project};
use crate::sandbox::{Ran, Sandbox};

fn chat(sandbox: &Sandbox, flags: &str, lines: &[&str]) -> Ran {
    let mut command =
        agent(sandbox, &format!("chat --provider mock --permission-mode accept-edits {flags}"));
    let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(lines.join("\r\n").as_bytes()).unwrap();
    child.wait_with_output().unwrap().into()
}

fn edit(old: &str, new: &str) -> String {
    format!("edit {}", json!({"path": "notes.txt", "old_string": old, "new_string": new}))
}

#[test]
fn every_command_in_the_help_answers_locally() {
    let sandbox = project();
    let help = chat(&sandbox, "", &["/help"]).stdout;
    let names = help.lines().filter_map(|line| line.strip_prefix('/')?.split(' ').next());
    let names = Vec::from_iter(names.filter(|name| !["quit", "clear", "help"].contains(name)));
    assert_eq!(names.len(), 43, "{names:?}");
    let lines = Vec::from_iter(names.iter().map(|name| format!(":{name}")));
    let ran = chat(&sandbox, "", &Vec::from_iter(lines.iter().map(String::as_str)));
    let answers = Vec::from_iter(ran.stdout.split("› :").skip(1));
    assert_eq!(answers.len(), names.len());
    assert!(
        answers.iter().all(|it| it.trim().lines().count() > 1 && !it.contains("no command")),
        "{}",
        ran.stdout
    );
    chat(&sandbox, "", &["/cots", "/cost now"])
        .says(0, "nothing was sent; did you mean /cost?")
        .says(0, "usage: /cost");
    assert!(!sandbox.run("usage").stdout.contains("claude"));
    chat(&sandbox, "", &["/etc/hosts is wrong", "exit", "Never sent"])
        .says(0, "You said: /etc/hosts")
        .says(0, "1 prompt ");
}

#[test]
fn cost_is_what_the_chain_says_through_compaction_rewinding_and_sub_agents() {
    let sandbox = project();
    let ran = chat(
        &sandbox,
        "",
        &["One", r#"task {"prompt": "ls {}"}"#, "/compact", "/rewind 1", "/reset", "Two", "/cost"],
    );
    let id = ran.stdout.split("prism sessions ").nth(1).unwrap().lines().next().unwrap();
    let totals = sandbox.json(&format!("sessions {id}")).value()["totals"].take();
    assert_eq!(totals["calls"], 7);
    ran.says(
        0,
        &format!("This session: ${} (mock", totals["money"]["USD"]["charged"].as_str().unwrap()),
    );
}

#[test]
fn rewind_restores_files_and_the_conversation_apart_or_together() {
    let sandbox = project();
    let new = r#"write {"path": "new.txt", "content": "x"}"#;
    let ran = chat(
        &sandbox,
        "",
        &[&edit("milk", "tea"), &edit("tea", "jam"), new, "/diff", "/rewind 2 files", "/session"],
    );
    ran.says(0, "-Buy milk +Buy jam")
        .says(0, "removed new.txt restored notes.txt")
        .says(0, "prompts 3");
    assert_eq!(
        (&*sandbox.read("app/notes.txt"), sandbox.path("app/new.txt").exists()),
        ("Buy tea\n", false)
    );
    chat(&sandbox, "--resume", &["/rewind 2", "/session"]).says(0, "prompts 1");
    assert_eq!(sandbox.read("app/notes.txt"), "Buy tea\n");
    chat(&sandbox, "--resume", &["/rewind 1 both", "/session", "/diff"])
        .says(0, "prompts 0")
        .says(0, "No file differs");
    assert_eq!(sandbox.read("app/notes.txt"), "Buy milk\n");
}

#[test]
fn rewind_never_overwrites_what_the_user_changed_after_or_between_the_edits() {
    let sandbox = project();
    chat(&sandbox, "", &[&edit("milk", "tea")]);
    sandbox.write("app/notes.txt", "Buy tea\nMine\n");
    sandbox.write("app/other.txt", "");
    let ran = chat(&sandbox, "--resume", &["/diff", "/rewind 1 files"]);
    ran.says(0, "+Mine Some of that was not done")
        .says(0, "1 other file (other.txt)")
        .says(0, "notes.txt is left as it is");
    chat(&sandbox, "--resume", &[&edit("tea", "jam"), "/rewind 1 files"])
        .says(0, "notes.txt is left as it is");
    assert_eq!(sandbox.read("app/notes.txt"), "Buy jam\nMine\n");
    chat(&sandbox, "--resume", &["/rewind 2 files"]);
    assert_eq!(sandbox.read("app/notes.txt"), "Buy tea\nMine\n");
}

#[test]
fn what_is_saved_keeps_the_files_comments_and_settings_names_each_layer() {
    let sandbox = project();
    sandbox.write("home/settings.toml", "# mine\ndeny = ['rm']\n");
    sandbox.write("app/.prism/settings.toml", "deny = ['curl']\n");
    let lines = [
        "/model gpt-5.4",
        "/window 1.5m",
        "/display thinking off",
        "/theme dark",
        "/theme save",
        "/window 1,5m",
    ];
    chat(&sandbox, "", &lines).says(0, "a window is from");
    assert!(sandbox.read("home/settings.toml").starts_with("# mine\n"));
    let ran = chat(
        &sandbox,
        "--model gpt-5.4",
        &["/window", "/reasoning high", "/settings", "/window forget"],
    );
    for said in [
        "1,500,000 tokens, as your settings say",
        r#"deny ["rm"] (your settings) deny ["curl"] (the repository)"#,
        "display.thinking false (your settings) display.tools \"compact\" (default)",
        r#"mode "accept-edits" (a flag)"#,
        r#"reasoning "high" (this session)"#,
        r#"theme "dark" (your settings)"#,
        "272,000 tokens, a cautious guess",
    ] {
        ran.says(0, said);
    }
}

#[test]
fn init_writes_instructions_once_and_memory_shows_them() {
    let sandbox = project();
    sandbox.write("app/go.mod", "");
    chat(&sandbox, "", &["/init", "/init", "/memory"])
        .says(0, "PRISM.md is there already")
        .says(0, "app/PRISM.md # app");
    assert!(sandbox.read("app/PRISM.md").contains("`go test ./...`"));
}

#[test]
fn resume_goes_on_with_another_session_and_its_tool_calls() {
    let sandbox = project();
    chat(&sandbox, "", &[r#"todo {"todos": [{"content": "Pay", "status": "in_progress"}]}"#]);
    let ran = chat(
        &sandbox,
        "",
        &["/todos", "/sessions", "/resume", "/todos", "/tool 1 args", "/tool 2"],
    );
    ran.says(0, "no list of tasks")
        .says(0, "1 session in all")
        .says(0, "› /todos [>] Pay")
        .says(0, r#""content": "Pay""#);
    ran.says(0, "the conversation has 1 tool call");
}

#[test]
fn rewind_does_not_follow_a_link_that_was_made_since() {
    let sandbox = project();
    chat(&sandbox, "", &[r#"write {"path": "new.txt", "content": "x"}"#]);
    std::fs::rename(sandbox.path("app/new.txt"), sandbox.path("app/mine.txt")).unwrap();
    std::os::unix::fs::symlink("mine.txt", sandbox.path("app/new.txt")).unwrap();
    chat(&sandbox, "--resume", &["/rewind 1 files"]).says(0, "new.txt is left as it is");
    assert_eq!(sandbox.read("app/mine.txt"), "x");
}

#[test]
fn retry_after_a_reset_sends_only_the_last_prompt() {
    let ran = chat(&project(), "", &["Quince", "Medlar", "/reset", "/retry", "/transcript"]);
    let transcript = ran.stdout.split("› /transcript").nth(1).unwrap();
    assert_eq!(transcript.matches("You said: Medlar").count(), 2, "{transcript}");
    let inputs = Vec::from_iter(ran.stdout.split("· in ").skip(1).map(|it| it.split(' ').next()));
    assert_eq!(inputs[4], inputs[0], "{}", ran.stdout);
}

#[test]
fn piped_input_ends_by_saying_what_failed_or_was_never_sent() {
    let sandbox = project();
    chat(&sandbox, "", &["/selfprompt after 1h Later"]).says(0, "never sent: 1 schedule");
    chat(&sandbox, "--max-turns 1", &["ls {}"]).says(1, "1 prompt");
}
