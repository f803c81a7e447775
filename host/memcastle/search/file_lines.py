"""Give a hit in a file its lines as they stand, and their number.

The number is looked up in the file itself, since a source may leave out or move parts of what it reads, and since the
line that an editor should open is where the text is now.
"""

from pathlib import Path

from memcastle.model.drawers import Drawer
from memcastle.model.queries import Excerpt
from memcastle.search.snippets import Snippets

_LINES_BEFORE = 1
_LINES_AFTER = 3
_LONGEST_LINE = 200  # A match in a longer one is better shown by the snippet, which is cut around it.
_MAX_FILE_BYTES = 20_000_000


def excerpt_at(drawer: Drawer, offset: int, snippets: Snippets) -> Excerpt | None:
    """Return the lines around an offset of a drawer's text, or `None` if its line is too long to show."""
    lines, matching = _lines_at(drawer, offset)
    if len(lines[matching]) > _LONGEST_LINE:
        return None
    first = max(matching - _LINES_BEFORE, 0)
    while first < matching and not lines[first].strip():
        first += 1
    text = "\n".join(line[:_LONGEST_LINE] for line in lines[first : matching + 1 + _LINES_AFTER]).rstrip()
    return Excerpt(text, snippets.highlights(text), lines_before=matching - first)


def line_number(drawer: Drawer, offset: int) -> int | None:
    """Return the line of the file, from 1, that has what is at an offset of its drawer, if that can be told."""
    lines, matching = _lines_at(drawer, offset)
    file_lines = _read_lines(Path(drawer.source.uri or "")) if drawer.valid_to is None else []
    places = [place for place, line in enumerate(file_lines) if lines[matching].strip() in line]
    if places:
        return 1 + max(places, key=lambda place: _equal_neighbours(lines, matching, file_lines, place))
    origin = drawer.source.origin
    return matching + 1 if origin and origin.chunk == 0 and origin.source == "directory" else None


def _lines_at(drawer: Drawer, offset: int) -> tuple[list[str], int]:
    """Return a drawer's lines, and which of them has the offset."""
    lines = [line.removesuffix("\r") for line in drawer.content.split("\n")]
    return lines, drawer.content.count("\n", 0, offset)


def _read_lines(path: Path) -> list[str]:
    """Return a file's lines, or none if it is gone, unreadable or too large."""
    try:
        if path.is_absolute() and path.is_file() and path.stat().st_size <= _MAX_FILE_BYTES:
            return path.read_text(encoding="utf-8-sig", errors="replace").split("\n")
    except (OSError, ValueError):
        pass
    return []


def _equal_neighbours(lines: list[str], at: int, file_lines: list[str], place: int) -> int:
    """Return for how many lines, up and down together, the drawer from `at` is the same as the file from `place`."""
    equal = 0
    for step, start in ((1, 0), (-1, 1)):
        distance = start
        while _is_same(lines, at + step * distance, file_lines, place + step * distance):
            distance += 1
            equal += 1
    return equal


def _is_same(lines: list[str], at: int, file_lines: list[str], place: int) -> bool:
    return 0 <= at < len(lines) and 0 <= place < len(file_lines) and lines[at] == file_lines[place]
