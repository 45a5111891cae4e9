"""Time whole processes, and refuse to time one that failed."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from typing import Any

RUNS = 3
PROGRAMS = Path(__file__).resolve().with_name("peer_programs")


class BenchError(Exception):
    """A figure could not be measured."""


@dataclass(frozen=True)
class Command:
    args: Sequence[str | Path]
    # Whether the output is that of a run that did the whole job.
    succeeded: Callable[[str], bool]
    # Run before each measurement, outside it.
    prepare: Callable[[], None] = lambda: None
    # Run in a network namespace that has only loopback.
    offline: bool = False
    # Laid over the cleared environment.
    env: Mapping[str, str] = field(default_factory=dict)
    exit_status: int = 0


@dataclass(frozen=True)
class Sample:
    cpu_s: float
    wall_s: float
    peak_mib: float
    outputs: list[str]


def tool(name: str) -> str:
    path = shutil.which(name)
    if path is None:
        raise BenchError(f"{name} is not installed")
    return path


def offline(args: Sequence[str | Path]) -> list[str | Path]:
    """The same command, in a network namespace that has only loopback."""
    return [tool("unshare"), "-n" if os.geteuid() == 0 else "-rn", *args]


def rig(module: str, words: Sequence[str | Path], programs: Sequence[str]) -> Any:
    """The JSON that a module prints, with no network but loopback and only those programs."""
    path = os.pathsep.join(os.path.dirname(tool(name)) for name in programs)
    with tempfile.TemporaryDirectory() as home:
        ran = subprocess.run(
            offline([sys.executable, "-m", module, *words]),
            cwd=Path(__file__).resolve().parent,
            env={"HOME": home, "PATH": path},
            stdout=subprocess.PIPE,
        )
    if ran.returncode != 0:
        raise BenchError(f"{module} failed")
    return json.loads(ran.stdout)


def once(command: Command) -> Sample:
    """Run a command with a cleared environment and a scratch home."""
    command.prepare()
    shown = shlex.join(map(str, command.args))
    with tempfile.TemporaryDirectory() as scratch:
        out, err, peak = (Path(scratch, name) for name in ("out", "err", "peak"))
        # A child's ru_maxrss starts at its parent's size, so the peak comes from GNU time, a
        # parent smaller than anything measured. Its clocks are too coarse, so those are ours and
        # include its start-up, about a millisecond.
        args = [tool("time"), "-q", "-f", "%M", "-o", peak, *command.args]
        if command.offline:
            args = offline(args)
        env = {"HOME": scratch, "PRISM_HOME": f"{scratch}/prism", **command.env}
        with out.open("wb") as stdout, err.open("wb") as stderr:
            start = time.perf_counter()
            child = subprocess.Popen(
                args, cwd=scratch, env=env, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr
            )
            _, status, usage = os.wait4(child.pid, 0)
            wall_s = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        output, errors = (path.read_text("utf-8", "replace") for path in (out, err))
        detail = f"{shown}\n{output[:2000]}{errors[:2000]}"
        if child.returncode != command.exit_status:
            raise BenchError(f"exit {child.returncode} from {detail}")
        try:
            succeeded = command.succeeded(output)
        except (ValueError, LookupError, TypeError) as cause:
            raise BenchError(f"unreadable result ({cause!r}) from {detail}") from cause
        if not succeeded:
            raise BenchError(f"wrong result from {detail}")
        peak_mib = int(peak.read_text()) / 1024
        return Sample(usage.ru_utime + usage.ru_stime, wall_s, peak_mib, [output])


def measure(*commands: Command) -> list[Sample]:
    """Return each command's medians. They take turns, so a busy spell slows them all alike."""
    rounds = []
    for number in range(1, RUNS + 1):
        print(f"  run {number} of {RUNS}", file=sys.stderr)
        rounds.append([once(command) for command in commands])
    return [
        Sample(
            median(run.cpu_s for run in runs),
            median(run.wall_s for run in runs),
            median(run.peak_mib for run in runs),
            [output for run in runs for output in run.outputs],
        )
        for runs in zip(*rounds, strict=True)
    ]
