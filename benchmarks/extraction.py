"""Built-in extraction beside the first mine of the same text, and at ten times the text."""

import shutil
from itertools import islice
from pathlib import Path

from benchmarks.corpus import write_corpus
from benchmarks.harness import Bench, Measured, report
from support.extraction import minutes

FILES = 500
SENTENCES = 50  # About 4 KB, which is one drawer.
USUAL = 0.1  # The share of sentences with a name. It gives 1.5 mentions to the KB, where LoCoMo's conversations have 1.
DENSE = 1 / 3


def run(bench: Bench) -> None:
    folder = bench.scratch / "minutes"
    small = _measure(bench, "prose", _write_minutes(folder, FILES, USUAL))
    large = _measure(bench, "ten times the prose", _write_minutes(folder, 10 * FILES, USUAL))
    report("ten times the text / once: time", large.seconds / small.seconds, "×", at_most=12)
    report("ten times the text / once: CPU time", large.cpu_seconds / small.cpu_seconds, "×", at_most=12)
    _measure(bench, "prose that is dense with names", _write_minutes(folder, 10 * FILES, DENSE))
    _measure(bench, "code", write_corpus(bench.scratch / "extraction-code", 700, 10))


def _write_minutes(folder: Path, files: int, with_names: float) -> Path:
    """Write prose in which the number of distinct names grows with the text."""
    folder.mkdir()
    for number, text in enumerate(islice(minutes(0, SENTENCES, with_names), files)):
        (folder / f"{number}.md").write_text(text)
    return folder


def _measure(bench: Bench, label: str, folder: Path) -> Measured:
    """Mine a folder into a new palace and extract from it. Report on both, and return the extraction's figures."""
    home = bench.new_home()
    mine = bench.memcastle(home, "mine", folder)
    extract = bench.memcastle(home, "extract")
    assert (extract.result["drawers"], extract.result["failed"]) == (mine.result["created"], 0)

    report(label, sum(path.stat().st_size for path in folder.rglob("*.*")) / 1e6, "MB")
    report("  mentions", extract.result["entities"])
    report("  facts", extract.result["relations"])
    report("  memcastle mine", mine.seconds, "s")
    report("  memcastle extract", extract.seconds, "s")
    report("  extract / mine: time", extract.seconds / mine.seconds, "×", at_most=2)
    report("  extract / mine: CPU time", extract.cpu_seconds / mine.cpu_seconds, "×", at_most=2)
    report("  its memory", extract.peak_mb, "MB")
    report("  with nothing to read", bench.memcastle(home, "extract").seconds, "s")
    shutil.rmtree(folder)
    return extract
