"""An author's loop, edit then `source test`, beside a mine of a small folder in which one file was edited."""

from benchmarks.corpus import write_corpus
from benchmarks.harness import Bench, compare

ROUNDS = 9


def run(bench: Bench) -> None:
    home, project = bench.new_home(), bench.scratch / "my-notes"
    folder = write_corpus(bench.scratch / "small", 30, 0.378)
    bench.memcastle(home, "source", "init", project)
    bench.memcastle(home, "mine", folder)
    mines, tests = [], []
    for number in range(ROUNDS):
        (folder / "edited.md").write_text(f"Edit {number}")
        mines.append(bench.memcastle(home, "mine", folder).seconds)
        with open(project / "source.py", "a") as source:
            source.write(f"# Edit {number}\n")
        tests.append(bench.memcastle(home, "source", "test", project).seconds)
    compare("source test / a mine of one edited file", tests, mines, at_most=2)
