"""`reconcile` beside `verify`: against an amount, a long bill, and a cloud's whole export."""

import csv
import json
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path

from measure import Command, measure, once
from table import Row, at_most, timing, under
from workload import Bench, Chain

RECEIPTS_PER_LINE = 10
CLOUD_ROWS_PER_RECEIPT = 5
CLOUD_HEADER = (
    "identity_line_item_id,bill_billing_entity,line_item_usage_account_id,line_item_line_item_type,"
    "line_item_usage_start_date,line_item_usage_end_date,line_item_product_code,"
    "line_item_usage_type,line_item_usage_amount,line_item_currency_code,"
    "line_item_unblended_cost,line_item_line_item_description,pricing_unit,line_item_resource_id\n"
)


def long_bill(chain: Chain, lines: int) -> tuple[Path, Decimal]:
    """The demo's bill with its rows shared out among many projects, and its total."""
    path = chain.file.with_name("long-bill.csv")
    with chain.file.with_name("bill.csv").open(newline="") as source:
        charges = list(csv.DictReader(source))
    parts = -(-lines // len(charges))
    with path.open("w", newline="") as file:
        out = csv.DictWriter(file, [*charges[0], "project"])
        out.writeheader()
        for charge in charges:
            whole = {name: Decimal(charge[name]) for name in ("quantity", "amount") if charge[name]}
            share = {name: (value / parts).quantize(value) for name, value in whole.items()}
            for part in range(parts):
                last = part == parts - 1
                own = {
                    name: left if last or abs(left) < abs(share[name]) else share[name]
                    for name, left in whole.items()
                }
                whole = {name: whole[name] - own[name] for name in whole}
                cells = {name: f"{value:f}" for name, value in own.items()}
                out.writerow(charge | cells | {"project": f"project-{part}"})
    return path, sum((Decimal(charge["amount"]) for charge in charges), Decimal(0))


def cloud_bill(path: Path, rows: int) -> Path:
    """A month of an AWS export in which one row in ten is for a model."""
    with path.open("w") as file:
        file.write(CLOUD_HEADER)
        for row in range(rows):
            hour = f"2026-09-{1 + row * 30 // rows:02}T{row % 23:02}"
            span = f"{hour}:00:00Z,{hour[:-2]}{row % 23 + 1:02}:00:00Z"
            charge = (
                "AmazonBedrock,USE1-NovaPro-input-tokens,1.25,USD,0.0010000001,Input,1K tokens"
                if row % 10 == 0
                else f"AmazonEC2,BoxUsage:m{row % 7}.large,1,USD,0.096,On Demand Linux,Hrs"
            )
            file.write(
                f"id{row},AWS,{100000000000 + row % 41},Usage,{span},{charge},resource-{row}\n"
            )
    return path


def against(
    bench: Bench, chain: Chain, invoice: str | Path, total: Decimal, status: int
) -> Command:
    return Command(
        [bench.prism, "reconcile", *chain.args(), "--synthetic", "--invoice", invoice],
        lambda output: Decimal(json.loads(output)["invoiced"]) == total,
        exit_status=status,
    )


def rows(bench: Bench) -> Iterator[Row]:
    chain, tenth = bench.chain(bench.receipts), bench.chain(bench.receipts // 10)
    usage = json.loads(once(bench.usage(chain)).outputs[0])
    charged = round(Decimal(usage["totals"]["money"]["USD"]["charged"]), 2)
    lines = chain.receipts // RECEIPTS_PER_LINE
    verify, amount, bill, small = measure(
        bench.verify(chain),
        against(bench, chain, str(charged), charged, 0),
        against(bench, chain, *long_bill(chain, lines), 1),
        against(bench, tenth, *long_bill(tenth, lines // 10), 1),
    )
    yield timing(f"`reconcile`, {chain.receipts:,} receipts and an amount", amount)
    yield timing(f"`reconcile`, {chain.receipts:,} receipts and {lines:,} lines", bill)
    yield at_most("its wall time, to `verify`'s", bill.wall_s / verify.wall_s, 1.3)
    yield under("its peak memory", bill.peak_mib, 256, "MiB")
    yield at_most("its wall time, to that of a tenth of both", bill.wall_s / small.wall_s, 11)

    count = chain.receipts * CLOUD_ROWS_PER_RECEIPT
    export = cloud_bill(bench.work / "cloud.csv", count)
    total = Decimal("0.0010000001") * -(-count // 10)
    (cloud,) = measure(against(bench, bench.chain(100), export, total, 3))
    export.unlink()
    yield timing(f"`reconcile`, an AWS export of {count:,} rows", cloud)
