"""Instants. Inside memcastle they are microseconds since 1970; outside, RFC 3339 in UTC."""

import re
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from memcastle.model.deferred import pattern
from memcastle.model.errors import invalid

Micros = int
"""An instant, as microseconds since 1970 in UTC."""

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# A year, and then as many of month, day and time as are given.
_YEAR_FIRST = pattern(r"(\d{4})(?:[-/.](\d\d?)(?:[-/.](\d\d?)(?:[T ]\s*(\d.*))?)?)?")
_YEAR_LAST = pattern(r"\d\d?[-/.]\d\d?[-/.]\d{2,4}")
_UNIT_SECS = {"ms": 0.001, "s": 1, "m": 60, "h": 3_600, "d": 86_400}
_SHOWN_UNIT_SECS = {"d": 86_400, "h": 3_600, "min": 60}
_EARLIEST_PLAUSIBLE_NOW: Micros = 1_735_689_600_000_000  # The start of 2025, before which there was no memcastle.


def now() -> Micros:
    """Return the present instant."""
    return time.time_ns() // 1000


def is_plausible(now: Micros) -> bool:
    """Return whether the clock may be right. One that has been reset to 1970, say, is no reason to change a date."""
    return now >= _EARLIEST_PLAUSIBLE_NOW


def to_micros(moment: datetime) -> Micros:
    """Return a time as microseconds since 1970. A time without a zone counts as UTC."""
    aware = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    return (aware - _EPOCH) // timedelta(microseconds=1)


def to_datetime(micros: Micros) -> datetime:
    """Return microseconds since 1970 as a time in UTC."""
    return _EPOCH + timedelta(microseconds=micros)


def rfc3339(moment: datetime) -> str:
    """Return a time in the form `2026-09-30T12:00:00Z`."""
    return moment.astimezone(UTC).isoformat().replace("+00:00", "Z")


def utc_second(moment: datetime) -> str:
    """Return a time in the form `2026-09-30 14:00:05 UTC`, or as a date alone if it is midnight.

    It is rounded up, so that as of the time that is shown the moment has come.
    """
    moment = moment.astimezone(UTC)
    with suppress(OverflowError):  # Nothing follows the last second of the year 9999.
        moment += timedelta(microseconds=-moment.microsecond % 1_000_000)
    return f"{moment.date()} {moment:%H:%M:%S} UTC".removesuffix(" 00:00:00 UTC")


def local_date(moment: datetime) -> str:
    """Return the day of a time in the local zone, in the form `2026-09-30`."""
    day, _, _ = local_minute(moment).partition(" ")
    return day


def local_minute(moment: datetime) -> str:
    """Return a time in the local zone, in the form `2026-09-30 14:00`."""
    try:
        return moment.astimezone().strftime("%Y-%m-%d %H:%M")
    except (OverflowError, ValueError):  # It is too near the year 1 or 9999 to be converted.
        return str(moment)


def read_instant(text: str) -> Micros | None:
    """Return the instant of a year-first date, or date and time; or `None` for anything else.

    A year, a month or a day stands for its first instant.
    """
    match = _YEAR_FIRST.fullmatch(text.strip().upper())
    if not match:
        return None
    year, month, day, clock = match.groups()
    date = f"{year}-{month or 1:0>2}-{day or 1:0>2}"
    clock = re.sub(r"\s*(UTC|GMT|Z)$", "Z", clock or "00:00").replace(" ", "")
    try:
        moment = datetime.fromisoformat(f"{date}T{clock}")
        return to_micros(moment.astimezone(UTC) if moment.tzinfo else moment)
    except (ValueError, OverflowError):
        return None


def parse_duration(text: str, what: str) -> timedelta:
    """Return a duration such as `100ms`, `30s`, `5m`, `2h` or `1d`, or raise an error that names `what`."""
    if match := re.fullmatch(r"([1-9]\d{0,5}) ?(ms|s|m|h|d)", text.strip().lower()):
        number, unit = match.groups()
        return int(number) * timedelta(seconds=_UNIT_SECS[unit])
    raise invalid(f"{what}: {text!r} is not a duration", "Write a number and a unit: 30s, 5m, 2h or 90d.")


def parse_instant(text: str, what: str) -> Micros:
    """Return the instant of a date that a user typed, or raise an error that names `what`."""
    micros = read_instant(text)
    if micros is not None:
        return micros
    cause = "could be day-first or month-first" if _YEAR_LAST.match(text) else "is not a date"
    raise invalid(
        f"{what}: {text!r} {cause}",
        "Write the year first: 2026-09, 2026-09-30 or 2026-09-30T12:00:00Z. Times are in UTC.",
    )


def ago(moment: datetime | None, now: datetime) -> str:
    """Return how far a moment is from now, such as `5 min ago` or `in 2 h`."""
    if moment is None:
        return "never"
    span = _rounded_span(abs((now - moment).total_seconds()))
    return f"{span} ago" if moment <= now else f"in {span}"


def _rounded_span(seconds: float) -> str:
    """Return a span in the largest unit of which it rounds to two or more."""
    for unit, unit_secs in _SHOWN_UNIT_SECS.items():
        if seconds >= 1.5 * unit_secs:
            return f"{round(seconds / unit_secs)} {unit}"
    return f"{round(seconds)} s"


def to_optional_datetime(micros: Micros | None) -> datetime | None:
    """Return what `to_datetime` does, or `None` for `None`."""
    return None if micros is None else to_datetime(micros)
