"""Write DIR/chain.jsonl and DIR/key.pub. Usage: obsigna_sign.py DIR RECEIPTS LINE_BYTES"""

import json
import sys
from pathlib import Path

from obsigna.receipt.create import ActionInput, CreateReceiptInput, create_receipt
from obsigna.receipt.hash import hash_receipt
from obsigna.receipt.signing import generate_key_pair, sign_receipt
from obsigna.receipt.types import Chain, Issuer, Outcome, Principal


def signed(key: str, sequence: int, previous: str | None, padding: int) -> tuple[str, str]:
    """Return a receipt's line and its hash."""
    unsigned = create_receipt(
        CreateReceiptInput(
            issuer=Issuer(id="did:agent:bench"),
            principal=Principal(id="did:user:bench" + "x" * padding),
            action=ActionInput(type="filesystem.file.read", risk_level="low"),
            outcome=Outcome(status="success"),
            chain=Chain(sequence=sequence, previous_receipt_hash=previous, chain_id="bench"),
        )
    )
    receipt = sign_receipt(unsigned, key, "did:agent:bench#key-1")
    wire = receipt.model_dump(by_alias=True, exclude_none=True)
    # Required even where it is null.
    wire["credentialSubject"]["chain"]["previous_receipt_hash"] = previous
    return json.dumps(wire, separators=(",", ":")) + "\n", hash_receipt(receipt)


def main(folder: Path, receipts: int, line_bytes: int) -> None:
    keys = generate_key_pair()
    padding = line_bytes - len(signed(keys.private_key, receipts, "sha256:" + "0" * 64, 0)[0])
    previous = None
    with (folder / "chain.jsonl").open("w") as chain:
        for sequence in range(1, receipts + 1):
            line, previous = signed(keys.private_key, sequence, previous, padding)
            chain.write(line)
    (folder / "key.pub").write_text(keys.public_key)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))
