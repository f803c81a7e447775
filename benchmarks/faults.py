"""3,000 commands, each killed or failed at one step, run again, and compared with an undisturbed run."""

import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from benchmarks.harness import Bench, report, skip
from support.faults import SCENARIOS
from support.faults.injecting import Injector, build_library, can_inject, preload_into_forks
from support.faults.scenario import Scenario
from support.postgres import Cluster, cluster_if_any

ROUNDS = 3_000

_SHOWN_CHARS = 800

Fault = tuple[str, int]


@dataclass
class Tally:
    rounds: int = 0
    noticed: int = 0
    """In the others, the command got past the fault."""
    lost: int = 0


def run(bench: Bench) -> None:
    if not can_inject():
        return skip("injecting faults needs Linux and a C compiler")
    began = time.perf_counter()
    library = build_library(bench.scratch)
    workers = ProcessPoolExecutor(
        mp_context=multiprocessing.get_context("spawn"), initializer=preload_into_forks, initargs=[library]
    )
    with cluster_if_any() as cluster, workers:
        kinds = [kind for kind in SCENARIOS if cluster or not kind.needs_server]
        scenarios = list(workers.map(partial(_prepare, bench.scratch, library, cluster), kinds))
        tallies = workers.map(_play, scenarios, _share_out(scenarios))

        total = Tally()
        print("| Command | Steps | Rounds | Stopped by the fault | Lost, doubled or leaked anything |")
        print("|---|---|---|---|---|")
        for scenario, tally in zip(scenarios, tallies, strict=True):
            title = "The same in PostgreSQL" if scenario.needs_server else scenario.title
            _print_row(title, f"{len(scenario.steps):,}", tally)
            total.rounds += tally.rounds
            total.noticed += tally.noticed
            total.lost += tally.lost
        _print_row("All", "", total)
    report("rounds", total.rounds, at_least=ROUNDS)
    report("rounds that lost, doubled or leaked something", total.lost, at_most=0)
    report("time", (time.perf_counter() - began) / 60, "minutes")
    return None


def _prepare(scratch: Path, library: Path, cluster: Cluster | None, kind: type[Scenario]) -> Scenario:
    folder = scratch / kind.__name__
    folder.mkdir()
    return kind(folder, scratch / "cache", Injector(library, folder / "steps", may_fork=True), cluster)


def _share_out(scenarios: list[Scenario]) -> list[list[Fault]]:
    """Give each scenario the same number of rounds. What one with few steps cannot use goes to the others."""
    faults = {scenario: scenario.faults(seed=0) for scenario in scenarios}
    rounds_left = ROUNDS
    for served, scenario in enumerate(sorted(scenarios, key=lambda scenario: len(faults[scenario]))):
        share = rounds_left // (len(scenarios) - served)
        faults[scenario] = faults[scenario][:share]
        rounds_left -= len(faults[scenario])
    return list(faults.values())


def _play(scenario: Scenario, faults: list[Fault]) -> Tally:
    tally = Tally(rounds=len(faults))
    for fault in faults:
        try:
            tally.noticed += scenario.survive(*fault)
        except Exception as error:
            print(f"  {error!r} {getattr(error, '__notes__', fault)}"[:_SHOWN_CHARS], flush=True)
            tally.lost += 1
    return tally


def _print_row(title: str, steps: str, tally: Tally) -> None:
    print(f"| {title} | {steps} | {tally.rounds:,} | {tally.noticed:,} | {tally.lost} |", flush=True)
