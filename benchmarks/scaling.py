"""Everyday work at 300,000 drawers beside 30,000, on both databases.

The targets are for whole commands. Beside each is the time inside a process, with the opening of the palace, where no
start-up hides a scan. PostgreSQL gets no `ANALYZE` by hand.
"""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.everyday_work import LONG_QUERY, Work, everyday_work, mine_small_tree
from benchmarks.harness import Bench, compare, report_median
from benchmarks.palaces import LARGE_DRAWERS, Home, each_backend, palace_of
from memcastle import Castle

SMALL_DRAWERS = LARGE_DRAWERS // 10
ROUNDS = 5
TARGET = 1.5


def run(bench: Bench) -> None:
    for backend in each_backend():
        print(f"  {backend.name}", flush=True)
        small_palace = palace_of(bench, backend, SMALL_DRAWERS)
        large_palace = palace_of(bench, backend, LARGE_DRAWERS)
        with small_palace.copy() as small, large_palace.copy() as large:
            measure(bench, small, large)


def measure(bench: Bench, small: Home, large: Home) -> None:
    """Report each piece of work, which the two palaces do in turns."""
    small_works = _work_in(small)
    large_works = _work_in(large)
    for name, small_work in small_works.items():
        large_work = large_works[name]
        calls = partial(_call, large, large_work), partial(_call, small, small_work)
        commands = partial(_command, bench, large, large_work), partial(_command, bench, small, small_work)
        for call in calls:
            call()  # The first does the imports, and warms the caches.
        if small_work.command:
            _compare_in_turns(name, *commands, at_most=TARGET)
            _compare_in_turns("  inside the process", *calls)
        else:
            _compare_in_turns(f"{name}, inside", *calls)
    searches = [bench.memcastle(large, "search", LONG_QUERY).seconds for _ in range(3)]
    report_median(f"search of {LARGE_DRAWERS:,} drawers for 28 words", searches, "s")


def _compare_in_turns(
    what: str, in_large: Callable[[], float], in_small: Callable[[], float], at_most: float | None = None
) -> None:
    runs, baselines = zip(*((in_large(), in_small()) for _ in range(ROUNDS)), strict=True)
    compare(what, runs, baselines, at_most=at_most)


def _work_in(home: Home) -> dict[str, Work]:
    folder = Path(home["HOME"]) / "handbook"
    with Castle(environ=home) as castle:
        mine_small_tree(castle, folder)
        return everyday_work(castle, folder)


def _command(bench: Bench, home: Home, work: Work) -> float:
    """Return the seconds that the work takes as a whole command, which must find something."""
    assert work.command
    words = work.command()
    done = bench.memcastle(home, *words)
    assert len(done.output.strip()) > len("[]"), words
    return done.seconds


def _call(home: Home, work: Work) -> float:
    """Return the seconds that the work takes in this process."""
    began = time.perf_counter()
    with Castle(environ=home) as castle:
        work.call(castle)
    return time.perf_counter() - began
