"""Everyday work at 300,000 drawers beside 30,000, on both databases.

It is timed inside this process, with the opening of the palace, so that no start-up hides a scan. PostgreSQL is asked
straight after it has been filled, with no `ANALYZE` by hand.
"""

import time
from pathlib import Path

from benchmarks import large_palace
from benchmarks.everyday_work import LONG_QUERY, Work, everyday_work, mine_small_tree
from benchmarks.harness import Bench, compare, report, skip
from memcastle import Castle
from support.postgres import HOW_TO_GET_ONE, cluster_if_any

SMALL, LARGE = 30_000, 300_000
ROUNDS = 5

Home = dict[str, str]


def run(bench: Bench) -> None:
    print("  SQLite")
    measure(_filled(bench.new_home(), SMALL), _filled(bench.new_home(), LARGE))
    with cluster_if_any() as cluster:
        if cluster is None:
            return skip(HOW_TO_GET_ONE)
        print("  PostgreSQL")
        homes = [bench.new_home(MEMCASTLE_STORE_URL=cluster.new_database()) for _ in (SMALL, LARGE)]
        return measure(_filled(homes[0], SMALL), _filled(homes[1], LARGE))


def measure(small: Home, large: Home) -> None:
    """Report each piece of work, which the two palaces do in turns."""
    small_work = _work_in(small)
    large_work = _work_in(large)
    for name in small_work:
        rounds = [(_seconds(large, large_work[name]), _seconds(small, small_work[name])) for _ in range(1 + ROUNDS)]
        in_large, in_small = zip(*rounds[1:], strict=True)  # The first round does the imports.
        compare(name, in_large, in_small, at_most=1.5)
    report("search of 300,000 drawers for 28 words", _seconds(large, lambda castle: castle.search(LONG_QUERY)), "s")


def _filled(home: Home, drawers: int) -> Home:
    with Castle(environ=home) as castle:
        large_palace.fill(castle, drawers)
    return home


def _work_in(home: Home) -> dict[str, Work]:
    folder = Path(home["HOME"]) / "handbook"
    with Castle(environ=home) as castle:
        mine_small_tree(castle, folder)
        return everyday_work(castle, folder)


def _seconds(home: Home, work: Work) -> float:
    began = time.perf_counter()
    with Castle(environ=home) as castle:
        work(castle)
    return time.perf_counter() - began
