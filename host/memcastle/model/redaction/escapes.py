"""Undo one level of the escapes that JSON and most programming languages write in strings."""

import re
from bisect import bisect_right
from functools import cached_property

_ESCAPE = re.compile(r"""\\(?:["'\\/nrt]|u[0-9A-Fa-f]{4})""")
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t"}


class Unescaped:
    """A text with a character in place of each escape, which can lead an offset back to the original."""

    def __init__(self, original: str) -> None:
        self._original = original
        self.text = _ESCAPE.sub(_character, original)

    def origin(self, offset: int) -> int:
        """Return the offset in the original that an offset in `text` comes from. It is never inside an escape."""
        starts, shifts = self._regions
        return offset + shifts[bisect_right(starts, offset) - 1]

    @cached_property
    def _regions(self) -> tuple[list[int], list[int]]:
        """The offset in `text` after each escape, and how much longer the original is up to there."""
        starts = [0]
        shifts = [0]
        for escape in _ESCAPE.finditer(self._original):
            shift = shifts[-1] + len(escape[0]) - 1
            starts.append(escape.end() - shift)
            shifts.append(shift)
        return starts, shifts


def _character(escape: re.Match[str]) -> str:
    letter = escape[0][1]
    if letter == "u":
        return chr(int(escape[0][2:], 16))
    return _CONTROLS.get(letter, letter)
