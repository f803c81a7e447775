"""Read a thread a page at a time. A *position* is a drawer's id and an offset in its text, such as `7f3a2c1+1520`."""

import re
from collections.abc import Iterable, Sequence
from itertools import chain, groupby
from typing import NamedTuple

from memcastle.model.drawers import Drawer
from memcastle.model.errors import InvalidInput, invalid
from memcastle.model.reading import Thread, ThreadView, Turn
from memcastle.services.castle import Castle

_POSITION = re.compile(r"(?P<id>[0-9a-f-]{7,36})\+(?P<offset>\d{1,12})", re.IGNORECASE)
_BREAK_CHARS = 200  # A page ends up to so much earlier, if it can then end with a line or a word.


class Part(NamedTuple):
    """The text of a drawer from the offset `start` on, or the beginning of that."""

    drawer: Drawer
    start: int
    text: str
    line_numbers: Sequence[int | None] = ()
    """For a file, the number of each line of the whole drawer."""

    @property
    def line(self) -> int | None:
        """The number of its first line in the file, if that can be told."""
        place = self.drawer.content.count("\n", 0, self.start)
        return self.line_numbers[place] if place < len(self.line_numbers) else None


class Opened(NamedTuple):
    """A thread, from a position on."""

    thread: Thread
    parts: list[Part]
    """More than the answer has room for, unless the thread ends first."""
    previous: str | None
    """The position just before the first part, unless that starts the thread."""
    first: str | None
    """The position at which the thread starts, if that is further back."""


def write_position(castle: Castle, drawer_id: str, offset: int = 0) -> str:
    """Return the position of an offset in a drawer. That of its start is just its short id."""
    id = castle.drawers.shown_id(drawer_id)
    return f"{id}+{offset}" if offset else id


def split_position(text: str) -> tuple[str, int]:
    """Return the id and the offset of a position. Any other reference has the offset 0."""
    reference = text.strip().strip("`")  # As the digest shows it.
    if reference.startswith("[") and reference.endswith("]"):  # As answers show it.
        reference = reference.strip("[]")
    match = _POSITION.fullmatch(reference)
    return (match["id"], int(match["offset"])) if match else (reference, 0)


def find_position(castle: Castle, position: str) -> tuple[ThreadView, int]:
    """Return the thread that a position or any other reference names, from just before that place, and the offset."""
    reference, offset = split_position(position)
    return castle.threads.read(reference, around=1, to_end=True), offset


def open_thread(castle: Castle, view: ThreadView, offset: int, max_chars: int) -> Opened:
    """Return enough of a thread to fill `max_chars`, from the place that `find_position` found."""
    # The first turn in a drawer says all that is needed of it.
    openings = (next(turns) for _, turns in groupby(view.turns, lambda turn: turn.drawer))
    passed: list[str] = []
    parts: list[Part] = []
    for turn in openings:
        if turn.is_hit or not view.has_hit:
            parts = _read_parts(castle, chain([turn], openings), offset or _offset_of_line(view, turn), max_chars)
            break
        passed.append(turn.drawer)
    if not parts:
        raise invalid("that thread has just changed", "Read it again.")

    if parts[0].start:
        passed.append(parts[0].drawer.id)
    if not passed:
        return Opened(view.thread, parts, None, None)
    previous = write_position(castle, passed[-1])
    first = write_position(castle, _first_drawer(castle, parts[0].drawer) if view.earlier else passed[0])
    return Opened(view.thread, parts, previous, None if first == previous else first)


def _read_parts(castle: Castle, openings: Iterable[Turn], offset: int, max_chars: int) -> list[Part]:
    """Return the drawers that these turns open, the first from `offset` on, until they are more than `max_chars`."""
    parts: list[Part] = []
    chars = 0
    for turn in openings:
        drawer = castle.drawers.get(turn.drawer)
        start = 0 if parts else offset
        if start and start >= len(drawer.content):
            raise past_the_end(drawer, start)
        parts.append(Part(drawer, start, drawer.content[start : start + max_chars + 1], turn.numbers()))
        chars += len(parts[-1].text)
        if chars > max_chars:
            break
    return parts


def past_the_end(drawer: Drawer, offset: int) -> InvalidInput:
    """Return the error for a position at which there is nothing."""
    return invalid(f"the offset {offset} is past the end of {drawer.short_id}", "Give the id without its offset.")


def _offset_of_line(view: ThreadView, hit: Turn) -> int:
    """Return where in its drawer the line starts that the reference named, or 0 if it named none."""
    numbers = hit.numbers()
    if view.hit_line is None or view.hit_line not in numbers:
        return 0
    lines_before = hit.text.split("\n")[: numbers.index(view.hit_line)]
    return sum(len(line) + 1 for line in lines_before)


def _first_drawer(castle: Castle, member: Drawer) -> str:
    """Return the id of the drawer with which a thread starts."""
    return next((turn.drawer for turn in castle.threads.read(member.id).turns), member.id)


def most_chars(parts: Iterable[Part], max_chars: int) -> int:
    """Return the most text that a page of these parts may show. It is all of them only if the thread ends there."""
    return min(sum(len(part.text) for part in parts), max_chars)


def split_parts(parts: Sequence[Part], chars: int) -> tuple[list[Part], Part | None]:
    """Return the parts that hold up to `chars` of text, and the part with which the next page starts, if any."""
    shown: list[Part] = []
    for part in parts:
        if len(part.text) <= chars:
            shown.append(part)
            chars -= len(part.text)
            continue
        if shown and chars < _BREAK_CHARS:
            return shown, part
        end = _break_before(part.text, chars)
        shown.append(part._replace(text=part.text[:end]))
        return shown, part._replace(start=part.start + end, text=part.text[end:])
    return shown, None


def _break_before(text: str, limit: int) -> int:
    """Return where to cut a text: after the last line or else word that ends near `limit`, or else at `limit`."""
    for separator in ("\n", " "):
        place = text.rfind(separator, max(limit - _BREAK_CHARS, 0), limit)
        if place >= 0:
            return place + 1
    return limit
