//! Receipts on their own.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use crate::forge::*;
use crate::sandbox::Sandbox;

fn headers() -> Vec<String> {
    plain(3).iter().map(|line| BASE64_STANDARD.encode(line.trim_end())).collect()
}

#[test]
fn base64_is_read_however_it_was_copied() {
    let [_, one, two] = &headers()[..] else { unreachable!() };
    let wrapped = |text: &str| {
        text.as_bytes()
            .chunks(76)
            .map(|it| String::from_utf8_lossy(it) + "\r\n")
            .collect::<String>()
    };
    for (text, receipts) in [
        (one.clone(), 1),
        (format!("\n\"{}\"\n", one.trim_end_matches('=')), 1),
        (format!("X-Prism-Receipt: {one}\r\n"), 1),
        (format!("x-prism-receipt: {one}, {two}"), 2),
        (format!("{one}\n{two}\n{one}\n"), 2),
        (wrapped(one) + &wrapped(two), 2),
        (format!("HTTP/1.1 200 OK\r\ndate: now\r\nx-prism-receipt: {one}\r\n\r\n{{\"id\": 1}}"), 1),
    ] {
        let expected = json!({"receipts": receipts, "chains": [], "signatures": "verified"});
        Sandbox::new().pipe("verify - --keys keys.pub --json", text).gives(0, expected);
    }
}

#[test]
fn json_needs_the_flag_and_may_be_pretty() {
    let (sandbox, lines) = (Sandbox::new(), plain(3));
    assert_eq!(sandbox.pipe("verify - --json", &lines[1]).findings(), ["not-from-genesis@1"]);
    let pretty = format!("{:#}\n{}", serde_json::from_str::<Value>(&lines[2]).unwrap(), lines[1]);
    let ran = sandbox.pipe("verify --receipt --keys keys.pub --json", pretty);
    ran.gives(0, json!({"lone": [{"id": id(1), "charged": "3.5"}, {"id": id(2)}]}));
}

#[test]
fn a_lone_receipt_that_is_altered_or_cut_fails() {
    let altered = BASE64_STANDARD.encode(plain(1)[0].replace("3.5", "9.5"));
    assert_eq!(Sandbox::new().pipe("verify - --json", altered).findings(), ["hash-mismatch@1"]);
    assert_eq!(
        Sandbox::new().pipe("verify - --json", &headers()[0][..501]).findings(),
        ["malformed@1"]
    );
    assert_eq!(
        Sandbox::new().pipe("verify - --json", "HTTP/1.1 200 OK\r\n\r\n").findings(),
        ["empty"]
    );
}

#[test]
fn a_lone_receipt_proves_nothing_without_keys_or_about_a_chain() {
    let sandbox = Sandbox::with(&headers()[..1]);
    sandbox.json("verify chain.jsonl").gives(3, json!({"ok": false, "findings": []}));
    sandbox
        .run(&format!("verify chain.jsonl --head {}", hash(&plain(1)[0])))
        .refuses("no pin applies");
    sandbox.run("usage chain.jsonl").refuses("lone receipts");
}

#[test]
fn a_lone_receipt_in_front_of_a_chain_does_not_turn_off_its_checks() {
    let (lines, header) = (plain(3), headers().remove(0));
    let sandbox = Sandbox::with(&[lines[0].clone(), lines[2].clone()]);
    sandbox.write("lone", &header);
    sandbox.run("verify lone chain.jsonl --keys keys.pub").refuses("apart");
    for start in [format!("{header}\n"), format!("HTTP/1.1 200 OK\nx-prism-receipt: {header}\n\n")]
    {
        sandbox
            .pipe("verify - --keys keys.pub", start + &sandbox.read("chain.jsonl"))
            .refuses("apart");
    }
}

#[test]
fn json_that_never_ends_is_one_finding() {
    let ran = Sandbox::new().pipe("verify --receipt --json", "{\"a\":\n".repeat(50_000));
    assert_eq!(ran.findings(), ["malformed@1"]);
}
