"""Memory, through `prism mcp`: the handshake, search in a large store, and what search finds.

The store has a tenth as many entries as `--receipts`. Retrieval needs PRISM_CORPUS, a folder with
LoCoMo's conversations under `memory/`. With embeddings it also needs PRISM_MINILM, a GGUF file of
all-MiniLM-L6-v2, and PRISM_FULL_BIN, a build that runs GGUF.
"""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from measure import rig
from table import Row, at_most, under
from workload import Bench


def measured(*words: object) -> Any:
    return rig("memory_rig", list(map(str, words)), ["ip"])


def given(name: str) -> Path | None:
    return Path(os.environ[name]).resolve() if os.environ.get(name) else None


def rows(bench: Bench) -> Iterator[Row]:
    live, entries = bench.router.live, bench.receipts // 10
    figures = measured("handshake", live)
    yield under("`prism mcp`, to its list of tools", figures["ms"], 30, "ms")
    yield under("`prism mcp`, peak memory by then", figures["peak_mib"], 30, "MiB")
    for how, figures in measured("speed", live, entries).items():
        name = f"Search of {entries:,} entries, {how}"
        yield under(f"{name}: p95", figures["p95"], 20, "ms")
        rest = "{median:.1f} ms, {first:.0f} ms, {peak_mib:.0f} MiB".format(**figures)
        yield Row(f"{name}: median, a process's first, peak memory", rest)
    yield from retrieval(live)


def retrieval(live: str) -> Iterator[Row]:
    corpus, model, full = map(given, ("PRISM_CORPUS", "PRISM_MINILM", "PRISM_FULL_BIN"))
    if corpus is None:
        yield Row("Retrieval", "not measured: set PRISM_CORPUS")
        return
    figures = measured(
        "retrieval", live, corpus / "memory", *([model, full] if model and full else [])
    )
    for name, it in figures.items():
        scores = "R@5 {r5:.3f}, R@10 {r10:.3f}, MRR {mrr:.3f}".format(**it)
        yield Row(f"LoCoMo (Maharana et al.), {it['questions']} questions: {name}", scores)
    misses = {
        name: (1 - it["r5"]) / (1 - figures["plain FTS5"]["r5"]) for name, it in figures.items()
    }
    ratio = misses["words"]
    yield Row("Misses at 5 by words, to plain FTS5's", f"{ratio:.3f}", "under 1", ratio < 1)
    if "embeddings" in misses:
        yield at_most("Misses at 5 with embeddings, to plain FTS5's", misses["embeddings"], 2 / 3)
    else:
        yield Row("Retrieval with embeddings", "not measured: set PRISM_MINILM and PRISM_FULL_BIN")
