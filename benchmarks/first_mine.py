"""A first mine of Python's standard library, about 30 MB in files of uneven size, beside the floor script."""

from benchmarks.corpus import copy_library
from benchmarks.harness import Bench, compare, palace_file, report

ROUNDS = 7


def run(bench: Bench) -> None:
    tree = copy_library(bench.scratch / "library")
    text_bytes = sum(path.stat().st_size for path in tree.rglob("*.py"))
    floors, mines = [], []
    for _ in range(ROUNDS):
        floors.append(bench.script(bench.new_home(), "floor", tree))
        home = bench.new_home()
        mines.append(bench.memcastle(home, "mine", tree))
    report("text", text_bytes / 1e6, "MB")
    report("documents filed", mines[0].result["documents"])
    compare("mine / floor", mines, floors, at_most=1.7)
    report("largest process", max(mine.peak_mb for mine in mines), "MB", at_most=200)
    palace_bytes = sum(path.stat().st_size for path in palace_file(home).parent.glob("palace.db*"))
    report("palace / text", palace_bytes / text_bytes, "×", at_most=2)
