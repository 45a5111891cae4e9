"""A local model through `prism serve`, beside Ollama with the same file, threads and prompts."""

import os
from collections.abc import Iterator

from measure import BenchError, rig
from table import Row, at_least
from workload import Bench


def rows(bench: Bench) -> Iterator[Row]:
    ollama, gguf = (os.environ.get(name) for name in ("PRISM_OLLAMA_BIN", "PRISM_GGUF"))
    if not ollama or not gguf:
        raise BenchError("there is no Ollama, or no model\n hint: run `just bench-runtime`")
    figures = rig("runtime_rig", [bench.router.live, *map(os.path.abspath, [ollama, gguf])], ["ip"])
    for name, it in figures.items():
        rates = f"one stream {it['one']:.0f} tokens a second, eight {it['eight']:.0f}"
        yield Row(name, f"{rates}; 2,000 tokens {it['cold']:.0f} ms, again {it['warm']:.0f} ms")
    own, usual, parallel = figures["prism"], figures["ollama"], figures["ollama_8"]
    yield at_least("One stream, to Ollama's", own["one"] / usual["one"], 1)
    yield at_least("Eight streams, to Ollama's default", own["eight"] / usual["eight"], 2)
    yield at_least("Eight, to OLLAMA_NUM_PARALLEL=8", own["eight"] / parallel["eight"], 1)
    yield at_least(
        "A cold prefix's first token, to a repeated one's", own["cold"] / own["warm"], 10
    )
