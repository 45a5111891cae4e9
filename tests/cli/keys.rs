//! `keygen`, `pubkey` and `demo`.

use serde_json::json;

use crate::sandbox::{Sandbox, repository};

#[test]
fn a_key_is_made_on_first_use_and_never_overwritten() {
    let sandbox = Sandbox::new();
    let first = sandbox.run("pubkey").says(0, "ssh-ed25519 AAAA").stdout.clone();
    sandbox.run("keygen").refuses("never overwritten");
    assert_eq!(sandbox.run("pubkey --key home/keys/signing").stdout, first);
    assert!(sandbox.read("home/keys/signing.pub").starts_with(first.trim()));
    sandbox.run("verify --keys home/keys/signing").refuses("this is a private key");
}

#[test]
#[cfg(unix)]
fn a_private_key_is_its_owners_alone() {
    use std::os::unix::fs::PermissionsExt;
    let sandbox = Sandbox::new();
    sandbox.run("keygen --out k").says(0, "SHA256:");
    assert_eq!(sandbox.path("k").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    std::fs::set_permissions(sandbox.path("k"), PermissionsExt::from_mode(0o644)).unwrap();
    sandbox.run("pubkey --key k").refuses("chmod 600");
}

#[test]
fn the_demo_is_the_sample_byte_for_byte() {
    let sandbox = Sandbox::new();
    sandbox.json("demo").gives(0, json!({"receipts": 287}));
    for name in ["receipts.jsonl", "keys.pub", "head.txt", "bill.csv"] {
        let sample =
            std::fs::read_to_string(repository().join("fixtures/sample").join(name)).unwrap();
        assert!(sandbox.read(&format!("prism-demo/{name}")) == sample, "{name} differs");
    }
}

#[test]
fn the_demo_replaces_only_an_earlier_demo() {
    let sandbox = Sandbox::new();
    sandbox.write("receipts.jsonl", "mine");
    sandbox.run("demo .").refuses("not part of an earlier demo");
    assert_eq!(sandbox.read("receipts.jsonl"), "mine");
    for length in [3, 1] {
        sandbox.run(&format!("demo d -n {length}")).says(0, "Wrote");
        sandbox.json("verify d --heads d/head.txt").gives(0, json!({"receipts": length}));
    }
}
