"""Receipts that the ledger acknowledges each second. The disk's sync time sets the pace."""

import json
import shutil
from collections.abc import Iterator

from measure import Command, measure, once
from table import Row
from workload import Bench


def rows(bench: Bench) -> Iterator[Row]:
    yield Row("Append, 1 thread", rate(bench, threads=1, count=2000))
    yield Row("Append, 64 threads", rate(bench, threads=64, count=300))


def rate(bench: Bench, threads: int, count: int) -> str:
    # Not a temporary folder, which may be in memory, where a sync costs nothing.
    home = bench.work / "ledger"
    total = threads * count

    def succeeded(output: str) -> bool:
        keys = home / "keys/signing.pub"
        verify = Command(
            [bench.prism, "verify", home / "receipts", "--keys", keys, "--json"],
            lambda report: json.loads(report)["receipts"] == total,
        )
        once(verify)
        return len(set(output.split())) == total

    (sample,) = measure(
        Command(
            [bench.example("append"), home, "org_bench", str(threads), str(count)],
            succeeded,
            prepare=lambda: shutil.rmtree(home, ignore_errors=True),
        )
    )
    return f"{total / sample.wall_s:,.0f} acknowledged receipts/s"
