"""`verify` on a compressed copy: zstd where it is installed, else gzip."""

import shutil
from collections.abc import Iterator
from dataclasses import replace

from measure import Command, measure, once, tool
from table import Row, timing
from workload import Bench


def rows(bench: Bench) -> Iterator[Row]:
    chain = bench.chain(bench.receipts)
    name, suffix = ("zstd", ".zst") if shutil.which("zstd") else ("gzip", ".gz")
    copy = chain.file.with_name(chain.file.name + suffix)
    once(Command([tool(name), "--keep", "--force", chain.file], lambda _: copy.exists()))
    (sample,) = measure(bench.verify(replace(chain, file=copy)))
    size_mb = copy.stat().st_size / 1e6
    yield timing(f"`verify`, {chain.receipts:,} receipts, {name}, {size_mb:,.0f} MB", sample)
