"""Mining 100,000 files that have not changed, beside a Python script that walks them with `stat`."""

import os
import shutil
import time

from benchmarks.corpus import write_corpus
from benchmarks.harness import Bench, compare, report

FILES, ROUNDS = 100_000, 7
WALK = """
import os, sys
for folder, _, names in os.walk(sys.argv[1]):
    for name in names:
        os.stat(os.path.join(folder, name))
"""


def run(bench: Bench) -> None:
    tree, home = write_corpus(bench.scratch / "tree", FILES, 10), bench.new_home()
    os.sync()
    time.sleep(3)  # A file that has only just been written is never trusted to be unchanged.
    report("first mine", bench.memcastle(home, "mine", tree).seconds, "s")
    report("the first unchanged run", bench.memcastle(home, "mine", tree).seconds, "s")
    walks, unchanged, edited = [], [], []
    for _ in range(ROUNDS):
        walks.append(bench.python(home, "-c", WALK, tree))
        unchanged.append(bench.memcastle(home, "mine", tree))
    report("unchanged documents", unchanged[0].result["unchanged"])
    compare("mine / walk", unchanged, walks, at_most=2.5)
    report("largest process", max(mine.peak_mb for mine in unchanged), "MB", at_most=200)
    for number in range(ROUNDS):
        (tree / "part500" / "file50000.py").write_text(f"edits = {number}\n")
        edited.append(bench.memcastle(home, "mine", tree))
        assert edited[-1].result["documents"] == 1
    compare("with one file edited / walk", edited, walks)
    shutil.rmtree(tree)
