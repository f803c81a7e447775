"""How long it takes to mine a repository's history, beside `git log --name-only`."""

import subprocess
from collections import defaultdict
from functools import partial
from pathlib import Path

from benchmarks.harness import Bench, Measured, report, report_median, skip
from support.git import Repo

_LONG_HISTORY = 20_000
_ROUNDS = 3


def measure(bench: Bench, what: str, repo: Repo) -> None:
    report(f"{what}: commits", int(repo.git("rev-list", "--count", "HEAD")))
    repo.now = int(repo.git("log", "-1", "--format=%ct")) + 60
    logs = []
    mines: dict[str, list[Measured]] = defaultdict(list)
    for number in range(_ROUNDS):
        home = bench.new_home()
        bench.memcastle(home, "source", "enable", "git")
        mine = partial(bench.memcastle, home, "mine", "git", repo.path)
        logs.append(bench.command(home, "git", "-C", repo.path, "log", "--name-only").seconds)
        mines["first mine"].append(mine())
        mines["unchanged"].append(mine())
        repo.commit("Add a file", {f"new{number}.txt": "new"})
        mines["after a commit"].append(mine())
        repo.commit("Add a file, amended", {}, "--amend")
        mines["after an amend"].append(mine())
    report_median("  git log --name-only", logs, "s")
    for step, runs in mines.items():
        report_median(f"  {step}", [run.seconds for run in runs], "s")
    report("  largest process", max(run.peak_mb for runs in mines.values() for run in runs), "MB", at_most=200)


def run(bench: Bench) -> None:
    checkout = Path(__file__).parents[1]
    clone = bench.scratch / "own-history"
    if subprocess.run(["git", "clone", "-q", "--no-local", checkout, clone], capture_output=True).returncode == 0:
        measure(bench, "this repository", Repo(clone, exists=True))
    else:
        skip("this is not a git checkout")
    generated = Repo(bench.scratch / "long-history")
    generated.many(_LONG_HISTORY)
    measure(bench, "generated", generated)
