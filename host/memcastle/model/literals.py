"""Find many literals in a text at once, also on a Python for which ahocorasick-rs has no wheel."""

from collections.abc import Sequence
from importlib.util import find_spec
from typing import Protocol


class LiteralFinder(Protocol):
    """The part of ahocorasick-rs's automaton that redaction uses."""

    def find_matches_as_indexes(self, haystack: bytes, overlapping: bool) -> list[tuple[int, int, int]]:
        """Return each match as its literal's index, its start and its end, in the order of their ends."""


def literal_finder(literals: Sequence[bytes]) -> LiteralFinder:
    """Return the fastest finder of these literals that is installed. Both find the same."""
    if find_spec("ahocorasick_rs") is None:
        return PlainFinder(literals)
    from ahocorasick_rs import BytesAhoCorasick

    return BytesAhoCorasick(literals)


class PlainFinder:
    """A `LiteralFinder` that goes through the text once for each literal. Its matches may always overlap."""

    def __init__(self, literals: Sequence[bytes]) -> None:
        self._literals = literals

    def find_matches_as_indexes(self, haystack: bytes, overlapping: bool) -> list[tuple[int, int, int]]:
        assert overlapping
        matches = []
        for index, literal in enumerate(self._literals):
            start = haystack.find(literal)
            while start >= 0:
                matches.append((index, start, start + len(literal)))
                start = haystack.find(literal, start + 1)
        return sorted(matches, key=lambda match: (match[2], match[1]))
