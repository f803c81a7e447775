"""Fit stored text to the columns of a terminal, in any script."""

from collections.abc import Iterator

from memcastle.cli.text import width_of
from memcastle.model.deferred import pattern
from memcastle.model.text import printable

TAB_COLUMNS = 4
_HANGING = pattern(r" *(?:[-*+•] +|\d{1,3}[.)] +)?")  # A line's indentation, and the bullet or number of a list.


def one_line(text: str) -> str:
    """Return a text that is printable, and has single spaces in place of its line breaks and tabs."""
    return " ".join(printable(text).split())


def clip(text: str, width: int) -> str:
    """Return a text as one line of at most `width` columns, of which the last is `…` if it was cut."""
    text = one_line(text)
    return text if width_of(text) <= width else text[: _fitting(text, 0, width - 1)].rstrip() + "…"


def wrap(line: str, width: int) -> Iterator[str]:
    """Yield a line in rows of at most `width` columns, cut at spaces if it has any. Later rows keep its indentation."""
    line = printable(line).expandtabs(TAB_COLUMNS).rstrip()
    hanging = _HANGING.match(line)
    indent = " " * min(hanging.end() if hanging else 0, width // 2)
    lead = ""
    start = 0
    while True:
        end = _fitting(line, start, width - len(lead))
        if end == len(line):
            yield lead + line[start:]
            return
        space = line.rfind(" ", (start + end) // 2, end + 1)  # An earlier one would leave the row half empty.
        if space > start:
            yield lead + line[start:space]
            start = space + 1
        else:
            yield lead + line[start:end]
            start = end
        lead = indent


def split_to_fit(line: str, width: int) -> Iterator[str]:
    """Yield a line in pieces that add up to it again, cut after spaces if it has any.

    Without the spaces at its end, each fits in `width` columns, of which a tab takes `TAB_COLUMNS`.
    """
    start = 0
    columns = 0
    for position, character in enumerate(line):
        columns += _columns(character)
        while columns > width and character != " " and position > start:
            space = line.rfind(" ", (start + position) // 2, position)  # An earlier one would leave the row half empty.
            end = space + 1 if space >= 0 else position
            yield line[start:end]
            start = end
            columns = _columns(line[start : position + 1])
    yield line[start:]


def _columns(text: str) -> int:
    return width_of(text.replace("\t", " " * TAB_COLUMNS))


def _fitting(text: str, start: int, width: int) -> int:
    """Return where the part of a text ends that begins at `start`, and fits in `width` columns."""
    if text[start : start + width + 1].isascii():
        return min(start + width, len(text))
    columns = 0
    for end in range(start, len(text)):
        columns += width_of(text[end])
        if columns > width and end > start:
            return end
    return len(text)
