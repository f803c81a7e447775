"""`import` beside a first mine of the same text: code and transcripts, into an empty palace and into a large one."""

import os
import time
from pathlib import Path

from benchmarks.agent_history import RECORDED, write_history
from benchmarks.corpus import copy_library
from benchmarks.harness import Bench, compare, report, skip
from benchmarks.palaces import Palaces, each_backend

ROUNDS = 3
LARGE_DRAWERS = 100_000


def run(bench: Bench) -> None:
    inputs: dict[str, tuple[str, Path]] = {"code": ("directory", copy_library(bench.scratch / "imported-code"))}
    if RECORDED.is_dir():
        inputs["transcripts"] = ("claude", write_history(bench.scratch / "imported-history"))
    else:
        skip(f"the transcripts need the recorded sessions in {RECORDED}")
    os.sync()
    time.sleep(3)  # A file that has only just been written is read with more care.
    exports = {name: _export(bench, source, folder) for name, (source, folder) in inputs.items()}

    for backend in each_backend():
        for size, drawers in (("empty", 0), ("large", LARGE_DRAWERS)):
            palaces = Palaces(bench, backend, drawers)
            for name, (source, folder) in inputs.items():
                # A mine of the transcripts takes long, and is far from a close call.
                rounds = ROUNDS if name == "code" else 1
                _measure(bench, palaces, f"{backend.name}, {size}, {name}", source, folder, exports[name], rounds)


def _export(bench: Bench, source: str, folder: Path) -> Path:
    home = bench.new_home()
    bench.memcastle(home, "source", "enable", source)
    bench.memcastle(home, "mine", source, folder)
    export = folder.with_suffix(".jsonl")
    export.write_text(bench.memcastle(home, "export").output)
    return export


def _measure(bench: Bench, palaces: Palaces, label: str, source: str, folder: Path, export: Path, rounds: int) -> None:
    mines, imports = [], []
    for _ in range(rounds):
        with palaces.copy() as home:
            bench.memcastle(home, "source", "enable", source)
            mines.append(bench.memcastle(home, "mine", source, folder))
        with palaces.copy() as home:
            imports.append(bench.memcastle(home, "import", export))
        assert f'"drawers": {mines[-1].result["created"]},' in imports[-1].output
    compare(f"{label}: import / mine", imports, mines, at_most=1)
    report("  the import's memory", max(run.peak_mb for run in imports), "MB", at_most=200)
