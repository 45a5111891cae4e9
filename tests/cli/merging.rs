//! Several files, folders and chains.

use serde_json::json;

use crate::forge::*;
use crate::sandbox::{Ran, Sandbox};

fn run(command: &str, files: &[&[String]]) -> Ran {
    let sandbox = Sandbox::new();
    files
        .iter()
        .enumerate()
        .for_each(|(at, lines)| sandbox.write(&format!("all/{at}.jsonl"), lines.concat()));
    sandbox.json(&format!("{command} all --keys keys.pub"))
}

#[test]
fn pieces_in_any_order_and_overlapping_are_one_chain() {
    let lines = plain(300);
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..12 {
        let cuts = [0, random.usize(1..100), random.usize(100..200), random.usize(200..299), 300];
        let widen = |cut: &[usize]| &lines[cut[0].saturating_sub(random.usize(..2) * 150)..cut[1]];
        let mut files: Vec<_> = cuts.windows(2).map(widen).collect();
        files.push(&lines[random.usize(..150)..random.usize(150..300)]);
        random.shuffle(&mut files);
        let expected = json!({"findings": [], "receipts": 300, "totals": {"money": {"USD": {"charged": "1050"}}}});
        run(&format!("usage --head {}", head(&lines)), &files).gives(0, expected);
    }
}

#[test]
fn a_gap_in_one_file_is_filled_by_another() {
    let lines = plain(6);
    let holed = [&lines[..2], &lines[4..]].concat();
    assert_eq!(run("verify", &[&holed, &lines[2..4]]).findings(), [""; 0]);
    assert_eq!(run("verify", &[&lines[2..3], &holed]).findings(), ["gap@3"]);
    assert_eq!(run("verify", &[&holed, &holed]).findings(), ["gap@3"]);
}

#[test]
fn copies_that_differ_are_a_fork_from_the_first_difference() {
    let ours = plain(200);
    let theirs =
        chain((0..72).map(|seq| call(if seq == 70 { json!({"model": "n"}) } else { json!({}) })));
    assert_eq!(run("verify", &[&ours, &theirs]).findings(), ["fork@71", "fork@72"]);
    assert_eq!(run("verify", &[&theirs, &ours]).findings(), ["fork@71", "fork@72"]);
    assert_eq!(run("verify", &[&ours[72..], &theirs]).findings(), ["broken-link@1"]);
}

#[test]
fn a_damaged_line_at_a_joint_is_one_finding() {
    let mut lines = plain(4);
    lines[1] = "junk\n".into();
    assert_eq!(run("verify", &[&lines[2..], &lines[..2]]).findings(), ["malformed@2"]);
    assert_eq!(run("verify", &[&lines[1..], &lines[..1]]).findings(), ["malformed@1"]);
}

#[test]
fn a_bad_signature_in_an_overlapping_copy_is_still_found() {
    let lines = plain(3);
    let mut copy = lines.clone();
    copy[1] = line(serde_json::from_str::<serde_json::Value>(&lines[1]).unwrap()["body"].take(), 2);
    assert_eq!(run("verify", &[&lines, &copy]).findings(), ["bad-signature@2"]);
}

#[test]
fn chains_may_share_a_file_and_each_needs_its_own_pin() {
    let (a, b) = (plain(3), calls(3, json!({"chain": "b", "org": "other"})));
    let mixed: Vec<_> = a.iter().zip(&b).flat_map(|(a, b)| [a.clone(), b.clone()]).collect();
    let chains = json!([{"chain": "b", "completeness": "unproved"}, {"chain": "main", "completeness": "pinned"}]);
    let command = format!("verify --head {}", head(&a));
    run(&command, &[&mixed]).gives(0, json!({"receipts": 6, "chains": chains}));
    run(&command, &[&b[1..], &mixed]).gives(0, json!({"receipts": 6, "chains": chains}));
    Sandbox::with(&mixed).json(&format!("{command} chain.jsonl")).gives(3, json!({"ok": false}));
}

#[test]
fn a_folder_stands_for_its_chain_files_alone() {
    let (sandbox, lines) = (Sandbox::new(), plain(4));
    sandbox.write("all/2026/a.JSONL", lines[..2].concat());
    sandbox.write("all/b.jsonl.zst", zstd::encode_all(lines[2..].concat().as_bytes(), 1).unwrap());
    ["all/notes.txt", "all/._b.jsonl"].iter().for_each(|name| sandbox.write(name, "junk"));
    sandbox.pipe("verify all - --keys keys.pub --json", &lines[1]).gives(0, json!({"receipts": 4}));
}

#[test]
fn totals_count_each_position_once_whatever_the_order_of_copies() {
    let lines = plain(3);
    let forged =
        [line(serde_json::from_str::<serde_json::Value>(&lines[0]).unwrap()["body"].take(), 2)];
    let twice = [lines.clone(), lines.clone()].concat();
    for files in [&[&forged[..], &lines][..], &[&lines, &forged], &[&twice]] {
        run("usage", files).gives(1, json!({"receipts": 3, "totals": {"calls": 3}}));
    }
}
