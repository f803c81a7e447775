"""Ten times the input: 300 MB in 20,000 files, beside 30 MB in 2,000."""

import shutil
from statistics import median

from benchmarks.corpus import write_corpus
from benchmarks.harness import Bench, report


def run(bench: Bench) -> None:
    small = write_corpus(bench.scratch / "corpus", 2_000, 30)
    large = write_corpus(bench.scratch / "large", 20_000, 300)
    before = bench.memcastle(bench.new_home(), "mine", small)
    tenfold = bench.memcastle(home := bench.new_home(), "mine", large)
    runs = [before, *(bench.memcastle(bench.new_home(), "mine", small) for _ in range(2))]
    report("time", tenfold.seconds / median(each.seconds for each in runs), "×", at_most=12)
    report("largest process", tenfold.peak_mb / median(each.peak_mb for each in runs), "×", at_most=1.5)
    for folder in (large, home["HOME"]):
        shutil.rmtree(folder)
