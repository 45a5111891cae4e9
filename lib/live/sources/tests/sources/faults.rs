use std::time::Duration;

use prism_agent::Status;
use prism_sources::{Kind, SignIn};
use serde_json::json;

use crate::{Rig, claude_answers};

async fn error(kind: Kind, script: &str) -> String {
    let outcome = Rig::new(kind, script).run().await;
    assert_eq!(outcome.status, Status::Failed);
    outcome.error.expect("a failure has its error")
}

#[tokio::test]
async fn a_crash_is_told_with_its_last_words_and_no_colours() {
    for kind in Kind::ALL {
        let why = error(kind, r"sleep 60 & printf '\033[31mout of luck\n' >&2; exit 3").await;
        assert_eq!(why, format!("{} ended (exit status: 3): out of luck", kind.title()));
    }
}

#[tokio::test]
async fn a_line_of_garbage_or_without_end_is_refused() {
    for kind in [Kind::Codex, Kind::Claude] {
        let why = error(kind, "echo 'Update now?'; sleep 60").await;
        assert!(why.ends_with("not of its protocol: Update now?"), "{why}");
    }
    let why = error(Kind::Claude, "cat /dev/zero").await;
    assert_eq!(why, "Claude Code wrote a line of over 64 MiB");
}

#[tokio::test(start_paused = true)]
async fn a_program_that_never_answers_is_given_up() {
    for kind in Kind::ALL {
        assert_eq!(
            error(kind, "sleep 600").await,
            format!("{} did not answer within 60s", kind.title())
        );
    }
}

#[tokio::test]
async fn a_program_that_is_not_installed_says_how_to_get_it() {
    let rig = Rig::new(Kind::Codex, "");
    let workspace = prism_tools::Workspace::open(rig.folder.path()).expect("a workspace");
    let setup = prism_sources::Setup {
        workspace,
        environment: vec![("PATH".into(), ".:".into())],
        home: prism_ledger::Home::at(rig.folder.path()),
        org: "local".into(),
        card: std::sync::Arc::new(prism_card::Card::built_in()),
    };
    let status = prism_sources::Source::new(Kind::Codex, setup).status().await;
    assert_eq!((status.path, status.version), (None, None));
    assert!(matches!(status.sign_in, SignIn::Unknown(why) if why.contains("@openai/codex")));
}

#[tokio::test]
async fn a_program_that_ignores_a_stop_is_killed_with_its_group() {
    let deaf =
        "trap '' TERM\nread -r prompt\n(while :; do echo >> beats; sleep 0.05; done) &\nwait";
    let rig = Rig::new(Kind::Claude, &(claude_answers("initialize", json!({})) + deaf));
    let (session, beats) = (rig.agent().session(), rig.folder.path().join("beats"));
    let run = tokio::spawn(session.start("Hello").expect("a run").into_future());
    while !beats.exists() && !run.is_finished() {
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    session.abort();
    assert_eq!(run.await.expect("no panic").status, Status::Aborted);
    tokio::time::sleep(Duration::from_millis(100)).await;
    std::fs::remove_file(&beats).expect("it was beating");
    tokio::time::sleep(Duration::from_millis(300)).await;
    assert!(!beats.exists());
}
