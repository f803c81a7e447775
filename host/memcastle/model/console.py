"""What the database console is asked, what it answers, and how it fails."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Literal

from memcastle.model.errors import Conflict, Forbidden, InvalidInput
from memcastle.model.serial import Result

_SMALL_VALUE_BYTES = 8  # What a number or a NULL counts for, and the least that any value does.
_EXACT_DIGITS = 100  # A whole decimal of more digits goes into JSON as a text, since readers refuse such numbers.


@dataclass(frozen=True)
class QueryLimits:
    """How long a statement may run, and how much of its result is kept."""

    seconds: float
    rows: int
    bytes: int


@dataclass(frozen=True)
class QueryResult(Result):
    """The result of a statement. Each row has its values in the order of `columns`, whose names may repeat.

    A value is `None`, a `bool`, `int`, `float`, `Decimal`, `str` or `bytes`, or a list of those. `cut_by` names the
    limit that left further rows out, if one did.
    """

    columns: list[str]
    rows: list[tuple[Any, ...]]
    cut_by: Literal["rows", "bytes"] | None = None

    def to_json(self) -> dict[str, Any]:
        rows = [[json_value(value) for value in row] for row in self.rows]
        return {"columns": self.columns, "rows": rows, "cut_by": self.cut_by}


@dataclass(frozen=True)
class ConsoleView(Result):
    """A view whose name and columns stay the same from one release to the next."""

    name: str
    description: str
    columns: list[str]


def take_rows(columns: list[str], rows: Iterable[Sequence[Any]], limits: QueryLimits) -> QueryResult:
    """Return as many whole rows as the limits allow. At most one more is read."""
    taken: list[tuple[Any, ...]] = []
    size = 0
    for row in rows:
        if len(taken) == limits.rows:
            return QueryResult(columns, taken, "rows")
        size += sum(map(_size_of, row))
        if size > limits.bytes:
            return QueryResult(columns, taken, "bytes")
        taken.append(tuple(row))
    return QueryResult(columns, taken)


def _size_of(value: Any) -> int:
    if isinstance(value, list):
        size = sum(map(_size_of, value))
    elif isinstance(value, bytes):
        size = len(value)
    elif isinstance(value, str | Decimal):
        size = len(str(value).encode())
    else:
        size = 0
    return max(size, _SMALL_VALUE_BYTES)


def json_value(value: Any) -> Any:
    """Return a value in a form that strict JSON can hold."""
    if isinstance(value, list):
        return [json_value(item) for item in value]
    if isinstance(value, bytes):
        return {"hex": value.hex()}
    if isinstance(value, float) and not math.isfinite(value):
        return str(Decimal(value))  # `NaN`, `Infinity` or `-Infinity`.
    if isinstance(value, Decimal):
        if not value.is_finite() or abs(value.adjusted()) >= _EXACT_DIGITS:
            return str(value)
        return int(value) if value == value.to_integral_value() else float(value)
    return value


def not_read_only(what: str) -> Forbidden:
    """Return the error for a statement that would change something. `what` names the part of it that would."""
    return Forbidden(
        "console::not_read_only",
        f"the console only reads, so it refuses {what}",
        "Nothing was changed. Use SELECT here, and commands such as `note`, `drawer` and `forget` to make changes.",
    )


def invalid_statement(reason: str, hint: str = "") -> InvalidInput:
    """Return the error for a statement that cannot be run. A `hint` ends with a space."""
    return InvalidInput("console::invalid", reason, f"{hint}`memcastle db views` lists the views and their columns.")


def timed_out(limits: QueryLimits) -> Conflict:
    """Return the error for a statement that ran out of time."""
    message = f"the statement was stopped after {limits.seconds:g} s"
    return Conflict("console::timeout", message, "Narrow it with WHERE or LIMIT, or raise --timeout.")


def too_large(reason: str) -> InvalidInput:
    """Return the error for a statement that needs too much memory."""
    help = "Select fewer rows or columns, or a part of a value with `substr`."
    return InvalidInput("console::too_large", reason, help)
