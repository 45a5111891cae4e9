"""Commands about one receipt, which must not slow down as the chain grows."""

import json
from collections.abc import Iterator
from pathlib import Path

from measure import Command, measure
from table import Row, under
from workload import Bench, Chain


def rows(bench: Bench) -> Iterator[Row]:
    chain = bench.chain(bench.receipts)
    yield lone_receipt(bench, chain)
    yield why(bench, chain)
    if bench.large:
        yield why(bench, bench.chain(10 * bench.receipts))


def lone_receipt(bench: Bench, chain: Chain) -> Row:
    def succeeded(output: str) -> bool:
        report = json.loads(output)
        return (report["ok"], report["receipts"], report["signatures"]) == (True, 1, "verified")

    file = bench.work / "receipt.json"
    file.write_bytes(chain.inner_line())
    (sample,) = measure(
        Command(
            [bench.prism, "verify", "--receipt", file, "--keys", chain.keys, "--json"], succeeded
        )
    )
    return under("`verify --receipt`, wall", sample.wall_s * 1000, 10, "ms")


def why(bench: Bench, chain: Chain) -> Row:
    receipt_id: str = json.loads(chain.inner_line())["body"]["id"]
    source: list[str | Path] = ["-f", chain.file, "--keys", chain.keys]
    (sample,) = measure(
        Command([bench.prism, "why", receipt_id, *source], lambda output: receipt_id in output)
    )
    return under(f"`why` in {chain.receipts:,} receipts, wall", sample.wall_s * 1000, 50, "ms")
