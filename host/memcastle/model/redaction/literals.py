"""Find many literals in a text at once, whatever their letter case."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from importlib.util import find_spec
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ahocorasick_rs import BytesAhoCorasick

Hit = tuple[int, int, int]
"""The number of a literal, and where it starts and ends."""

_AUTOMATON_FROM_BYTES = 10_000  # For less than this in all, as in a `note`, the automaton is not worth importing.
_SHORT_TEXT_BYTES = 20_000


class Literals:
    """A list of ASCII literals, each of three characters or more."""

    def __init__(self, literals: Sequence[str]) -> None:
        self._literals = [literal.lower().encode() for literal in literals]
        self._searched_bytes = 0

    def find(self, text: str) -> list[Hit]:
        """Return every occurrence, overlapping ones too, in the order of their ends."""
        # One byte for each character, so that an offset in the bytes is an offset in the text.
        data = text.encode("ascii", "replace").lower()
        self._searched_bytes += len(data)
        if self._searched_bytes < _AUTOMATON_FROM_BYTES or self._automaton is None:
            return self._find_one_by_one(data)
        # The automaton gives up the interpreter's lock for `bytes` alone. A short text is not worth waiting for it.
        haystack = bytearray(data) if len(data) < _SHORT_TEXT_BYTES else data
        return self._automaton.find_matches_as_indexes(haystack, overlapping=True)

    @cached_property
    def _automaton(self) -> "BytesAhoCorasick | None":
        """The automaton, or `None` on a Python for which ahocorasick-rs has no wheel."""
        if find_spec("ahocorasick_rs") is None:
            return None
        from ahocorasick_rs import BytesAhoCorasick, Implementation

        return BytesAhoCorasick(self._literals, implementation=Implementation.DFA)

    @cached_property
    def _numbers_by_head(self) -> dict[tuple[int, ...], list[int]]:
        """The literals' numbers, by their first three bytes."""
        numbers = defaultdict(list)
        for number, literal in enumerate(self._literals):
            numbers[tuple(literal[:3])].append(number)
        return numbers

    def _find_one_by_one(self, data: bytes) -> list[Hit]:
        """Look for only those literals whose first three bytes are in the data."""
        hits = []
        for head in self._numbers_by_head.keys() & zip(data, data[1:], data[2:], strict=False):
            for number in self._numbers_by_head[head]:
                literal = self._literals[number]
                start = data.find(literal)
                while start >= 0:
                    hits.append((number, start, start + len(literal)))
                    start = data.find(literal, start + 1)
        return sorted(hits, key=lambda hit: (hit[2], hit[1], hit[0]))
