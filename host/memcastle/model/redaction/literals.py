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

_SHORT_TEXT_BYTES = 300


class Literals:
    """A list of ASCII literals, each of three characters or more."""

    def __init__(self, literals: Sequence[str]) -> None:
        self._literals = [literal.lower().encode() for literal in literals]
        self._numbers_by_head: dict[tuple[int, ...], list[int]] = defaultdict(list)
        for number, literal in enumerate(self._literals):
            self._numbers_by_head[literal[0], literal[1], literal[2]].append(number)

    def find(self, text: str) -> list[Hit]:
        """Return every occurrence, overlapping ones too, in the order of their ends."""
        # One byte for each character, so that an offset in the bytes is an offset in the text.
        data = text.encode("ascii", "replace").lower()
        # The automaton gives up the interpreter's lock, which would cost a short text far more than it saves.
        if len(data) < _SHORT_TEXT_BYTES or self._automaton is None:
            return self._find_one_by_one(data)
        return self._automaton.find_matches_as_indexes(data, overlapping=True)

    @cached_property
    def _automaton(self) -> "BytesAhoCorasick | None":
        """The automaton, or `None` on a Python for which ahocorasick-rs has no wheel."""
        if find_spec("ahocorasick_rs") is None:
            return None
        from ahocorasick_rs import BytesAhoCorasick, Implementation

        return BytesAhoCorasick(self._literals, implementation=Implementation.DFA)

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
