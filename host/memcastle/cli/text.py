"""Lines for a terminal. All text passes through `render`, so none can carry escapes of its own."""

import os
import shutil
import textwrap
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from memcastle.model.text import printable
from memcastle.model.times import ago


class Styled(NamedTuple):
    text: str
    style: str


Part = str | Styled
Line = Part | list[Part]


def bold(text: str) -> Styled:
    return Styled(text, "1")


def dim(text: str) -> Styled:
    return Styled(text, "2")


def good(text: str) -> Styled:
    return Styled(text, "32")


def warn(text: str) -> Styled:
    return Styled(text, "33")


def bad(text: str) -> Styled:
    return Styled(text, "31")


def render(line: Line, colour: bool) -> str:
    parts = line if isinstance(line, list) else [line]
    return "".join(
        f"\x1b[{part.style}m{printable(part.text)}\x1b[0m" if colour and isinstance(part, Styled) else _plain(part)
        for part in parts
    )


def table(
    rows: Iterable[Sequence[Part]], header: Sequence[str] = (), indent: str = "", *, if_empty: str = ""
) -> Iterator[Line]:
    if not (rows := [*rows]) and if_empty:
        yield if_empty
        return
    every = [[dim(title) for title in header], *rows] if header else rows
    widths = [max(map(_width, column)) for column in zip(*every, strict=True)]
    for row in every:
        line: list[Part] = [indent]
        for cell, width in zip(row[:-1], widths, strict=False):
            line += (cell, " " * (width - _width(cell) + 2))
        yield [*line, row[-1]]


def facts(*rows: tuple[str, Part | None]) -> Iterator[Line]:
    """Labels and values, under a heading. Those without a value are left out."""
    return table([(dim(label), value) for label, value in rows if value], indent="  ")


def line_width() -> int:
    return max(40, min(shutil.get_terminal_size().columns, 110))


def bullet(text: str, mark: str = "•") -> str:
    lines = textwrap.wrap(text, line_width() - 4, break_on_hyphens=False, break_long_words=False)
    return f"  {mark} " + "\n    ".join(lines)


def local_time(when: datetime | None) -> str:
    """In local time."""
    try:
        return when.astimezone().strftime("%Y-%m-%d %H:%M") if when else "never"
    except (OverflowError, ValueError):
        return str(when)


def time_ago(when: datetime | None) -> str:
    return ago(when, datetime.now(UTC))


def abbreviate_home(path: str) -> str:
    home = os.path.expanduser("~").rstrip("/")
    return "~" + path[len(home) :] if home and path.startswith(home + "/") else path


def _plain(part: Part) -> str:
    return printable(part if isinstance(part, str) else part.text)


def _width(part: Part) -> int:
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else not unicodedata.combining(c) for c in _plain(part))
