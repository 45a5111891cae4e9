"""Run obsigna's `verify_chain` on a file. Usage: obsigna_check.py CHAIN KEY"""

import sys
from pathlib import Path

from obsigna.receipt.chain import verify_chain
from obsigna.receipt.types import AgentReceipt


def main(chain: Path, key: Path) -> None:
    with chain.open("rb") as lines:
        receipts = [AgentReceipt.model_validate_json(line) for line in lines]
    result = verify_chain(receipts, key.read_text())
    if not result.valid:
        sys.exit(f"broken at {result.broken_at}: {result.error}")
    print("valid", result.length)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
