"""`reconcile` against an honest invoice: the charged total, to the cent."""

import json
from collections.abc import Iterator
from decimal import Decimal

from measure import Command, measure, once
from table import Row, timing
from workload import Bench


def rows(bench: Bench) -> Iterator[Row]:
    chain = bench.chain(bench.receipts)
    usage = json.loads(once(bench.usage(chain)).outputs[0])
    invoice = f"{Decimal(usage['totals']['money']['USD']['charged']):.2f}"
    (sample,) = measure(
        Command(
            [bench.prism, "reconcile", *chain.args(), "--synthetic", "--invoice", invoice],
            lambda output: json.loads(output)["verdict"] == "matches",
        )
    )
    yield timing(f"`reconcile`, {chain.receipts:,} receipts", sample)
