//! The wrong file, an endless one, hostile text, and nowhere to write.

use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::forge::*;
use crate::resaved::gzip;
use crate::sandbox::{Ran, Sandbox};

#[test]
fn input_without_end_is_given_up() {
    let repeated = plain(2).concat();
    for (unit, cause) in [
        ("x", "has no end"),
        ("\n", "no new receipt"),
        ("{}\n", "no new receipt"),
        (&repeated, "no new receipt"),
    ] {
        let sandbox = Sandbox::new();
        let mut child = sandbox.prism("verify -").stdin(Stdio::piped()).spawn().unwrap();
        let (mut stdin, block) = (child.stdin.take().unwrap(), unit.repeat((1 << 20) / unit.len()));
        let written = (0..1024).take_while(|_| stdin.write_all(block.as_bytes()).is_ok()).count();
        assert!(written < 300, "it must stop reading");
        drop(stdin);
        Ran::from(child.wait_with_output().unwrap()).says(1, cause);
    }
}

#[test]
fn a_compression_bomb_is_given_up() {
    let bomb = zstd::encode_all(&vec![0; 16 << 20][..], 1).unwrap().repeat(4096);
    let sandbox = Sandbox::new();
    sandbox.write("bomb", bomb);
    sandbox.run("verify bomb").says(1, "longer than 512 KiB").says(1, "the rest was not read");
    sandbox.run("verify --receipt bomb").refuses("over the limit");
    sandbox.run("verify --keys bomb").refuses("over the limit");
}

#[test]
fn the_limit_on_a_line_is_exact_and_reading_goes_on_after_it() {
    for (bytes, findings) in
        [(512 << 10, &[][..]), ((512 << 10) + 1, &["malformed@2"]), (3 << 20, &["malformed@2"])]
    {
        let mut lines = plain(3);
        lines[1] = format!("{}{}\r\n", " ".repeat(bytes + 1 - lines[1].len()), lines[1].trim_end());
        let ran =
            Sandbox::with(&lines).json(&format!("verify chain.jsonl --head {}", head(&lines)));
        assert_eq!(ran.findings(), findings);
    }
}

#[test]
fn a_pretty_printed_file_or_an_array_gets_one_finding_that_names_it() {
    let values: Vec<Value> =
        plain(3).iter().map(|line| serde_json::from_str(line).unwrap()).collect();
    let pretty: String = values.iter().map(|value| format!("{value:#}\n")).collect();
    for (text, cause) in [
        (pretty, "pretty-printed"),
        (format!("{:#}", json!(values)), "array"),
        (json!(values).to_string(), "array"),
    ] {
        assert_eq!(
            Sandbox::new().pipe("verify - --json", text).says(1, cause).findings(),
            ["malformed@1"]
        );
    }
}

#[test]
fn a_file_that_cannot_be_read_is_named() {
    let sandbox = Sandbox::new();
    sandbox.run("verify absent.jsonl").refuses("absent.jsonl");
    sandbox.write("cut.gz", &gzip(plain(20).concat().as_bytes())[..900]);
    sandbox.run("verify cut.gz").refuses("cut.gz: the gzip data is damaged or cut short");
}

#[test]
fn text_from_a_file_cannot_steer_the_terminal() {
    let text = "a\u{1b}[2J\r\n\u{9b}\u{202e}z";
    let patch =
        json!({"org": text, "model": text, "session": text, "tags": {"t": text}, "unpriced": text});
    let sandbox = Sandbox::with(&chain([unpriced(patch)]));
    for command in [
        "verify",
        "usage --by tag:t",
        "sessions -f",
        &format!("why {} -f", id(0)),
        "reconcile --invoice 1",
        "reconcile --invoice 1 --org x",
    ] {
        let ran = sandbox.run(&format!("{command} chain.jsonl --color never"));
        let all = ran.stdout + &ran.stderr;
        assert!(all.contains(r"a\u{1b}[2J\r\n\u{9b}\u{202e}z"), "{all}");
        assert!(!all.contains(['\u{1b}', '\r', '\u{9b}', '\u{202e}']), "{all}");
    }
}

#[test]
fn a_closed_pipe_changes_no_exit_status() {
    for (lines, exit) in [(plain(1), 0), (calls(1, json!({"charged": "9"})), 1)] {
        let (sandbox, (_, closed)) = (Sandbox::with(&lines), std::io::pipe().unwrap());
        let ran = Ran::from(
            sandbox.prism("verify chain.jsonl --keys keys.pub").stdout(closed).output().unwrap(),
        );
        assert_eq!((ran.exit, &*ran.stderr), (exit, ""));
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_report_that_cannot_be_written_is_an_error() {
    let full = std::fs::File::options().write(true).open("/dev/full").unwrap();
    let ran = Ran::from(
        Sandbox::with(&plain(1)).prism("usage chain.jsonl --json").stdout(full).output().unwrap(),
    );
    ran.refuses("could not write the report");
}
