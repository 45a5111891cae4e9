"""Figures, their targets, and the Markdown table that shows them."""

import os
import platform
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from measure import RUNS, Sample


@dataclass(frozen=True)
class Row:
    figure: str
    measured: str
    target: str = ""
    met: bool | None = None


def timing(figure: str, sample: Sample) -> Row:
    cpu, wall = f"{sample.cpu_s:.3f} s CPU", f"{sample.wall_s:.3f} s wall"
    return Row(figure, f"{cpu}, {wall}, {sample.peak_mib:.1f} MiB")


def under(figure: str, value: float, limit: float, unit: str) -> Row:
    return Row(figure, f"{value:.1f} {unit}", f"under {limit:g} {unit}", value < limit)


def at_most(figure: str, ratio: float, limit: float, note: str = "") -> Row:
    return Row(figure, f"{ratio:.3f}", f"at most {limit:g} {note}".strip(), ratio <= limit)


def at_least(figure: str, ratio: float, limit: float) -> Row:
    return Row(figure, f"{ratio:.3f}", f"at least {limit:g}", ratio >= limit)


def heading() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    cpu = model[1] if model else platform.machine()
    return (
        f"{cpu}, {len(os.sched_getaffinity(0))} cores. Whole processes, median of {RUNS}.\n\n"
        "| figure | measured | target | result |\n| --- | --- | --- | --- |"
    )


def show(rows: Iterable[Row]) -> None:
    """Print rows as they come, so a late failure doesn't lose the earlier figures."""
    for row in rows:
        result = {True: "met", False: "**missed**", None: ""}[row.met]
        print(f"| {row.figure} | {row.measured} | {row.target} | {result} |", flush=True)
