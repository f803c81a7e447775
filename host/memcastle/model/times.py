"""Instants. Inside memcastle they are microseconds since 1970; outside, RFC 3339 in UTC."""

import re
import time
from datetime import UTC, datetime, timedelta

from memcastle.model.errors import invalid

Micros = int

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_TYPED = re.compile(r"(\d{4})(?:[-/.](\d\d?)(?:[-/.](\d\d?)(?:[T ]\s*(\d.*))?)?)?")
_UNIT_SECS = {"ms": 0.001, "s": 1, "m": 60, "h": 3_600, "d": 86_400}
_YEAR_LAST = re.compile(r"\d\d?[-/.]\d\d?[-/.]\d{2,4}")


def now() -> Micros:
    return time.time_ns() // 1000


def to_micros(moment: datetime) -> Micros:
    """A time without a zone counts as UTC."""
    aware = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    return (aware - _EPOCH) // timedelta(microseconds=1)


def to_datetime(micros: Micros) -> datetime:
    return _EPOCH + timedelta(microseconds=micros)


def rfc3339(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat().replace("+00:00", "Z")


def read_instant(text: str) -> Micros | None:
    """A year-first date, or a date and time; `None` for anything else."""
    typed = _TYPED.fullmatch(text.strip().upper())
    if not typed:
        return None
    year, month, day, clock = typed.groups()
    clock = re.sub(r"\s*(UTC|GMT|Z)$", "Z", clock or "00:00").replace(" ", "")
    try:
        moment = datetime.fromisoformat(f"{year}-{month or 1:0>2}-{day or 1:0>2}T{clock}")
        return to_micros(moment.astimezone(UTC) if moment.tzinfo else moment)
    except (ValueError, OverflowError):
        return None


def parse_duration(text: str, what: str) -> timedelta:
    """Such as `100ms`, `30s`, `5m`, `2h` or `1d`."""
    if typed := re.fullmatch(r"([1-9]\d{0,5}) ?(ms|s|m|h|d)", text.strip().lower()):
        return int(typed[1]) * timedelta(seconds=_UNIT_SECS[typed[2]])
    raise invalid(f"{what}: {text!r} is not a duration", "Write a number and a unit: 30s, 5m, 2h or 90d.")


def parse_instant(text: str, what: str) -> Micros:
    """A date that a user typed as `what`."""
    if (micros := read_instant(text)) is not None:
        return micros
    cause = "could be day-first or month-first" if _YEAR_LAST.match(text) else "is not a date"
    raise invalid(
        f"{what}: {text!r} {cause}",
        "Write the year first: 2026-09, 2026-09-30 or 2026-09-30T12:00:00Z. Times are in UTC.",
    )


def ago(moment: datetime | None, now: datetime) -> str:
    """Such as `5 min ago` or `in 2 h`."""
    if moment is None:
        return "never"
    seconds = abs((now - moment).total_seconds())
    units = ((86_400, "d"), (3_600, "h"), (60, "min"))
    size, unit = next((each for each in units if seconds >= 1.5 * each[0]), (1, "s"))
    span = f"{round(seconds / size)} {unit}"
    return f"{span} ago" if moment <= now else f"in {span}"


def to_optional_datetime(micros: Micros | None) -> datetime | None:
    return None if micros is None else to_datetime(micros)
