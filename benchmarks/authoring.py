"""An author's loop, edit then `source test`, beside a mine of an unchanged small folder."""

from statistics import median

from benchmarks.corpus import write_corpus
from benchmarks.harness import Bench, report

ROUNDS = 9


def run(bench: Bench) -> None:
    home, project = bench.new_home(), bench.scratch / "my-notes"
    folder = write_corpus(bench.scratch / "small", 30, 0.378)
    bench.memcastle(home, "source", "init", project)
    bench.memcastle(home, "mine", folder)
    mines, tests = [], []
    for number in range(ROUNDS):
        mines.append(bench.memcastle(home, "mine", folder).seconds)
        with open(project / "source.py", "a") as source:
            source.write(f"# Edit {number}\n")
        tests.append(bench.memcastle(home, "source", "test", project).seconds)
    report("mine of 30 unchanged files", median(mines), "s")
    report("source test / that mine", median(tests) / median(mines), "×", at_most=2)
