"""Forget one note in an embedded palace, and in one of ten times the size, beside the searches around it."""

import hashlib
import json
import shutil
from array import array
from contextlib import closing
from typing import Any

from benchmarks.corpus import write_corpus
from benchmarks.harness import Bench, compare, report, report_median
from memcastle import Castle
from support.embeddings import reply_with
from support.server import Server

DIMENSIONS = 64
ROUNDS = 3


def run(bench: Bench) -> None:
    with closing(Server(_embed)) as server:
        small = _measure(bench, server.url, megabytes=4)
        large = _measure(bench, server.url, megabytes=40)
    compare("forget at ten times the palace / at one", large, small)


def _measure(bench: Bench, url: str, megabytes: int) -> list[float]:
    """Report on a palace of so much text, and return the CPU time of each `forget` in it."""
    corpus = write_corpus(bench.scratch / "forget", 50 * megabytes, megabytes)
    settings = {"PROVIDER": "openai", "URL": f"{url}/v1", "MODEL": "random"}
    home = bench.new_home(**{f"MEMCASTLE_EMBEDDINGS_{key}": value for key, value in settings.items()})
    with Castle(environ=home) as castle:
        notes = [castle.note(f"The code of vault {number} is a secret.").drawer.id for number in range(ROUNDS)]
    bench.memcastle(home, "mine", corpus)
    report(f"{megabytes} MB of text: vectors", bench.memcastle(home, "embed").result["embedded"])

    def cpu_seconds(*words: str) -> float:
        return bench.memcastle(home, *words).cpu_seconds

    search = ("search", "open a file", "--ranking", "semantic")
    searches_before = [cpu_seconds(*search) for _ in range(ROUNDS)]
    embeds_before = [cpu_seconds("embed") for _ in range(ROUNDS)]
    forgets, searches_after, embeds_after = [], [], []
    for note in notes:
        forgets.append(cpu_seconds("forget", note, "--yes"))
        searches_after.append(cpu_seconds(*search))
        embeds_after.append(cpu_seconds("embed"))
    report_median("forget, in CPU time", forgets, "s")
    compare("the first search after it / one before", searches_after, searches_before, at_most=1.3)
    compare("the first embed after it / one with nothing to do", embeds_after, embeds_before, at_most=1.3)
    for folder in (corpus, home["HOME"]):
        shutil.rmtree(folder)
    return forgets


def _embed(request: Any) -> Any:
    """Answer as an embedding server would, with a random vector for each text."""
    texts = json.loads(request.body)["input"]
    return reply_with([list(array("b", hashlib.shake_128(text.encode()).digest(DIMENSIONS))) for text in texts])
