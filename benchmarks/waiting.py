"""The longest that a write waits behind other work, in a palace of 300,000 drawers.

While each command runs, this process writes a note or a memory ten times a second, and times each write. A page of
another mine, and a job's heartbeat, wait for the same locks.
"""

import shutil
import subprocess
import sys
import time
from itertools import count, islice
from pathlib import Path

from benchmarks.corpus import copy_library
from benchmarks.harness import Bench, report
from benchmarks.palaces import LARGE_DRAWERS, Home, each_backend, export_of, palace_of
from memcastle import Castle
from support.extraction import minutes

SMALL_FILES = 50_000
PROSE_FILES = 3_000
PAUSE_SECS = 0.1
TARGET_SECS = 2

_numbers = count()


def run(bench: Bench) -> None:
    code = copy_library(bench.scratch / "library")
    export = export_of(bench, "directory", code)
    for backend in each_backend():
        print(f"  {backend.name}", flush=True)
        palace = palace_of(bench, backend, LARGE_DRAWERS)
        with palace.copy() as home:
            measure_mines(home, code, bench.scratch)
            measure("an export", home, ["export"])
            measure_extraction(bench, home)
        with palace.copy() as home:
            measure("an import of 30 MB of code", home, ["import", export], at_most=None)


def measure_mines(home: Home, code: Path, scratch: Path) -> None:
    measure("a mine of 30 MB of code", home, ["mine", code])
    measure("the same under another recipe", home | {"MEMCASTLE_MINING_CHUNK_CHARS": "1000"}, ["mine", code])

    small = scratch / "small-files"
    for number in range(SMALL_FILES):
        folder = small / f"half{number % 2}" / f"{number // 1_000}"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{number}.txt").write_text(f"The file number {number} says little.")
    measure(f"two mines at once, of {SMALL_FILES:,} files", home, ["mine", small / "half0"], ["mine", small / "half1"])
    shutil.rmtree(small)
    (small / "half0").mkdir(parents=True)
    measure("retiring half of those", home, ["mine", small / "half0", "--yes"])
    shutil.rmtree(small)


def measure_extraction(bench: Bench, home: Home) -> None:
    prose = Path(home["HOME"], "minutes")
    prose.mkdir()
    for number, text in enumerate(islice(minutes(0, 50, 1 / 3), PROSE_FILES)):
        (prose / f"{number}.md").write_text(text)
    bench.memcastle(home, "mine", prose, "--wing", "minutes")
    measure("an extraction from prose with many names", home, ["extract", "--wing", "minutes"])


def measure(label: str, home: Home, *commands: list[object], at_most: float | None = TARGET_SECS) -> None:
    """Run the commands side by side, write meanwhile, and report the slowest write."""
    waits = []
    with Castle(environ=home) as castle:
        _write(castle)  # The first also imports and connects.
        processes = [_start(home, words) for words in commands]
        while any(process.poll() is None for process in processes):
            began = time.perf_counter()
            _write(castle)
            waits.append(time.perf_counter() - began)
            time.sleep(PAUSE_SECS)
    assert not any(process.wait() for process in processes), f"{commands} failed"
    report(f"  behind {label}", max(waits), "s", at_most=at_most)


def _start(home: Home, words: list[object]) -> subprocess.Popen[bytes]:
    command = [sys.executable, "-m", "memcastle", *map(str, words)]
    return subprocess.Popen(command, env=home, cwd=home["HOME"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def _write(castle: Castle) -> None:
    number = next(_numbers)
    if number % 2:
        castle.note(f"Note {number} of the benchmark", wing="project_0")
    else:
        castle.memories.remember(f"Memory {number} of the benchmark", project="project_0")
