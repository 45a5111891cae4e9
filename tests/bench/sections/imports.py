"""`import` and `usage` beside ccusage, on the same generated Claude Code logs.

Both run in a network namespace that has only loopback, and find the logs by CLAUDE_CONFIG_DIR.
"""

import json
import os
import shutil
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import agent_logs
from measure import BenchError, Command, measure, once
from table import Row, at_least, at_most, timing
from workload import Bench

# The default of a million receipts gives 300 MB.
LOG_BYTES_PER_RECEIPT = 300
CCUSAGE_TOTALS = {
    "input": "inputTokens",
    "cache_read": "cacheReadTokens",
    "cache_write": "cacheCreationTokens",
    "output": "outputTokens",
}


def ccusage() -> Path:
    path = Path(os.environ.get("PRISM_CCUSAGE", ""))
    if not path.is_file():
        raise BenchError(
            "ccusage is not installed\n"
            " hint: set PRISM_CCUSAGE to its native binary, or pass --no-peers"
        )
    return path.resolve()


def rows(bench: Bench) -> Iterator[Row]:
    for times in (1, 10) if bench.large else (1,):
        yield from compare(bench, bench.receipts * LOG_BYTES_PER_RECEIPT * times)


def compare(bench: Bench, size_bytes: int) -> Iterator[Row]:
    folder = make_logs(bench, size_bytes)
    truth = json.loads((folder / "totals.json").read_text())
    calls = truth.pop("calls")
    # Not a temporary folder, which may be in memory, where a sync costs nothing.
    home = bench.work / "imported"
    env = {"CLAUDE_CONFIG_DIR": str(folder), "PRISM_HOME": str(home)}

    def imports(count: int) -> Command:
        return Command(
            [bench.prism, "import", "--json"],
            lambda output: json.loads(output)["imported"] == count,
            offline=True,
            env=env,
        )

    def is_right(output: str) -> bool:
        report = json.loads(output)
        totals = (report["totals"]["calls"], report["totals"]["usage"])
        return bool(report["signatures"] == "verified" and totals == (calls, truth))

    peer = Command(
        [ccusage(), "claude", "daily", "--offline", "--json"],
        lambda output: bool(json.loads(output)["daily"]),
        offline=True,
        env=env,
    )
    name = once(replace(peer, args=[ccusage(), "--version"], succeeded=bool)).outputs[0].strip()
    first, again, usage, theirs = measure(
        replace(imports(calls), prepare=lambda: shutil.rmtree(home, ignore_errors=True)),
        imports(0),
        Command([bench.prism, "usage", "--by", "day", "--json"], is_right, offline=True, env=env),
        peer,
    )

    yield timing(f"First `import`, {size_bytes / 1e6:,.0f} MB of logs, {calls:,} calls", first)
    yield timing("`import` with nothing new", again)
    yield timing("`usage --by day`, signatures verified", usage)
    yield timing(f"{name}, `claude daily --offline`", theirs)
    yield at_most("First `import` over ccusage, wall", first.wall_s / theirs.wall_s, 1)
    later_s = again.wall_s + usage.wall_s
    yield at_least("ccusage over a later `import` and `usage`, wall", theirs.wall_s / later_s, 2)
    peak_mib = max(sample.peak_mib for sample in (first, again, usage))
    yield at_most("Prism's peak memory over ccusage's", peak_mib / theirs.peak_mib, 0.5)
    totals = json.loads(theirs.outputs[0])["totals"]
    differences = [
        f"{meter} {totals[member] - truth[meter]:+,}"
        for meter, member in CCUSAGE_TOTALS.items()
        if totals[member] != truth[meter]
    ]
    found = ", ".join(differences) or "the same"
    yield Row("ccusage's token totals beside Prism's", found, "the same", not differences)


def make_logs(bench: Bench, size_bytes: int) -> Path:
    folder = bench.work / f"claude-{size_bytes}"
    if not folder.exists():
        print(f"  making {size_bytes / 1e6:,.0f} MB of logs", file=sys.stderr)
        partial = folder.with_suffix(".partial")
        shutil.rmtree(partial, ignore_errors=True)
        totals = agent_logs.write(partial / "projects", size_bytes)
        (partial / "totals.json").write_text(json.dumps(totals))
        partial.rename(folder)
    return folder
