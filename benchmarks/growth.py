"""Ten times the input: 300 MB in 20,000 files, beside 30 MB in 2,000."""

import shutil

from benchmarks.corpus import write_corpus
from benchmarks.harness import Bench, compare, report

ROUNDS = 3


def run(bench: Bench) -> None:
    small = write_corpus(bench.scratch / "corpus", 2_000, 30)
    large = write_corpus(bench.scratch / "large", 20_000, 300)
    once, tenfold = [], []
    for _ in range(ROUNDS):
        once.append(bench.memcastle(bench.new_home(), "mine", small))
        home = bench.new_home()
        tenfold.append(bench.memcastle(home, "mine", large))
        shutil.rmtree(home["HOME"])
    compare("time", tenfold, once, at_most=12)
    peak_mb = max(mine.peak_mb for mine in tenfold)
    report("largest process", peak_mb, "MB", at_most=200)
    report("that / the smaller mine's", peak_mb / max(mine.peak_mb for mine in once), "×", at_most=1.5)
    shutil.rmtree(large)
