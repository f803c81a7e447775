"""Mining thousands of ordinary transcripts: for the first time, unchanged, and after one of them has grown."""

import os
import time
from pathlib import Path

from benchmarks.agent_history import RECORDED, write_history
from benchmarks.harness import Bench, compare, palace_file, report, skip
from support.transcripts import Claude

FIRST_ROUNDS = 5
LATER_ROUNDS = 21


def run(bench: Bench) -> None:
    if not RECORDED.is_dir():
        skip(f"it needs the recorded sessions in {RECORDED}")
        return
    history = write_history(bench.scratch / "history")
    sizes = [path.stat().st_size for path in history.rglob("*.jsonl")]
    report("transcripts", len(sizes))
    report("their size", sum(sizes) / 1e6, "MB")
    os.sync()
    time.sleep(3)  # A file that has only just been written is never trusted to be unchanged.
    home = measure_first_mine(bench, history)
    measure_later_mines(bench, history, home)


def measure_first_mine(bench: Bench, history: Path) -> dict[str, str]:
    """Report on first mines, and return the home folder of the last."""
    parses, mines = [], []
    for _ in range(FIRST_ROUNDS):
        home = bench.new_home()
        bench.memcastle(home, "source", "enable", "claude")
        parses.append(bench.script(home, "parse_only", history))
        mines.append(bench.memcastle(home, "mine", "claude", history))
    report("documents filed", mines[0].result["documents"])
    compare("first mine / parsing the JSON", mines, parses, at_most=4)
    report("cores kept busy", sum(mine.cpu_seconds for mine in mines) / sum(mine.seconds for mine in mines))
    report("largest process", max(mine.peak_mb for mine in mines), "MB", at_most=200)
    return home


def measure_later_mines(bench: Bench, history: Path, home: dict[str, str]) -> None:
    bare, unchanged, grown = [], [], []
    report("the first unchanged run", bench.memcastle(home, "mine", "claude", history).seconds, "s")
    for _ in range(LATER_ROUNDS):
        bare.append(bench.script(home, "bare_search", palace_file(home), "flicker"))
        unchanged.append(bench.memcastle(home, "mine", "claude", history))
        assert unchanged[-1].result["documents"] == 0
    compare("unchanged / the bare script", unchanged, bare, at_most=7)

    session = Claude("growing")
    transcript = history / "-work-project0" / "growing.jsonl"
    for number in range(LATER_ROUNDS):
        transcript.write_text(str(session.user(f"What comes after {number}?").assistant(f"{number + 1} does.")))
        grown.append(bench.memcastle(home, "mine", "claude", history))
        assert grown[-1].result["documents"] == 1
    transcript.unlink()
    compare("one more exchange / the bare script", grown, bare)
