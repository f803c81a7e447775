"""Find the lines of a stored text in the file that it was mined from.

The two differ where a secret or base64 was left out, where the source added or moved lines, and where the file has
been edited since. A line that cannot be placed gets no number, since a wrong one misleads.
"""

import re
from collections import Counter, defaultdict
from functools import cached_property
from itertools import groupby

LineNumbers = list[int | None]
"""For each line of a stored text, its number in the file, from 1, if that can be told."""

_LEFT_OUT = re.compile(r"\[(?:redacted(?::[a-z0-9-]+)?|binary data|forgotten)\]")
_WORD = re.compile(r"\w+")
_MAX_SCANNED_LINES = 1_000_000  # In one file, for all the lines that have a part left out.
_TELLING_CHARS = 100  # A shorter text may be part of some other line by chance.
_MAX_SEARCHES = 200  # In one file, for the texts that do not follow straight on the one before.


def lines_of(text: str) -> list[str]:
    """Return a text's lines. A line feed at its end starts no further one."""
    return text.removesuffix("\n").split("\n")


class FileLines:
    """The text of a file, with line feeds for line ends, in which stored texts are looked up."""

    def __init__(self, text: str) -> None:
        self._text = "\n" + text  # So every line follows a line feed, and their count is its number.
        self._scans_left = _MAX_SCANNED_LINES
        self._searches_left = _MAX_SEARCHES
        self._last_end = 1
        self._last_line = 1
        """Where the last text that was found whole ends, and on which line."""

    def line_count(self) -> int:
        """Return how many lines the file has."""
        return self._text.removesuffix("\n").count("\n")

    def numbers(self, stored: str) -> LineNumbers:
        """Return the number of each line of a stored text. Give the texts of one file in their order."""
        stored = stored.replace("\r\n", "\n")
        lines = [line.strip() for line in lines_of(stored)]
        first = self._find_whole(stored)
        if first is not None:
            return list(range(first, first + len(lines)))

        numbers = self._unique_lines(lines)
        self._extend(lines, numbers)
        self._place_lines_with_omissions(lines, numbers)
        self._extend(lines, numbers)
        self._place_edited_lines(lines, numbers)
        return numbers

    @cached_property
    def _lines(self) -> list[str]:
        """The lines without their indentation, each at the index of its number."""
        return [line.strip() for line in lines_of(self._text)]

    @cached_property
    def _numbers_by_line(self) -> dict[str, list[int]]:
        numbers = defaultdict(list)
        for number, line in enumerate(self._lines):
            numbers[line].append(number)
        return numbers

    def _find_whole(self, stored: str) -> int | None:
        """Return the line on which the file has just this text, after the last one that was found."""
        start = self._last_end
        if self._text.startswith(stored, start):
            found = start
        elif self._searches_left > 0:
            self._searches_left -= 1
            found = self._search(stored, start)
        else:
            return None
        if found < 0:
            return None
        first = self._last_line + self._text.count("\n", start, found)
        self._last_end = found + len(stored)
        self._last_line = first + stored.count("\n")
        return first

    def _search(self, stored: str, start: int) -> int:
        """Return where a text starts a line, or -1. A long one may start within a line, since long lines are cut."""
        line_feed = self._text.find("\n" + stored, start)
        if line_feed >= 0:
            return line_feed + 1
        return self._text.find(stored, start) if len(stored) >= _TELLING_CHARS else -1

    def _unique_lines(self, lines: list[str]) -> LineNumbers:
        """Number the lines that each of the two texts has just once."""
        counts = Counter(lines)
        numbers: LineNumbers = []
        for line in lines:
            in_file = self._numbers_by_line.get(line, [])
            is_unique = line != "" and counts[line] == len(in_file) == 1
            numbers.append(in_file[0] if is_unique else None)
        return numbers

    def _extend(self, lines: list[str], numbers: LineNumbers) -> None:
        """Number the neighbours of numbered lines, downwards and then upwards, as far as the file agrees."""
        taken = set(numbers)
        for step, places in ((1, range(1, len(lines))), (-1, range(len(lines) - 2, -1, -1))):
            for place in places:
                neighbour = numbers[place - step]
                if numbers[place] is not None or neighbour is None:
                    continue
                number = neighbour + step
                if number not in taken and 0 < number < len(self._lines) and _fits(lines[place], self._lines[number]):
                    numbers[place] = number
                    taken.add(number)

    def _place_lines_with_omissions(self, lines: list[str], numbers: LineNumbers) -> None:
        """Number each line that has a part left out, if only one line between its numbered neighbours fits it."""
        for places, in_file in self._gaps(numbers):
            for place in places:
                pieces = _LEFT_OUT.split(lines[place])
                if len(pieces) == 1 or len(in_file) > self._scans_left:
                    continue
                self._scans_left -= len(in_file)
                fitting = [number for number in in_file if _has_pieces(self._lines[number], pieces)]
                if not fitting and pieces[0]:  # What was left out may run over several lines, as a key does.
                    fitting = [number for number in in_file if self._lines[number].startswith(pieces[0])]
                if len(fitting) == 1:
                    numbers[place] = fitting[0]

    def _place_edited_lines(self, lines: list[str], numbers: LineNumbers) -> None:
        """Number the lines that were changed where they stand, and have kept half of their words."""
        for places, in_file in self._gaps(numbers):
            if len(places) != len(in_file):
                continue
            for place, number in zip(places, in_file, strict=True):
                words = set(_WORD.findall(lines[place]))
                kept = words.intersection(_WORD.findall(self._lines[number]))
                if kept and 2 * len(kept) >= len(words):
                    numbers[place] = number

    def _gaps(self, numbers: LineNumbers) -> list[tuple[list[int], range]]:
        """Return each run of lines without numbers, and the file's lines that lie between its numbered neighbours."""
        bounds = [None, *numbers, None]
        gaps = []
        for is_gap, run in groupby(range(len(numbers)), lambda place: numbers[place] is None):
            if is_gap:
                places = list(run)
                before = bounds[places[0]] or 0
                after = bounds[places[-1] + 2] or len(self._lines)
                gaps.append((places, range(before + 1, after)))
        return gaps


def _fits(stored: str, line: str) -> bool:
    """Return whether a stored line is this line of the file, but for what was left out of it."""
    pieces = _LEFT_OUT.split(stored)
    return stored == line or (len(pieces) > 1 and _has_pieces(line, pieces))


def _has_pieces(line: str, pieces: list[str]) -> bool:
    """Return whether a line is these pieces in order, with anything between them. Empty pieces alone prove nothing."""
    if not (line.startswith(pieces[0]) and line.endswith(pieces[-1]) and any(pieces)):
        return False
    position = 0
    for piece in pieces:
        position = line.find(piece, position)
        if position < 0:
            return False
        position += len(piece)
    return True
