use std::process::{Command, Stdio};

use prism_tools::{Mailbox, Settings, Toolbox, Workspace};
use serde_json::json;

use crate::bench::{Bench, ends, pid, runs, settings};
use crate::commands::STUBBORN;

const NAME: &str = "killed::a_killed_session_leaves_no_command_and_is_not_listed";

/// It runs itself again, as the session to kill.
#[tokio::test]
async fn a_killed_session_leaves_no_command_and_is_not_listed() {
    if let Some(root) = std::env::var_os("SESSION_TO_KILL") {
        let workspace = Workspace::open(&root).unwrap();
        let _mailbox = Mailbox::open(workspace.root().join("mail"), "victim", "").unwrap();
        let mut settings: Settings = settings();
        settings.environment.push(("TMPDIR".into(), root));
        let bench = &mut Bench::new();
        bench.toolbox = Toolbox::new(workspace, settings);
        bench.call("bash", json!({"command": STUBBORN})).await;
        return;
    }
    let bench = Bench::new();
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", NAME]).env("SESSION_TO_KILL", &bench.root).env("TMPDIR", &bench.root);
    let mut session = command.stdout(Stdio::null()).spawn().unwrap();
    let child = pid(bench.root.join("pid")).await;
    let mailbox = Mailbox::open(bench.root.join("mail"), "me", "").unwrap();
    mailbox.send("victim", "for the first").unwrap();
    assert!(runs(&child));

    session.kill().unwrap();
    session.wait().unwrap();
    ends(&child).await;
    assert_eq!(mailbox.peers().unwrap(), []);
    let second = Mailbox::open(bench.root.join("mail"), "victim", "").unwrap();
    assert_eq!((second.name(), second.take().unwrap()), ("victim", vec![]));
}
