"""Fill a palace with drawers of Zipfian words, or search it: `python zipf_palace.py fill|search`.

It is a script of its own, so that the Python of another version of memcastle can run it too.
"""

import json
import random
import sys
import time
from contextlib import closing
from itertools import accumulate
from typing import Any

from memcastle import Castle
from memcastle_conformance.backends.clerk import Clerk

DRAWERS = 250_000
_PAGE = 1_000
_NOTES_PER_PAGE = 2
_TIED_PER_PAGE = 20
_ROUNDS = 3
_VOCABULARY = [f"w{rank}x" for rank in range(1, 30_001)]
_CUMULATIVE_WEIGHTS = list(accumulate(1 / rank for rank in range(1, len(_VOCABULARY) + 1)))

# By kind: the text and the filter of each search. A word's number is its rank by frequency.
SEARCHES: dict[str, list[tuple[str, dict[str, Any]]]] = {
    "one common word": [(f"w{rank}x", {}) for rank in (1, 2, 5, 10, 20, 50, 100, 300)],
    "several words": [(text, {}) for text in ("w3x w40x", "w15x w90x w700x", "w1x w60x w61x", '"w4x w7x" w30x')],
    "with a filter": [
        ("w6x", {"room": "room3"}),
        ("w25x w80x", {"room": "room0"}),
        ("w12x", {"room": "notes"}),
        ("w8x", {"source_kind": "file"}),
    ],
    "scores that tie": [("tied", {}), ("tied", {"room": "room1"})],
}


def fill(castle: Castle) -> None:
    """File the same drawers every time: mostly short, of uneven length, some with titles, and a few notes."""
    rng = random.Random(0)

    def text_of(length: int) -> str:
        return " ".join(rng.choices(_VOCABULARY, cum_weights=_CUMULATIVE_WEIGHTS, k=length))

    castle.migrate()
    with closing(Clerk(castle._context.palace)) as clerk:
        for first in range(0, DRAWERS, _PAGE):
            documents = []
            for number in range(first, first + _PAGE):
                text = text_of(3 + int(rng.lognormvariate(3, 0.8)))
                title = text_of(3) if number % 3 == 0 else None
                if number < first + _TIED_PER_PAGE:
                    text = f"tied n{number}"
                    title = None
                documents.append(clerk.document(str(number), text, title=title, room=f"room{number % 10}"))
            clerk.commit(*documents)
            for _ in range(_NOTES_PER_PAGE):
                clerk.note(text_of(rng.randint(5, 60)))


def search(castle: Castle) -> None:
    """Print, by kind of search, the top ten of each one and its best time in seconds."""
    results: dict[str, list[dict[str, Any]]] = {}
    for kind, searches in SEARCHES.items():
        for text, where in searches:
            spans = []
            for _ in range(_ROUNDS):
                began = time.perf_counter()
                hits = castle.search(text, limit=10, ranking="lexical", **where)
                spans.append(time.perf_counter() - began)
            top = [hit.drawer.content_hash for hit in hits]
            results.setdefault(kind, []).append({"top": top, "seconds": min(spans)})
    print(json.dumps(results))


if __name__ == "__main__":
    with Castle() as opened:
        {"fill": fill, "search": search}[sys.argv[1]](opened)
