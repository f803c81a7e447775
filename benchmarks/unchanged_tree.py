"""Mining 100,000 files that have not changed, beside a Python script that walks them with `stat`."""

import os
import shutil
import time
from statistics import median

from benchmarks.corpus import write_corpus
from benchmarks.harness import Bench, report

FILES, ROUNDS = 100_000, 5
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
    rounds = [(bench.python(home, "-c", WALK, tree), bench.memcastle(home, "mine", tree)) for _ in range(ROUNDS)]
    walk, mine = (median(each.seconds for each in runs) for runs in zip(*rounds, strict=True))
    report("unchanged documents", rounds[0][1].result["unchanged"])
    report("walk with stat", walk, "s")
    report("mine / walk", mine / walk, "×", at_most=3)
    shutil.rmtree(tree)
