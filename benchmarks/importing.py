"""`import` beside a first mine of the same text: code into an empty palace and a large one, and transcripts."""

import os
import time
from pathlib import Path

from benchmarks.agent_history import RECORDED, write_history
from benchmarks.corpus import copy_library
from benchmarks.harness import Bench, compare, report, skip
from benchmarks.palaces import LARGE_DRAWERS, Palace, each_backend, export_of, palace_of

ROUNDS = 3


def run(bench: Bench) -> None:
    code = copy_library(bench.scratch / "library")
    history = write_history(bench.scratch / "history") if RECORDED.is_dir() else None
    os.sync()
    time.sleep(3)  # A file that has only just been written is read with more care.

    for backend in each_backend():
        empty = palace_of(bench, backend, 0)
        large = palace_of(bench, backend, LARGE_DRAWERS)
        _measure(bench, empty, f"{backend.name}, empty, code", "directory", code, ROUNDS)
        _measure(bench, large, f"{backend.name}, large, code", "directory", code, ROUNDS)
        if history:  # Its mine takes long, and is far from a close call.
            _measure(bench, empty, f"{backend.name}, empty, transcripts", "claude", history, rounds=1)
        else:
            skip(f"the transcripts need the recorded sessions in {RECORDED}")


def _measure(bench: Bench, palace: Palace, label: str, source: str, folder: Path, rounds: int) -> None:
    export = export_of(bench, source, folder)
    mines, imports = [], []
    for _ in range(rounds):
        with palace.copy() as home:
            bench.memcastle(home, "source", "enable", source)
            mines.append(bench.memcastle(home, "mine", source, folder))
        with palace.copy() as home:
            imports.append(bench.memcastle(home, "import", export))
        assert f'"drawers": {mines[-1].result["created"]},' in imports[-1].output
    compare(f"{label}: import / mine", imports, mines, at_most=1)
    report("  the import's memory", max(run.peak_mb for run in imports), "MB", at_most=200)
