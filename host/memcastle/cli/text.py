"""Style and lay out lines for a terminal. All text passes through `render`, so none can carry escapes of its own."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from memcastle.model.text import count, printable
from memcastle.model.times import local_minute
from memcastle.wording.common import abbreviate_home as abbreviate_home
from memcastle.wording.common import time_ago as time_ago

# ANSI's codes for styles, which a terminal takes between `ESC [` and `m`.
_RESET = "0"
_BOLD = "1"
_DIM = "2"
_RED = "31"
_GREEN = "32"
_YELLOW = "33"
_CYAN = "36"
_BOLD_RED = f"{_BOLD};{_RED}"
_BOLD_CYAN = f"{_BOLD};{_CYAN}"
_BOLD_YELLOW = f"{_BOLD};{_YELLOW}"

_COLUMN_GAP = 2
_MIN_LINE_WIDTH = 40
_MAX_LINE_WIDTH = 110


class Styled(NamedTuple):
    """A piece of text, and the ANSI code of its style."""

    text: str
    style: str


Part = str | Styled
Line = Part | list[Part]
"""One line of output: a part, or several that are printed side by side."""


def bold(text: str) -> Styled:
    """Style a name or a heading."""
    return Styled(text, _BOLD)


def dim(text: str) -> Styled:
    """Style a label or a detail."""
    return Styled(text, _DIM)


def good(text: str) -> Styled:
    """Style a success."""
    return Styled(text, _GREEN)


def warn(text: str) -> Styled:
    """Style what needs attention."""
    return Styled(text, _YELLOW)


def bad(text: str) -> Styled:
    """Style a failure."""
    return Styled(text, _RED)


def alarm(text: str) -> Styled:
    """Style the word that announces a failure, such as `error`."""
    return Styled(text, _BOLD_RED)


def accent(text: str) -> Styled:
    """Style what points elsewhere, such as an address or a link."""
    return Styled(text, _CYAN)


def strong_accent(text: str) -> Styled:
    """Style the name of a person who speaks."""
    return Styled(text, _BOLD_CYAN)


def highlight(text: str) -> Styled:
    """Style the words that matched a query."""
    return Styled(text, _BOLD_YELLOW)


def render(line: Line, colour: bool) -> str:
    """Return a line as printable text, with the escapes of its styles if `colour` is set."""
    parts = line if isinstance(line, list) else [line]
    pieces = []
    for part in parts:
        if colour and isinstance(part, Styled):
            pieces.append(f"\x1b[{part.style}m{printable(part.text)}\x1b[{_RESET}m")
        else:
            pieces.append(_plain(part))
    return "".join(pieces)


def table(
    rows: Iterable[Sequence[Part]], header: Sequence[str] = (), indent: str = "", *, if_empty: str = ""
) -> Iterator[Line]:
    """Yield the rows with their columns aligned, or only `if_empty` if that is given and there are no rows."""
    all_rows = list(rows)
    if not all_rows and if_empty:
        yield if_empty
        return
    if header:
        all_rows.insert(0, [dim(title) for title in header])
    widths = [max(map(width_of, column)) for column in zip(*all_rows, strict=True)]
    for row in all_rows:
        line: list[Part] = [indent]
        for cell, width in zip(row[:-1], widths, strict=False):
            padding = " " * (width - width_of(cell) + _COLUMN_GAP)
            line += [cell, padding]
        line.append(row[-1])  # The last cell needs no padding.
        yield line


def facts(*rows: tuple[str, Part | None]) -> Iterator[Line]:
    """Return a table of labels and values, indented to go under a heading. Rows without a value are left out."""
    return table([(dim(label), value) for label, value in rows if value], indent="  ")


def line_width() -> int:
    """Return the width to wrap text at: the terminal's, within the bounds of what reads well."""
    import shutil  # In a pipe, a command needs neither this nor `textwrap`.

    return max(_MIN_LINE_WIDTH, min(shutil.get_terminal_size().columns, _MAX_LINE_WIDTH))


def bullet(text: str, mark: str = "•") -> str:
    """Return an item of a list, wrapped so that its later lines start under its first word."""
    import textwrap

    indent = "    "
    lines = textwrap.wrap(text, line_width() - len(indent), break_on_hyphens=False, break_long_words=False)
    return f"  {mark} " + f"\n{indent}".join(lines)


def local_time(when: datetime | None) -> str:
    """Return a time to the minute in the local zone, or "never" for `None`."""
    return "never" if when is None else local_minute(when)


def size_text(size: int) -> str:
    """Return a number of bytes as people read it, such as `1.5 MB`."""
    for unit, name in ((1e9, "GB"), (1e6, "MB"), (1e3, "kB")):
        if size >= unit:
            return f"{size / unit:.1f} {name}"
    return count(size, "byte")


def _plain(part: Part) -> str:
    return printable(part if isinstance(part, str) else part.text)


def width_of(part: Part) -> int:
    """Return how many columns a part takes: two for a wide character, and none for a combining mark."""
    width = 0
    for character in _plain(part):
        if unicodedata.east_asian_width(character) in ("W", "F"):
            width += 2
        elif not unicodedata.combining(character):
            width += 1
    return width
