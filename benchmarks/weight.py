"""What a plain install takes on disk, in a new virtual environment. It needs a package index."""

import subprocess
import sys
from pathlib import Path

from benchmarks.harness import Bench, report

CHECKOUT = Path(__file__).parents[1]
LARGEST = 8


def run(bench: Bench) -> None:
    venv = bench.scratch / "weighed"
    subprocess.run([sys.executable, "-m", "venv", venv], check=True)
    report("an empty virtual environment", _megabytes(venv), "MB")
    subprocess.run([venv / "bin/pip", "install", "-q", "-c", CHECKOUT / "constraints.txt", CHECKOUT], check=True)
    report("with memcastle", _megabytes(venv), "MB")
    sizes = {folder.name: _megabytes(folder) for folder in venv.glob("lib/*/site-packages/*/")}
    for name in sorted(sizes, key=sizes.get, reverse=True)[:LARGEST]:
        report(f"  {name}", sizes[name], "MB")


def _megabytes(folder: Path) -> int:
    """Return what `du -sm` says."""
    return int(subprocess.run(["du", "-sm", folder], capture_output=True, text=True, check=True).stdout.split()[0])
