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


class Wording:
    """The words of a text, ready to be compared with many others."""

    def __init__(self, words: Sequence[str]) -> None:
        self.words = words
        self._shingles: dict[int, set[tuple[str, ...]]] = {}

    def shingles(self, length: int) -> set[tuple[str, ...]]:
        """Return its runs of so many words, which are worked out only once."""
        if length not in self._shingles:
            starts = range(len(self.words) - length + 1)
            self._shingles[length] = {tuple(self.words[start : start + length]) for start in starts}
        return self._shingles[length]


def resembles(text: Wording, other: Wording, likeness: Likeness) -> bool:
    """Return whether `other` repeats much of `text`."""
    if max(len(text.words), len(other.words)) <= _SHORT_TEXT_WORDS:
        our_words = set(text.words)
        their_words = set(other.words)
        in_both = _letters(our_words & their_words)
        return 2 * in_both > likeness.of_letters * (_letters(our_words) + _letters(their_words))
    length = min(_SHINGLE_WORDS, len(text.words))
    ours = text.shingles(length)
    theirs = other.shingles(length)
    shorter = min(len(ours), max(len(theirs), _MIN_SHINGLES))
    in_both = len(ours & theirs)
    return in_both > 0 and in_both >= likeness.of_shingles * shorter


def _letters(words: set[str]) -> int:
    return sum(map(len, words))
