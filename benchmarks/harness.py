"""Run whole commands in scratch homes, and report on them."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

from support.home import reaching_out

# Linux counts a parent's memory into its child's peak, so the command starts from a small launcher.
_LAUNCHER = """
import resource, subprocess, sys, time
began = time.perf_counter()
status = subprocess.call(sys.argv[2:])
seconds = time.perf_counter() - began
used = resource.getrusage(resource.RUSAGE_CHILDREN)
peak = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
open(sys.argv[1], "w").write(f"{seconds} {used.ru_utime + used.ru_stime} {peak}")
sys.exit(status)
"""


@dataclass(frozen=True)
class Measured:
    seconds: float
    cpu_seconds: float
    peak_mb: float
    """Of the largest single process."""
    output: str

    @property
    def result(self) -> dict[str, Any]:
        return dict(json.loads(self.output)["result"])


class Bench:
    def __init__(self, scratch: Path, locomo: Path | None, npm_folders: list[Path]) -> None:
        self.scratch, self.locomo = scratch, locomo
        self.npm_folders = npm_folders
        (empty := scratch / "empty").mkdir()
        self.memcastle(self.new_home(), "mine", empty)  # Warms the compile cache.

    def new_home(self, **variables: str) -> dict[str, str]:
        home = tempfile.mkdtemp(dir=self.scratch)
        return (
            reaching_out()
            | {"HOME": home, "PATH": os.environ["PATH"], "XDG_CACHE_HOME": f"{self.scratch}/cache"}
            | variables
        )

    def memcastle(self, home: dict[str, str], *words: object, stdin: str = "") -> Measured:
        return self.command(home, sys.executable, "-m", "memcastle", *words, stdin=stdin)

    @contextmanager
    def daemon(self, home: dict[str, str]) -> Iterator[int]:
        """Its process id."""
        started = self.memcastle(home, "daemon", "start", "--port", 0, "--json")
        try:
            yield json.loads(started.output)["pid"]
        finally:
            self.memcastle(home, "daemon", "stop")

    def python(self, home: dict[str, str], *words: object) -> Measured:
        return self.command(home, sys.executable, *words)

    def script(self, home: dict[str, str], name: str, *words: object) -> Measured:
        """Run one of the baseline scripts in this folder."""
        return self.python(home, Path(__file__).with_name(f"{name}.py"), *words)

    def command(self, home: dict[str, str], *words: object, stdin: str = "") -> Measured:
        figures = self.scratch / "figures"
        command = [sys.executable, "-c", _LAUNCHER, str(figures), *map(str, words)]
        done = subprocess.run(command, env=home, cwd=home["HOME"], capture_output=True, text=True, input=stdin)
        if done.returncode:
            raise RuntimeError(f"{words} failed:\n{done.stderr}")
        seconds, cpu_seconds, peak = map(float, figures.read_text().split())
        return Measured(seconds, cpu_seconds, peak / 1e6, done.stdout)


def report(
    what: str, value: float, unit: str = "", at_most: float | None = None, at_least: float | None = None
) -> None:
    figure = f"{value:,}" if isinstance(value, int) else f"{value:,.{3 if value < 1 else 2}f}"
    verdict = ""
    if at_most is not None:
        verdict = f"{'met' if value <= at_most else 'MISSED'}: at most {at_most:g}"
    if at_least is not None:
        verdict = f"{'met' if value >= at_least else 'MISSED'}: at least {at_least:g}"
    print(f"  {what:<52}{figure:>10} {unit:<9}{verdict}", flush=True)


def report_median(what: str, values: Sequence[float], unit: str, at_most: float | None = None) -> None:
    """Report the median of some rounds, with the least and the most."""
    report(what, median(values), unit, at_most=at_most)
    print(f"      {_spread(values)}", flush=True)


def compare(
    what: str, runs: Sequence[Measured | float], baselines: Sequence[Measured | float], at_most: float | None = None
) -> None:
    """Report the ratio of two median times, and the least and the most that the ratio was in one round."""
    times = [_seconds(run) for run in runs]
    baseline_times = [_seconds(run) for run in baselines]
    ratios = [time / baseline for time, baseline in zip(times, baseline_times, strict=True)]
    report(what, median(times) / median(baseline_times), "×", at_most=at_most)
    print(f"      {_spread(ratios)}; {median(times):.3g} s beside {median(baseline_times):.3g} s", flush=True)


def _spread(values: Sequence[float]) -> str:
    return f"{min(values):.3g} to {max(values):.3g} in {len(values)} rounds"


def _seconds(run: Measured | float) -> float:
    return run.seconds if isinstance(run, Measured) else run


def palace_file(home: dict[str, str]) -> Path:
    return Path(home["HOME"]) / ".local/share/memcastle/default/palace.db"


def skip(reason: str) -> None:
    print(f"  skipped: {reason}", flush=True)
