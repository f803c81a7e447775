"""Mining PDF, DOCX and HTML files of much text, a PDF of large pictures, and all of them unchanged."""

import shutil
from collections import defaultdict
from pathlib import Path

from benchmarks.harness import Bench, Measured, report, report_median
from support.documents import docx, paragraph, pdf

LINE = "Line {} of a report on the pumps, the valves and the pipes between them."
ROUNDS = 3
PAGES = 300
LINES_ON_A_PAGE = 45


def run(bench: Bench) -> None:
    lines = [LINE.format(number) for number in range(PAGES * LINES_ON_A_PAGE)]
    pages = ["\n".join(lines[start : start + LINES_ON_A_PAGE]) for start in range(0, len(lines), LINES_ON_A_PAGE)]
    contents = {
        "300-pages.pdf": pdf(*pages),
        "300-pages.docx": docx("".join(map(paragraph, lines))),
        "300-pages.html": "".join(f"<p>{line}</p>" for line in lines).encode(),
        "300-MiB-of-pictures.pdf": pdf(*lines[:100], picture_bytes=3 << 20),
    }
    mines: dict[str, list[Measured]] = defaultdict(list)
    for _ in range(ROUNDS):
        home = bench.new_home()
        bench.memcastle(home, "source", "enable", "documents")
        folder = Path(home["HOME"], "documents")
        folder.mkdir()
        for name, content in contents.items():
            (folder / name).write_bytes(content)
            mines[name].append(bench.memcastle(home, "mine", "documents", folder))
        mines["them all, unchanged"].append(bench.memcastle(home, "mine", "documents", folder))
        shutil.rmtree(folder)
    for name, runs in mines.items():
        report_median(f"mine of {name}", [run.seconds for run in runs], "s")
        report("  largest process", max(run.peak_mb for run in runs), "MB", at_most=200)
