"""How far the two backends agree on the top ten among 250,000 drawers, and how long they take.

If `MEMCASTLE_BENCH_BASELINE` names the Python of an earlier version, that one fills and searches the palaces first,
and they are then migrated.
"""

import json
import os
import sys
from pathlib import Path
from statistics import mean
from typing import Any

from benchmarks.harness import Bench, report, skip
from support.postgres import HOW_TO_GET_ONE, cluster_if_any

_SCRIPT = Path(__file__).with_name("zipf_palace.py")

Homes = dict[str, dict[str, str]]
"""The environment of each backend, by its name."""

Results = dict[str, dict[str, list[dict[str, Any]]]]
"""What the script's `search` printed, by the name of the backend."""


def run(bench: Bench) -> None:
    with cluster_if_any() as cluster:
        if cluster is None:
            return skip(HOW_TO_GET_ONE)
        url = cluster.new_database()
        homes = {"SQLite": bench.new_home(), "PostgreSQL": bench.new_home(MEMCASTLE_STORE_URL=url)}
        baseline = os.environ.get("MEMCASTLE_BENCH_BASELINE")
        for home in homes.values():
            bench.command(home, baseline or sys.executable, _SCRIPT, "fill")
        cluster.execute("VACUUM ANALYZE", url)  # As the server would soon do by itself.
        before = None
        if baseline:
            before = _search(bench, homes, baseline)
            for name, home in homes.items():
                report(f"migration, {name}", bench.memcastle(home, "migrate").seconds, "s")
            cluster.execute("VACUUM ANALYZE", url)
        return _report(_search(bench, homes, sys.executable), before)


def _search(bench: Bench, homes: Homes, python: str) -> Results:
    return {name: json.loads(bench.command(home, python, _SCRIPT, "search").output) for name, home in homes.items()}


def _report(results: Results, before: Results | None) -> None:
    for kind in results["SQLite"]:
        report(f"{kind}: fewest shared of the top 10", _fewest_shared(results, kind), at_least=9)
        if before:
            report("  in the baseline", _fewest_shared(before, kind))
        for name in results:
            seconds = _mean_seconds(results, name, kind)
            report(f"  mean search, {name}", seconds * 1e3, "ms")
            if before:
                report("    that / the baseline's", seconds / _mean_seconds(before, name, kind), "×")


def _fewest_shared(results: Results, kind: str) -> int:
    pairs = zip(results["SQLite"][kind], results["PostgreSQL"][kind], strict=True)
    return min(len(set(one["top"]) & set(other["top"])) for one, other in pairs)


def _mean_seconds(results: Results, name: str, kind: str) -> float:
    return mean(float(search["seconds"]) for search in results[name][kind])
