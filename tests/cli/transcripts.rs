//! What people see, on the sample chain.

use crate::sandbox::{Ran, Sandbox, repository};

const SAMPLE: &str = "receipts.jsonl --keys keys.pub --heads head.txt";

pub fn transcript(words: &str) -> String {
    let sandbox = Sandbox::new();
    let mut command = sandbox.prism(words);
    let Ran { exit, stdout, stderr } =
        command.current_dir(repository().join("fixtures/sample")).output().unwrap().into();
    assert!(stdout.lines().all(|line| line.chars().count() <= 80), "too wide:\n{stdout}");
    format!("$ prism {words}\n{stdout}{stderr}[exit {exit}]")
}

#[test]
fn reports_read_as_they_did() {
    for (name, words) in [
        ("verify", format!("verify {SAMPLE}")),
        (
            "verify-cut",
            "verify ../conformance/chains/removed/receipts.jsonl --heads head.txt".into(),
        ),
        ("verify-lone", "verify ../conformance/chains/header/receipts.jsonl".into()),
        ("usage", format!("usage {SAMPLE}")),
        ("sessions", format!("sessions --to 2026-09-05 -f {SAMPLE}")),
        ("session", format!("sessions ses_0000 -f {SAMPLE}")),
        ("why", format!("why rcp_01M1G30SMHN3F6PEH0R0Q0GET2 -f {SAMPLE}")),
        ("reconcile", format!("reconcile {SAMPLE} --synthetic --invoice 19.64")),
        (
            "reconcile-bill",
            format!("reconcile {SAMPLE} --synthetic --invoice bill.csv --allocate tag:project"),
        ),
        ("reconcile-doubt", "reconcile receipts.jsonl --synthetic --invoice 27 --tax 2".into()),
    ] {
        insta::assert_snapshot!(name, transcript(&words));
    }
}

#[test]
fn the_readmes_first_command_runs() {
    let readme =
        std::fs::read_to_string(repository().join("README.md")).unwrap().replace("\\\n", " ");
    let words = readme.lines().find_map(|line| line.strip_prefix("cargo run -- ")).unwrap();
    Ran::from(Sandbox::new().prism(words).current_dir(repository()).output().unwrap())
        .says(1, "Overbilled by");
}

#[test]
fn colour_follows_the_flag_and_no_color() {
    let sandbox = Sandbox::with(&crate::forge::plain(1));
    let coloured = |words: &str, no_color: &str| {
        let mut command = sandbox.prism(&format!("verify chain.jsonl {words}"));
        command
            .env("CLICOLOR_FORCE", "1")
            .env("NO_COLOR", no_color)
            .output()
            .unwrap()
            .stdout
            .contains(&0x1b)
    };
    assert_eq!(
        [
            coloured("", ""),
            coloured("", "1"),
            coloured("--color never", ""),
            coloured("--color always", "1")
        ],
        [true, false, false, true]
    );
}
