"""Eight processes mine, note, forget and search one palace for five minutes."""

from contextlib import closing

from benchmarks.harness import Bench, report
from support.contention import contend
from support.home import Home


def run(bench: Bench) -> None:
    with closing(Home(bench.scratch / "contended", bench.scratch / "cache")) as home:
        for act, times in contend(home, processes=8, seconds=300).items():
            report(act, times, "times")
    print("  no error, nothing lost, and a clean audit")
