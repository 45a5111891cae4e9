"""`verify` and `usage` on whole chains: CPU time, use of the cores, and memory."""

from collections.abc import Iterator
from statistics import median

from measure import Command, Sample, measure
from table import Row, at_least, at_most, timing, under
from workload import Bench, Chain

PEAK_MIB_MAX = 64


def rows(bench: Bench) -> Iterator[Row]:
    chain = bench.chain(bench.receipts)
    bare, verify, usage, one_thread, verify_keyless, usage_keyless = measure(
        Command([bench.example("verify_strict")], lambda output: float(output) > 0),
        bench.verify(chain),
        bench.usage(chain),
        bench.verify(chain, "--threads", "1"),
        bench.verify(chain, keys=False),
        bench.usage(chain, keys=False),
    )
    bare_us = median(map(float, bare.outputs)) / 1000
    verify_us, keyless_us = (run.cpu_s * 1e6 / chain.receipts for run in (verify, verify_keyless))

    size_mb = chain.file.stat().st_size / 1e6
    yield timing(f"`verify`, {chain.receipts:,} receipts, {size_mb:,.0f} MB", verify)
    yield timing("`verify --threads 1`", one_thread)
    yield timing("`verify` without keys", verify_keyless)
    yield timing("`usage`", usage)
    yield timing("`usage` without keys", usage_keyless)
    yield Row("One bare `verify_strict`", f"{bare_us:.2f} µs")
    yield Row("`verify`, CPU per receipt", f"{verify_us:.2f} µs")
    yield at_most("The same, over one `verify_strict`", verify_us / bare_us, 0.4, "(goal 1/3)")
    yield Row("`verify` without keys, CPU per receipt", f"{keyless_us:.2f} µs")
    yield at_most("The same, over one `verify_strict`", keyless_us / bare_us, 0.15)
    yield at_least("`verify` wall, one thread over all", one_thread.wall_s / verify.wall_s, 1.7)
    yield at_most("`usage` CPU over `verify`", usage.cpu_s / verify.cpu_s, 1.2)
    yield at_most("The same, without keys", usage_keyless.cpu_s / verify_keyless.cpu_s, 1.2)
    yield from peaks(chain, verify, usage)

    if bench.large:
        large = bench.chain(10 * bench.receipts)
        yield from peaks(large, *measure(bench.verify(large), bench.usage(large)))

    (small,) = measure(bench.verify(bench.chain(1000)))
    yield timing("`verify`, 1,000 receipts", small)


def peaks(chain: Chain, verify: Sample, usage: Sample) -> Iterator[Row]:
    for name, sample in (("verify", verify), ("usage", usage)):
        figure = f"`{name}` peak memory, {chain.receipts:,} receipts"
        yield under(figure, sample.peak_mib, PEAK_MIB_MAX, "MiB")
