"""What a verdict through `prism serve` takes beyond its slowest lens, with its receipt on disk."""

from collections.abc import Iterator
from statistics import median, quantiles

from measure import rig
from table import Row, under
from workload import Bench


def rows(bench: Bench) -> Iterator[Row]:
    for kib, added in rig("judge_rig", [bench.router.live], ["ip"]).items():
        figure = f"The judge, beyond its slowest lens, {kib} KiB"
        yield under(f"{figure}: median", median(added), 10, "ms")
        yield Row(f"{figure}: 95th percentile", f"{quantiles(added, n=20)[-1]:.1f} ms")
