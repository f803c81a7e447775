"""1,500 commands, each killed or failed at one step, run again, and compared with an undisturbed run."""

from concurrent.futures import ThreadPoolExecutor

from benchmarks.harness import Bench, report, skip
from support import faults
from support.postgres import cluster_if_any

ROUNDS = 1_500


def run(bench: Bench) -> None:
    if not faults.can_inject():
        return skip("injecting faults needs Linux and a C compiler")
    with cluster_if_any() as cluster:
        scenarios = []
        for kind in (*faults.SCENARIOS, *(faults.WITH_A_SERVER if cluster else ())):
            (folder := bench.scratch / kind.__name__).mkdir()
            scenarios.append(kind(folder, bench.scratch / "cache", cluster if kind in faults.WITH_A_SERVER else None))
        shares, left = {}, ROUNDS
        for at, scenario in enumerate(sorted(scenarios, key=lambda each: len(each.faults(0)))):
            shares[scenario] = scenario.faults(0)[: left // (len(scenarios) - at)]
            left -= len(shares[scenario])
        with ThreadPoolExecutor(2) as pool:
            lost = sum(pool.map(_try_all, [*shares][::-1], [*shares.values()][::-1]))
    report("rounds", ROUNDS - left, at_least=ROUNDS)
    report("rounds that lost, doubled or leaked something", lost, at_most=0)
    return None


def _try_all(scenario: faults.Scenario, chosen: list[tuple[str, int]]) -> int:
    noticed = lost = 0
    for fault in chosen:
        try:
            noticed += scenario.survive(*fault)
        except Exception as error:
            print(f"  {type(scenario).__name__} {fault}: {error!r}"[:600], flush=True)
            lost += 1
    name = f"{type(scenario).__name__}: {len(scenario.steps)} steps; stopped {noticed} times in"
    report(name, len(chosen), "rounds")
    return lost
