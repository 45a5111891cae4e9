"""Prism's keys are ordinary OpenSSH keys, in both directions."""

import json

import pytest
from cryptography.hazmat.primitives import serialization


@pytest.fixture
def key(prism, tmp_path):
    path = tmp_path / "key"
    prism("keygen", "--out", path)
    return path


def without_comment(line):
    return line.split()[:2]


def test_openssh_derives_the_same_public_key(prism, ssh_keygen, key):
    derived = without_comment(ssh_keygen("-y", "-f", key))
    shown = json.loads(prism("pubkey", "--key", key, "--json"))
    assert derived[0] == "ssh-ed25519"
    assert without_comment(key.with_suffix(".pub").read_text()) == derived
    assert without_comment(shown["key"]) == derived


def test_the_fingerprint_is_the_one_openssh_prints(prism, ssh_keygen, key):
    shown = json.loads(prism("pubkey", "--key", key, "--json"))
    for path in (key, key.with_suffix(".pub")):
        assert ssh_keygen("-l", "-f", path).split()[1] == shown["fingerprint"]


def test_the_pem_form_is_the_same_key(prism, key):
    pem = prism("pubkey", "--key", key, "--pem")
    private = serialization.load_ssh_private_key(key.read_bytes(), password=None)
    assert serialization.load_pem_public_key(pem.encode()) == private.public_key()


def test_the_ledger_signs_with_a_key_made_by_openssh(
    prism, append, second_verifier, ssh_keygen, tmp_path
):
    home = tmp_path / "ledger"
    (home / "keys").mkdir(parents=True)
    ssh_keygen("-q", "-t", "ed25519", "-N", "", "-C", "issuer", "-f", home / "keys/signing")
    # Copied first, so a ledger that replaced the pair with its own can't pass.
    trusted = tmp_path / "trusted.pub"
    trusted.write_bytes((home / "keys/signing.pub").read_bytes())

    head = append(home, "org_test", 1, 5).split()[-1]

    (chain,) = home.glob("receipts/*.jsonl")
    report = json.loads(prism("verify", chain, "--keys", trusted, "--head", head, "--json"))
    assert (report["receipts"], report["signatures"]) == (5, "verified")
    assert second_verifier(chain, trusted, head).startswith("receipts 5\n")
