//! Each finding of the format, in one file.

use serde_json::{Value, json};

use crate::forge::*;
use crate::sandbox::Sandbox;

fn findings(lines: &[String]) -> Vec<String> {
    Sandbox::with(lines).json("verify chain.jsonl --keys keys.pub").findings()
}

/// The findings of a chain whose second receipt is `body`.
fn with_second(body: &Value) -> Vec<String> {
    findings(&chain([call(json!({})), body.clone(), call(json!({}))]))
}

#[track_caller]
fn all_are(expected: &[&str], bodies: impl IntoIterator<Item = Value>) {
    bodies.into_iter().for_each(|body| assert_eq!(with_second(&body), expected, "{body}"));
}

#[test]
fn a_required_member_may_not_be_left_out() {
    let common = ["v", "kind", "id", "chain", "seq", "prev", "key", "t0", "t1", "org", "source"];
    let of_a_call = ["model", "delivery", "attempts", "provider", "price", "margin", "charged"];
    let without = |name: &&str| {
        let mut body = call(json!({}));
        body[name] = Value::Null;
        body
    };
    all_are(&["malformed@2"], common.iter().chain(&of_a_call).map(without));
}

#[test]
fn an_ill_formed_member_is_malformed() {
    let patches = [
        json!({"v": "1"}),
        json!({"id": id(1).to_lowercase()}),
        json!({"chain": "a b"}),
        json!({"chain": "a".repeat(129)}),
        json!({"seq": 0}),
        json!({"key": "SHA256:short"}),
        json!({"t1": "2026-09-10T11:59:59.999Z"}),
        json!({"t0": "2026-09-10T12:00:00Z"}),
        json!({"tags": {"team": 7}}),
        json!({"digests": {"prompt": "abc"}}),
        json!({"synthetic": "yes"}),
        json!({"delivery": "lost"}),
        json!({"delivery": "partial"}),
        json!({"attempts": [{"endpoint": "e", "outcome": "fine", "ms": 1}]}),
        json!({"attempts": ["e"]}),
        json!({"usage": {"input": "1"}}),
        json!({"margin": "-0.5"}),
        json!({"charged": 3}),
        json!({"price": {"currency": "usd"}}),
        json!({"price": {"card": null}}),
        json!({"unpriced": "too"}),
        json!({"delivery": "refused", "reason": "r"}),
        json!({"extra": 1.5}),
        json!({"extra": [null]}),
        json!({"extra": 9_007_199_254_740_992_u64}),
        json!({"extra": {"é": 1}}),
        json!({"extra": [[[[[[[[1]]]]]]]]}),
        json!({"extra": "x".repeat(64 << 10)}),
    ];
    all_are(&["malformed@2"], patches.map(call));
    all_are(
        &["malformed@2"],
        [
            unpriced(json!({"unpriced": null})),
            unpriced(json!({"margin": "0"})),
            adjustment(json!({})),
            adjustment(json!({"credit": "1", "debit": "1"})),
            adjustment(json!({"credit": "1", "of": "rcp"})),
        ],
    );
}

#[test]
fn what_the_format_allows_is_no_finding() {
    all_are(
        &[],
        [
            call(json!({"extra": [[[[[[[1]]]]]]], "more": "x".repeat(60 << 10)})),
            call(json!({"margin": "0.50", "synthetic": false, "usage": {"web_search": 0}})),
            call(json!({"price": {"card": null, "rates": null}, "usage": null})),
            call(json!({"price": {"stale": true}, "margin": "0", "charged": "3"})),
            call(json!({"attempts": absorbed(), "t0": "2020-01-01T00:00:00.000Z"})),
            refused(json!({"attempts": absorbed()})),
            adjustment(json!({"debit": "1", "of": digest(b"")})),
            json!({"kind": "verdict", "margin": true}),
        ],
    );
}

#[test]
fn a_wrong_sum_is_arithmetic_and_the_line_still_links() {
    let mut attempts = absorbed();
    attempts[0]["price"]["cost"] = "0.26".into();
    let patches = [
        json!({"charged": "3.500000000001"}),
        json!({"price": {"cost": "3.1"}, "charged": "3.6"}),
        json!({"usage": {"web_search": 1}}),
        json!({"price": {"stale": true}}),
        json!({"attempts": attempts}),
        json!({"usage": {"input": 9_007_199_254_740_991_u64}, "price": {"rates": {"input": "999999999999"}}}),
    ];
    all_are(&["arithmetic@2"], patches.map(call));
}

#[test]
fn money_that_this_reader_cannot_add_up_is_unsupported() {
    let foreign =
        ["price", "charged", "credit", "debit"].map(|name| json!({"kind": "fee", name: "1"}));
    all_are(&["unsupported@2"], foreign.into_iter().chain([json!({"v": 2, "kind": "call"})]));
    all_are(&["unsupported@2"], [json!({"v": 2, "id": "new"})]);
}

#[test]
fn a_line_gets_only_its_first_fault() {
    let stranger = public_key(2);
    all_are(
        &["unknown-key@2"],
        [call(json!({"key": stranger.fingerprint(), "charged": "9", "id": id(0)}))],
    );
    all_are(&["unsupported@2"], [call(json!({"v": 2, "key": stranger.fingerprint()}))]);
    let mut lines = chain([call(json!({})), call(json!({"charged": "9"}))]);
    lines[1] = line(serde_json::from_str::<Value>(&lines[1]).unwrap()["body"].take(), 2);
    assert_eq!(findings(&lines), ["bad-signature@2"]);
}

#[test]
fn links_are_held_to_position_id_hash_and_org() {
    all_are(&["broken-link@2"], [call(json!({"prev": digest(b"other")}))]);
    all_are(&["broken-link@2", "broken-link@3"], [call(json!({"org": "other"}))]);
    all_are(&["out-of-order@2"], [call(json!({"id": id(0)}))]);
    let (lines, other) = (plain(5), chain([call(json!({})), refused(json!({}))]));
    assert_eq!(findings(&[&lines[..2], &other[1..]].concat()), ["fork@3"]);
    assert_eq!(findings(&[&lines[..], &lines[1..]].concat()), ["out-of-order@6"]);
}

#[test]
fn each_gap_says_how_many_are_missing() {
    let lines = plain(9);
    let ran = Sandbox::with(&[&lines[..1], &lines[4..6], &lines[7..]].concat())
        .json("verify chain.jsonl");
    assert_eq!(ran.findings(), ["gap@2", "gap@4"]);
    ran.says(1, "3 receipts are missing").says(1, "1 receipt is missing");
}

#[test]
fn one_damaged_line_is_one_finding_wherever_it_is() {
    for at in 0..3 {
        let mut lines = plain(3);
        lines[at] = lines[at].replace("router", "rooter");
        assert_eq!(findings(&lines), [format!("hash-mismatch@{}", at + 1)]);
        lines[at] = "junk\n".into();
        assert_eq!(findings(&lines), [format!("malformed@{}", at + 1)]);
    }
}

#[test]
fn a_signature_has_one_spelling_and_may_not_be_stripped() {
    let lines = plain(1);
    let (start, _) = lines[0].split_once(r#","sig""#).unwrap();
    let spare_bits = format!("{}B==\"}}\n", &lines[0][..lines[0].len() - 6]);
    for line in [format!("{start}}}\n"), lines[0].replace("==", ""), spare_bits] {
        assert_eq!(findings(&[line]), ["malformed@1"]);
    }
}

#[test]
fn the_list_is_capped_and_still_shows_a_failed_pin() {
    let sandbox = Sandbox::with(&calls(30, json!({"charged": "9"})));
    let ran = sandbox.json(&format!("verify chain.jsonl --max-findings 2 --head {}", digest(b"")));
    assert_eq!(ran.findings(), ["arithmetic@1", "arithmetic@2", "head-mismatch"]);
    ran.gives(1, json!({"finding_counts": {"arithmetic": 30, "head-mismatch": 1}}));
    sandbox.run("verify chain.jsonl").says(1, "and 20 more");
}
