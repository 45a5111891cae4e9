//! Seeded properties of the verifier, run in process for speed.

use prism_chain::{Input, Options, Pins, Proof, Status, verify};
use prism_receipt::{Code, Keyring};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use crate::forge::*;
use crate::sandbox::Sandbox;

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

fn sample() -> Vec<String> {
    let accented = call(json!({"tags": {"project": "Büro\u{1f}"}, "attempts": absorbed()}));
    chain([accented, refused(json!({})), adjustment(json!({"credit": "1"})), unpriced(json!({}))])
}

/// Absent when the input is refused outright.
fn prove(bytes: &[u8], head: &str) -> Option<Proof> {
    let keys = Keyring::new([public_key(1)]);
    let pins = Pins { heads: vec![head.parse().unwrap()], ..Pins::default() };
    let options = Options { keys: Some(&keys), pins, ..Options::default() };
    Some(verify(vec![Input::from_reader("chain", bytes)], options, || ()).ok()?.into_parts().0)
}

fn values(bytes: &[u8]) -> Option<Vec<Value>> {
    serde_json::Deserializer::from_slice(bytes).into_iter().collect::<Result<_, _>>().ok()
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn an_edit_passes_only_if_it_changes_no_value(edit in 0..4, at: prop::sample::Index, to: prop::sample::Index, byte: u8) {
        static SAMPLE: std::sync::LazyLock<Vec<String>> = std::sync::LazyLock::new(sample);
        let whole = SAMPLE.concat().into_bytes();
        let (mut bytes, at, to) = (whole.clone(), at.index(whole.len()), to.index(whole.len()));
        match edit {
            0 => bytes[at] = byte,
            1 => _ = bytes.remove(at),
            2 => bytes.insert(at, byte),
            _ => bytes.swap(at, to),
        }
        if prove(&bytes, &head(&SAMPLE)).is_some_and(|proof| proof.status != Status::Failed) {
            prop_assert_eq!(values(&bytes), values(&whole));
        }
    }
}

#[test]
fn a_cut_at_any_byte_is_a_torn_tail_or_a_missing_head() {
    let lines = sample();
    let (whole, head) = (lines[..2].concat().into_bytes(), hash(&lines[1]));
    for length in 1..whole.len() - 1 {
        let proof = prove(&whole[..length], &head).unwrap();
        let at_a_line_end = whole[length - 1..=length].contains(&b'\n');
        let expected = [Code::TornTail, Code::HeadMismatch];
        assert_eq!(
            Vec::from_iter(proof.finding_counts.into_keys()),
            expected[usize::from(at_a_line_end)..]
        );
    }
}

#[test]
fn no_line_can_be_removed_repeated_or_swapped() {
    let lines = sample();
    let status =
        |edited: Vec<String>| prove(edited.concat().as_bytes(), &head(&lines)).unwrap().status;
    assert_eq!(status(lines.clone()), Status::Verified);
    for (at, to) in (0..lines.len()).flat_map(|at| (0..lines.len()).map(move |to| (at, to))) {
        let mut edited = [lines.clone(), lines.clone(), lines.clone()];
        edited[0].remove(at);
        edited[1].insert(to, lines[at].clone());
        edited[2].swap(at, to);
        assert_eq!(edited.map(|it| status(it) == Status::Failed), [true, true, at != to]);
    }
}

#[test]
fn the_thread_count_never_changes_the_output() {
    let sandbox = Sandbox::new();
    sandbox.run("demo d --receipts 2500").says(0, "2,500");
    let mut lines: Vec<_> =
        sandbox.read("d/receipts.jsonl").split_inclusive('\n').map(String::from).collect();
    sandbox.write("parts/b.jsonl", lines[..1400].concat());
    sandbox.write("parts/a.jsonl", lines[900..].concat());
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..20 {
        let at = random.usize(..lines.len() - 2);
        lines[at] = lines[at].replace("router", "rooter");
        lines.swap(at + 1, random.usize(..2400));
        lines.remove(random.usize(..2400));
    }
    sandbox.write("damaged.jsonl", lines.concat());
    for command in
        ["usage damaged.jsonl --by session,day", "reconcile parts --synthetic --invoice 1"]
    {
        let with =
            |threads| sandbox.json(&format!("{command} --keys d/keys.pub --threads {threads}"));
        let alone = with(1);
        assert_eq!(alone.exit, 1);
        [2, 7].into_iter().for_each(|threads| assert_eq!(with(threads).stdout, alone.stdout));
    }
}

#[test]
fn a_forged_signature_is_found_among_many_keys_with_tables() {
    let signed = |seed: u8| {
        let mut lines =
            calls(520, json!({"chain": format!("c{seed}"), "key": public_key(seed).fingerprint()}));
        for (at, text) in lines.iter_mut().enumerate() {
            let body = serde_json::from_str::<Value>(text).unwrap()["body"].take();
            *text = line(body, if at == 515 { seed + 1 } else { seed });
        }
        lines
    };
    let sandbox = Sandbox::with(&(1..=10).flat_map(signed).collect::<Vec<_>>());
    sandbox.write("keys.pub", (1..=11).map(|seed| public_key(seed).to_pem()).collect::<String>());
    let expected: Vec<_> =
        (0..10).map(|chain| format!("bad-signature@{}", chain * 520 + 516)).collect();
    assert_eq!(sandbox.json("verify chain.jsonl --keys keys.pub").findings(), expected);
}
