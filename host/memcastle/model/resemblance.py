"""Measure how much of one text is found again in another."""

from collections.abc import Sequence
from typing import NamedTuple

_SHINGLE_WORDS = 3
_SHORT_TEXT_WORDS = 12  # In a text of up to so many words, one edit breaks most shingles.
_MIN_SHINGLES = 10  # A stock phrase alone is no copy of a longer text that has it.


class Likeness(NamedTuple):
    """How much two texts must have in common."""

    of_shingles: float
    """The share of the shorter text's runs of three words."""
    of_letters: float
    """For two short texts, the share of their letters that are in words that both have."""


def resembles(text: Sequence[str], other: Sequence[str], likeness: Likeness) -> bool:
    """Return whether `other` repeats much of `text`. Both are given as their words."""
    if max(len(text), len(other)) <= _SHORT_TEXT_WORDS:
        in_both = _letters(set(text) & set(other))
        return 2 * in_both > likeness.of_letters * (_letters(set(text)) + _letters(set(other)))
    length = min(_SHINGLE_WORDS, len(text))
    ours = _shingles(text, length)
    theirs = _shingles(other, length)
    shorter = min(len(ours), max(len(theirs), _MIN_SHINGLES))
    in_both = len(ours & theirs)
    return in_both > 0 and in_both >= likeness.of_shingles * shorter


def _letters(words: set[str]) -> int:
    return sum(map(len, words))


def _shingles(words: Sequence[str], length: int) -> set[tuple[str, ...]]:
    return {tuple(words[start : start + length]) for start in range(len(words) - length + 1)}
