"""The PostgreSQL backend beside SQLite, on a local server that syncs its commits."""

import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from pathlib import Path

from benchmarks import locomo
from benchmarks.corpus import copy_library
from benchmarks.harness import Bench, compare, report, report_median, skip
from memcastle import Castle
from memcastle.services.opening import open_palace
from support.home import Home
from support.postgres import HOW_TO_GET_ONE, cluster_if_any
from support.steps import Steps

ROUNDS = 3
IDENTITIES, REQUESTS, REQUEST_SECS = 16, 12, 0.5
NewHome = Callable[[], dict[str, str]]


def run(bench: Bench) -> None:
    with cluster_if_any(durable=True) as cluster:
        if cluster is None:
            return skip(HOW_TO_GET_ONE)

        def new_home() -> dict[str, str]:
            bench.memcastle(home := bench.new_home(MEMCASTLE_STORE_URL=cluster.new_database()), "migrate")
            return home

        tree = copy_library(bench.scratch / "library")
        in_sqlite, in_postgres = [], []
        for _ in range(ROUNDS):
            in_sqlite.append(bench.memcastle(bench.new_home(), "mine", tree))
            in_postgres.append(bench.memcastle(new_home(), "mine", tree))
        compare("first mine of 30 MB / SQLite's", in_postgres, in_sqlite, at_most=3)
        one, four = (_drain(bench, new_home(), workers) for workers in (1, 4))
        report(f"one worker, {IDENTITIES} identities on a slow API", one, "s")
        report("speed of four / one", one / four, "×", at_least=3)
        _commits(new_home())
        return locomo.run(bench, new_home)


def _drain(bench: Bench, environ: dict[str, str], workers: int) -> float:
    """From the queueing of the first job to the end of the last, with the workers running already."""
    home = Home(Path(environ["HOME"], "home"), bench.scratch / "cache")
    home.environ["MEMCASTLE_STORE_URL"] = environ["MEMCASTLE_STORE_URL"]
    with closing(home), closing(Steps(home, total=REQUESTS - 1, seconds=REQUEST_SECS)):
        command = [sys.executable, "-m", "memcastle", "worker"]
        processes = [subprocess.Popen(command, env=home.environ, stderr=subprocess.DEVNULL) for _ in range(workers)]
        try:
            time.sleep(5)
            castle, began = home.castle, time.perf_counter()
            jobs = [castle.mine("steps", f"place{number}", detach=True) for number in range(IDENTITIES)]
            assert {castle.jobs.wait(job.id, 600).status for job in jobs} == {"completed"}
            return time.perf_counter() - began
        finally:
            for each in processes:
                each.terminate()
                each.wait()


def _commits(home: dict[str, str]) -> None:
    """Every write ends under one lock, so the rate of the smallest ones is the most that a palace takes."""
    for writers in (1, 8):
        with ProcessPoolExecutor(writers) as pool:
            rates = pool.map(_commit_rate, [home] * writers, range(writers))
            report(f"smallest commits a second, from {writers} at once", int(sum(rates)))
    with Castle(environ=home) as castle, closing(open_palace(castle.config)) as palace:
        database, spans = palace._database, []
        for _ in range(300):
            with database.writing() as db:
                db.announce("drawer", "updated")
                began = time.perf_counter()
            spans.append(time.perf_counter() - began)
    report_median("the lock on changes is held for", [span * 1e3 for span in spans], "ms")


def _commit_rate(home: dict[str, str], writer: int) -> float:
    with Castle(environ=home) as castle, closing(open_palace(castle.config)) as palace:
        began, commits = time.perf_counter(), 0
        while (seconds := time.perf_counter() - began) < 5:
            commits += palace.hierarchy.create(f"{writer} {time.time_ns()}", None, None)
        return commits / seconds
