"""Run whole commands in scratch homes, and report on them."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# Linux counts a parent's memory into its child's peak, so the command starts from a small launcher.
_LAUNCHER = """
import resource, subprocess, sys, time
began = time.perf_counter()
status = subprocess.call(sys.argv[2:])
seconds = time.perf_counter() - began
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
open(sys.argv[1], "w").write(f"{seconds} {peak * (1 if sys.platform == 'darwin' else 1024)}")
sys.exit(status)
"""


@dataclass(frozen=True)
class Measured:
    seconds: float
    peak_mb: float
    """Of the largest single process."""
    output: str

    @property
    def result(self) -> dict[str, Any]:
        return dict(json.loads(self.output)["result"])


class Bench:
    def __init__(self, scratch: Path) -> None:
        self.scratch = scratch
        (empty := scratch / "empty").mkdir()
        self.memcastle(self.new_home(), "mine", empty)  # Warms the compile cache.

    def new_home(self, **variables: str) -> dict[str, str]:
        home = tempfile.mkdtemp(dir=self.scratch)
        return {
            "HOME": home,
            "PATH": os.environ["PATH"],
            "XDG_CACHE_HOME": f"{self.scratch}/cache",
        } | variables

    def memcastle(self, home: dict[str, str], *words: object) -> Measured:
        return self.python(home, "-m", "memcastle", *words)

    @contextmanager
    def daemon(self, home: dict[str, str]) -> Iterator[int]:
        """Its process id."""
        started = self.memcastle(home, "daemon", "start", "--port", 0)
        try:
            yield json.loads(started.output)["pid"]
        finally:
            self.memcastle(home, "daemon", "stop")

    def python(self, home: dict[str, str], *words: object) -> Measured:
        figures = self.scratch / "figures"
        command = [sys.executable, "-c", _LAUNCHER, str(figures), sys.executable, *map(str, words)]
        done = subprocess.run(command, env=home, cwd=home["HOME"], capture_output=True, text=True)
        if done.returncode:
            sys.exit(f"{words} failed:\n{done.stderr}")
        seconds, peak = map(float, figures.read_text().split())
        return Measured(seconds, peak / 1e6, done.stdout)


def report(what: str, value: float, unit: str = "", at_most: float | None = None) -> None:
    figure = f"{value:,}" if isinstance(value, int) else f"{value:,.2f}"
    verdict = (
        "" if at_most is None else f"{'met' if value <= at_most else 'MISSED'}: at most {at_most:g}"
    )
    print(f"  {what:<52}{figure:>10} {unit:<9}{verdict}", flush=True)
