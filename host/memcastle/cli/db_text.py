"""Lay out the result of a statement for a terminal: as a table or, where that cannot fit, row by row."""

import json
import shutil
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any

from memcastle.cli.text import Line, Part, bold, dim, line_width, table, width_of
from memcastle.cli.wrapping import clip, wrap
from memcastle.model import limits
from memcastle.model.console import ConsoleView, QueryResult, json_value
from memcastle.model.text import count, mebibytes, printable

_GAP = 2
_NARROWEST = 10  # A column is not cut to less.
_LONGEST_LABEL = 24
_CELL_CHARS = 2_000  # More of a value than this is not looked at, unless it is shown whole.


def result_lines(result: QueryResult, full: bool) -> Iterator[Line]:
    """Yield the rows, and then their number. With `full`, no value is shortened."""
    screen = shutil.get_terminal_size().columns
    total = count(len(result.rows), "row")
    if full:
        yield from _records(result, screen, whole=True)
        yield dim(total)
        return

    cells = [[_cell(value) for value in row] for row in [result.columns, *result.rows]]
    needed = [max(map(width_of, column)) for column in zip(*cells, strict=True)]
    widths = _share(needed, screen)
    if widths is None:
        yield from _records(result, screen, whole=False)
        is_clipped = max(needed) > _room_for_values(result, screen)
    else:
        if widths:  # PostgreSQL allows a query without columns.
            yield from _table(result, cells, widths)
        is_clipped = widths != needed

    is_shortened = is_clipped or any(_loses_text(value) for row in result.rows for value in row)
    yield dim(f"{total}; --full shows each value whole" if is_shortened and result.rows else total)


def cut_notice(result: QueryResult) -> str:
    """Say which limit has left rows out, and how to get them."""
    start = f"the result was cut after {count(len(result.rows), 'row')}"
    if result.cut_by == "rows":
        return f"{start}; raise --limit for more"
    size = mebibytes(limits.CONSOLE_RESULT_BYTES)
    return f"{start}, since more would pass {size}; select less, or go on with OFFSET"


def view_lines(views: Sequence[ConsoleView]) -> Iterator[Line]:
    """Yield each view's name, what it holds, and its columns."""
    for view in views:
        yield bold(view.name)
        yield from wrap(f"  {view.description}", line_width())
        yield from map(dim, wrap(f"  {', '.join(view.columns)}", line_width()))


def _text(value: Any) -> str:
    """Return a value as SQL would spell it, but a text without its quotes."""
    if value is None:
        return "NULL"
    if isinstance(value, bytes):
        return f"x'{value.hex()}'"
    if isinstance(value, bool | list):
        return json.dumps(json_value(value), ensure_ascii=False)
    if isinstance(value, Decimal):
        return format(value, "f")
    return str(json_value(value))


def _cell(value: Any) -> str:
    """Return the start of a value as one printable line. Its indentation stays, for the plans of `EXPLAIN`."""
    return printable(_text(value)[:_CELL_CHARS].replace("\n", " ").replace("\t", " ")).rstrip()


def _loses_text(value: Any) -> bool:
    return isinstance(value, str) and (len(value) > _CELL_CHARS or "\n" in value.rstrip())


def _share(needed: list[int], screen: int) -> list[int] | None:
    """Return the widths of the columns, with the widest cut until all fit, or `None` if they cannot."""
    room = screen - _GAP * (len(needed) - 1)
    for most in range(max(screen, _NARROWEST), _NARROWEST - 1, -1):
        widths = [min(width, most) for width in needed]
        if sum(widths) <= room:
            return widths
    return None


def _fit(cell: str, width: int) -> str:
    return cell if width_of(cell) <= width else clip(cell, width)


def _styled(value: Any, text: str) -> Part:
    """Dim what is not a text but could be taken for one."""
    return dim(text) if value is None or isinstance(value, bytes) else text


def _table(result: QueryResult, cells: list[list[str]], widths: list[int]) -> Iterator[Line]:
    header, *body = cells
    rows: list[list[Part]] = [
        [bold(_fit(name, width)) for name, width in zip(header, widths, strict=True)],
        [dim("─" * width) for width in widths],
    ]
    for values, texts in zip(result.rows, body, strict=True):
        row = []
        for value, text, width in zip(values, texts, widths, strict=True):
            is_number = isinstance(value, int | float | Decimal) and not isinstance(value, bool)
            fitted = _fit(text, width)
            row.append(_styled(value, fitted.rjust(width) if is_number else fitted))
        rows.append(row)
    return table(rows)


def _labels(result: QueryResult) -> list[str]:
    return [_fit(_cell(name), _LONGEST_LABEL) for name in result.columns]


def _room_for_values(result: QueryResult, screen: int) -> int:
    """Return the width that is left beside the names of the columns."""
    return max(screen - max(map(width_of, _labels(result)), default=0) - _GAP, _NARROWEST)


def _records(result: QueryResult, screen: int, *, whole: bool) -> Iterator[Line]:
    """Yield each row as a list of names and values, with an empty line after it."""
    labels = _labels(result)
    indent = max(map(width_of, labels), default=0) + _GAP
    room = _room_for_values(result, screen)
    for row in result.rows:
        for label, value in zip(labels, row, strict=True):
            if whole:
                lines = [piece for line in _text(value).split("\n") for piece in wrap(line, room)]
            else:
                lines = [_fit(_cell(value), room)]
            yield [bold(label), " " * (indent - width_of(label)), _styled(value, lines[0])]
            for line in lines[1:]:
                yield [" " * indent, _styled(value, line)]
        yield ""
