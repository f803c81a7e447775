"""`import` beside a first mine of the same text: code and transcripts, into an empty palace and into a large one."""

import os
import time
from pathlib import Path

from benchmarks.agent_history import RECORDED, write_history
from benchmarks.corpus import copy_library
from benchmarks.harness import Bench, compare, report, skip
from benchmarks.palaces import LARGE_DRAWERS, Palace, each_backend, export_of, palace_of

ROUNDS = 3


def run(bench: Bench) -> None:
    inputs: dict[str, tuple[str, Path]] = {"code": ("directory", copy_library(bench.scratch / "library"))}
    if RECORDED.is_dir():
        inputs["transcripts"] = ("claude", write_history(bench.scratch / "history"))
    else:
        skip(f"the transcripts need the recorded sessions in {RECORDED}")
    os.sync()
    time.sleep(3)  # A file that has only just been written is read with more care.

    for backend in each_backend():
        for size, drawers in (("empty", 0), ("large", LARGE_DRAWERS)):
            palace = palace_of(bench, backend, drawers)
            for name, (source, folder) in inputs.items():
                # A mine of the transcripts takes long, and is far from a close call.
                rounds = ROUNDS if name == "code" else 1
                _measure(bench, palace, f"{backend.name}, {size}, {name}", source, folder, rounds)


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
