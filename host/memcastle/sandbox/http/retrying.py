"""Decide whether a reply is worth asking for again, and when. Nothing here does I/O."""

import math
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from typing import NamedTuple

_FIRST_BACKOFF_SECS = 0.25
_UNEXPLAINED_LIMIT_SECS = 60
_LONGEST_SECS = 7 * 24 * 3600


class Wait(NamedTuple):
    seconds: float
    is_rate_limit: bool


def backoff(tries: int) -> Wait:
    return Wait(_FIRST_BACKOFF_SECS * 2 ** (tries - 1), False)


def wait_after(status: int, headers: Mapping[str, str], body: str, tries: int, now: float) -> Wait | None:
    """`None` if the reply is final. Servers announce a rate limit with 403 as well as with 429."""
    # The server's own clock, if it shows it, is the one that its deadlines are set by.
    now = _date(headers.get("date", "")) or now
    told = _number(headers.get("retry-after", ""))
    if told is None and (date := _date(headers.get("retry-after", ""))):
        told = date - now
    if status >= 500:
        return None if status == 501 else backoff(tries) if told is None else _limit(told)
    if status not in (403, 429):
        return None
    if told is not None:
        return _limit(told)
    reset = _number(headers.get("x-ratelimit-reset", ""))
    if headers.get("x-ratelimit-remaining") == "0" and reset is not None:
        return _limit(max(0, reset - now) + 1)
    if status == 429 or "rate limit" in body[:2000].lower():
        return _limit(_UNEXPLAINED_LIMIT_SECS * 2 ** (tries - 1))
    return None


def _limit(seconds: float) -> Wait:
    return Wait(min(max(0, seconds), _LONGEST_SECS), True)


def _number(text: str) -> float | None:
    try:
        return number if math.isfinite(number := float(text)) else None
    except ValueError:
        return None


def _date(text: str) -> float | None:
    try:
        return parsedate_to_datetime(text).timestamp()
    except (ValueError, OverflowError):
        return None
