"""Prune half of a palace of 10,000 drawers, and of one of 100,000, beside the mine that filled it."""

import json
import os
import shutil
from pathlib import Path

from benchmarks.harness import Bench, Measured, report, skip
from support.postgres import cluster_if_any
from support.prose import paragraphs
from support.pruning import IN_2020

FILES_PER_FOLDER = 1_000
PARAGRAPHS = 5  # About a kilobyte, which is one drawer.


def run(bench: Bench) -> None:
    small = _write_files(bench.scratch / "prune-small", 10_000)
    large = _write_files(bench.scratch / "prune-large", 100_000)
    in_small = _measure(bench, "SQLite", bench.new_home(), small)
    in_large = _measure(bench, "SQLite", bench.new_home(), large)
    report("at ten times the palace / at one: CPU time", in_large.cpu_seconds / in_small.cpu_seconds, "×", at_most=12)
    report("at ten times the palace / at one: memory", in_large.peak_mb / in_small.peak_mb, "×", at_most=2)
    with cluster_if_any() as cluster:
        if cluster is None:
            skip("PostgreSQL is not on the PATH")
        else:
            _measure(bench, "PostgreSQL", bench.new_home(MEMCASTLE_STORE_URL=cluster.new_database()), large)
    for folder in (small, large):
        shutil.rmtree(folder)


def _write_files(folder: Path, count: int) -> Path:
    """Write small files, of which every other one is old. Each is a thread, which is the most work for a drawer."""
    for number in range(count):
        path = folder / str(number // FILES_PER_FOLDER) / f"{number}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(paragraphs(number, PARAGRAPHS))
        if number % 2:
            os.utime(path, (IN_2020, IN_2020))
    return folder


def _measure(bench: Bench, backend: str, home: dict[str, str], folder: Path) -> Measured:
    """Report on one palace, and return the figures of its prune."""
    bench.memcastle(home, "migrate")
    mine = bench.memcastle(home, "mine", folder)
    preview = bench.memcastle(home, "prune", "--older-than", "1y", "--dry-run")
    prune = bench.memcastle(home, "prune", "--older-than", "1y", "--yes")
    pruned = json.loads(prune.output)
    assert pruned["drawers"] * 2 == mine.result["created"]
    assert bench.memcastle(home, "mine", folder).result["created"] == 0
    undo = bench.memcastle(home, "prune", "--undo")
    assert bench.memcastle(home, "mine", folder).result["created"] == pruned["drawers"]

    report(f"{backend}: drawers", mine.result["created"])
    report("  --dry-run", preview.seconds, "s")
    report("  prune", prune.seconds, "s")
    report("  prune / the first mine", prune.seconds / mine.seconds, "×")
    report("  its memory", prune.peak_mb, "MB")
    report("  the palace before", pruned["bytes_before"] / 1e6, "MB")
    report("  the palace after", pruned["bytes_after"] / 1e6, "MB")
    report("  --undo", undo.seconds, "s")
    return prune
