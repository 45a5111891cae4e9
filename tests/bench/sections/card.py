"""Pricing one call, and what reading the built-in rate card adds to a command."""

import json
from collections.abc import Iterator

from measure import Command, measure
from table import Row, under
from workload import Bench

RESPONSE = {"model": "claude-opus-5", "usage": {"input_tokens": 1000, "output_tokens": 100}}


def rows(bench: Bench) -> Iterator[Row]:
    (quotes,) = measure(Command([bench.example("quote")], lambda output: int(output) > 0))
    times_ns = sorted(int(output) for output in quotes.outputs)
    yield under("`Card::quote`, one call", times_ns[len(times_ns) // 2], 1000, "ns")

    file = bench.work / "response.json"
    file.write_text(json.dumps(RESPONSE))
    price, version = measure(
        Command(
            [bench.prism, "price", file, "--provider", "anthropic", "--at", "2026-12-30", "--json"],
            lambda output: json.loads(output)["calls"][0]["price"]["cost"] == "0.0075",
        ),
        Command([bench.prism, "--version"], lambda output: output.startswith("prism")),
    )
    yield under("`price` less `--version`, wall", (price.wall_s - version.wall_s) * 1000, 10, "ms")
