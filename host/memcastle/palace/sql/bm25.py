"""The parts of BM25 as SQLite's FTS5 defines it, for code that must give the same scores without it."""

import math

K1 = 1.2
B = 0.75

_MIN_IDF = 1e-6


def idf_of(weight: float) -> float:
    """Return the weight that FTS5 would give a phrase. It takes `log(odds)` where the host has `log(1 + odds)`."""
    return math.log(max(math.expm1(weight), 1)) or _MIN_IDF
