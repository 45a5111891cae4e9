"""Write DIR/chain.jsonl and DIR/key.pub. Usage: pipelock_sign.py DIR RECEIPTS LINE_BYTES

pipelock-verify has no signer, so this one signs what the package's own canonicaliser gives.
"""

import sys
from hashlib import sha256
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from pipelock_verify._canonical import canonicalize_action_record, canonicalize_receipt


def signed(key: Ed25519PrivateKey, seq: int, previous: str, padding: int) -> bytes:
    record = {
        "version": 1,
        "action_id": f"action-{seq:08}",
        "action_type": "spend",
        "timestamp": "2026-09-01T00:00:00Z",
        "principal": "org:bench",
        "actor": "agent:bench",
        "delegation_chain": ["grant-1"],
        "target": "https://example.com/" + "x" * padding,
        "side_effect_class": "external_write",
        "reversibility": "irreversible",
        "policy_hash": "sha256:" + "0" * 64,
        "verdict": "allow",
        "transport": "https",
        "method": "POST",
        "chain_prev_hash": previous,
        "chain_seq": seq,
    }
    signature = key.sign(sha256(canonicalize_action_record(record)).digest())
    receipt = {
        "version": 1,
        "action_record": record,
        "signature": f"ed25519:{signature.hex()}",
        "signer_key": key.public_key().public_bytes_raw().hex(),
    }
    return bytes(canonicalize_receipt(receipt))


def main(folder: Path, receipts: int, line_bytes: int) -> None:
    key = Ed25519PrivateKey.generate()
    padding = line_bytes - len(signed(key, receipts, "0" * 64, 0) + b"\n")
    previous = "genesis"
    with (folder / "chain.jsonl").open("wb") as chain:
        for seq in range(receipts):
            line = signed(key, seq, previous, padding)
            chain.write(line + b"\n")
            previous = sha256(line).hexdigest()
    (folder / "key.pub").write_text(key.public_key().public_bytes_raw().hex())


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))
