"""A second device, made of the real `age` and the manual's description of the format."""

import hashlib
import json
import shutil

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from conftest import apart, built


def lines(*parts):
    return "\n".join(parts).encode()


def fingerprint(device):
    keys = lines("prism-handoff-keys-v1", device["ed25519"], device["age"])
    return hashlib.sha256(keys).digest()[:16].hex("-", 2)


def test_age_opens_what_prism_seals_and_prism_what_age_seals(tmp_path):
    if not shutil.which("age"):
        pytest.fail("install age", pytrace=False)
    age, keygen = (apart(tmp_path, shutil.which(name)) for name in ("age", "age-keygen"))
    prism = apart(tmp_path, "/usr/bin/env", "OLLAMA_HOST=none.invalid", built("PRISM_LIVE_BIN"))
    (tmp_path / "sync").mkdir()
    theirs = json.loads(prism("handoff", "enable", "sync", "--json"))["fingerprint"]
    folder = tmp_path / "sync/prism-handoff"
    announced = json.loads((folder / f"{theirs}.device").read_text())
    assert fingerprint(announced) == theirs

    keygen("-o", "peer.key")
    key = Ed25519PrivateKey.generate()
    peer = {"v": 1, "name": "peer", "age": keygen("-y", "peer.key").strip()}
    peer["ed25519"] = key.public_key().public_bytes_raw().hex()
    ours = fingerprint(peer)
    peer["signature"] = key.sign(lines("prism-handoff-device-v1", ours, "peer")).hex()
    (folder / f"{ours}.device").write_text(json.dumps(peer))
    opening = ("--decrypt", "--identity", "peer.key", folder / f"{theirs}.age")
    assert "no identity matched" in age.run(*opening).stderr
    prism("handoff", "approve", ours)

    item = hashlib.sha256(b"last_summary\0From the peer").hexdigest()[:32]
    handoff = {"project": "atlas", "role": "", "last_summary": "From the peer", "open_todos": []}
    handoff |= {"key_context": "", "active_branch": ""}
    handoff["tags"] = {"live": {item: ["0" * 24]}, "buried": []}
    letter = {"v": 1, "from": ours, "to": [theirs], "sequence": 1, "revoked": []}
    text = json.dumps(letter | {"sealed_at": "2027-01-02T00:00:00.000Z", "handoffs": [handoff]})
    signature = key.sign(lines("prism-handoff-letter-v1", text)).hex()
    (tmp_path / "letter").write_text(f"{text}\n{signature}\n")
    age("--recipient", announced["age"], "--output", folder / f"{ours}.age", "letter")
    prism("handoff", "pull")
    prism("handoff", "push")

    text, signature = age(*opening).splitlines()
    sender = Ed25519PublicKey.from_public_bytes(bytes.fromhex(announced["ed25519"]))
    sender.verify(bytes.fromhex(signature), lines("prism-handoff-letter-v1", text))
    assert json.loads(text)["handoffs"] == [handoff]
    own = ("--decrypt", "--identity", "home/prism/handoff/age.key", opening[-1])
    assert age(*own) == age(*opening)

    prism("handoff", "revoke", ours)
    assert "no identity matched" in age.run(*opening).stderr
