"""A first mine of 30 MB in 2,000 files, beside the floor script."""

from pathlib import Path
from statistics import median

from benchmarks.corpus import write_corpus
from benchmarks.harness import Bench, report

ROUNDS = 5
MEGABYTES = 30


def run(bench: Bench) -> None:
    corpus = write_corpus(bench.scratch / "corpus", 2_000, MEGABYTES)
    floors, mines = [], []
    for _ in range(ROUNDS):
        floors.append(bench.python(bench.new_home(), Path(__file__).with_name("floor.py"), corpus))
        mines.append(bench.memcastle(home := bench.new_home(), "mine", corpus))
    floor, mine = (median(each.seconds for each in runs) for runs in (floors, mines))
    report("documents filed", mines[0].result["documents"])
    report("floor script", floor, "s")
    report("memcastle mine", mine, "s")
    report("mine / floor", mine / floor, "×", at_most=2)
    report("largest process", max(each.peak_mb for each in mines), "MB", at_most=300)
    size = sum(path.stat().st_size for path in Path(home["HOME"]).rglob("palace.db*"))
    report("palace / text", size / (MEGABYTES * 1e6), "×", at_most=2)
    report("second run / floor", bench.memcastle(home, "mine", corpus).seconds / floor, "×")
