//! Pins and completeness.

use serde_json::json;

use crate::forge::*;
use crate::sandbox::Sandbox;

#[test]
fn a_failed_head_says_whether_the_chain_grew_or_was_cut() {
    let lines = plain(6);
    let sandbox = Sandbox::with(&lines[..4]);
    let with_head =
        |seq: usize| sandbox.json(&format!("verify chain.jsonl --head {}", hash(&lines[seq])));
    with_head(1).says(1, "2 receipts are in main after the head").says(1, "extends");
    with_head(5).says(1, "cut off the end").says(1, "missing");
    with_head(3)
        .gives(0, json!({"signatures": "unchecked", "chains": [{"completeness": "pinned"}]}));
}

#[test]
fn contains_proves_no_end_so_without_keys_it_is_inconclusive() {
    let lines = plain(3);
    let ran =
        Sandbox::with(&lines).json(&format!("verify chain.jsonl --contains {}", head(&lines)));
    ran.gives(3, json!({"findings": [], "chains": [{"completeness": "extends", "pinned_seq": 2}]}));
}

#[test]
fn a_segment_needs_the_pin_that_it_follows() {
    let lines = plain(6);
    let sandbox = Sandbox::with(&lines[3..]);
    let with = |flag, seq: usize| {
        sandbox.json(&format!("verify chain.jsonl {flag} {}", hash(&lines[seq]))).findings()
    };
    assert_eq!(with("--after", 2), [""; 0]);
    assert_eq!(with("--after", 1), ["not-from-genesis@1", "pin-missing"]);
    assert_eq!(with("--after", 4), ["not-from-genesis@1"]);
    assert_eq!(with("--contains", 2), ["not-from-genesis@1"]);
}

#[test]
fn only_a_line_that_can_be_trusted_satisfies_a_pin() {
    let mut lines = calls(1, json!({"charged": "9"}));
    let command = format!("verify chain.jsonl --head {}", head(&lines));
    assert_eq!(Sandbox::with(&lines).json(&command).findings(), ["arithmetic@1"]);
    lines[0] = lines[0].replace(r#""9""#, r#""3.5""#);
    assert_eq!(
        Sandbox::with(&lines).json(&command).findings(),
        ["hash-mismatch@1", "head-mismatch"]
    );
}

#[test]
fn a_file_of_heads_may_have_labels_and_comments_but_no_cut_hash() {
    let (a, b) = (plain(2), calls(2, json!({"chain": "b"})));
    let sandbox = Sandbox::with(&[a.clone(), b.clone()].concat());
    let heads =
        format!("# September\r\n\r\nmain\t{}\r\n{} # b", head(&a), head(&b)[7..].to_uppercase());
    sandbox.write("heads", crate::resaved::utf16(&heads));
    sandbox.json("verify chain.jsonl --heads heads").gives(0, json!({"ok": true}));
    sandbox.run("verify chain.jsonl --head heads").refuses("--heads");
    sandbox.write("heads", &head(&a)[..50]);
    sandbox.run("verify chain.jsonl --heads heads").refuses("heads:1: expected one whole hash");
    sandbox.write("heads", "\n");
    sandbox.run("verify chain.jsonl --heads heads").refuses("holds no head");
}

#[test]
fn every_command_that_reads_receipts_fails_on_a_pin() {
    let sandbox = Sandbox::with(&plain(2));
    for command in ["usage", "sessions -f", &format!("why {} -f", id(0)), "reconcile --invoice 7"] {
        let ran = sandbox.json(&format!("{command} chain.jsonl --head {}", digest(b"")));
        assert_eq!(ran.gives(1, json!({"verdict": null})).findings(), ["head-mismatch"]);
    }
}
