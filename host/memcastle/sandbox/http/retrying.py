"""Decide whether a reply is worth asking for again, and when. Nothing here does I/O."""

import math
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from typing import NamedTuple

_FIRST_BACKOFF_SECS = 0.25
_UNEXPLAINED_LIMIT_SECS = 60
_LONGEST_WAIT_SECS = 7 * 24 * 3600
# How much of a body is searched for word of a rate limit.
_SEARCHED_CHARS = 2000


class Wait(NamedTuple):
    """How long to wait before the next try, and whether it is the server that asks for it."""

    seconds: float
    is_rate_limit: bool


def backoff(tries: int) -> Wait:
    """Return the wait after `tries` failed tries, which doubles with each."""
    return Wait(_FIRST_BACKOFF_SECS * 2 ** (tries - 1), is_rate_limit=False)


def wait_after(status: int, headers: Mapping[str, str], body: str, tries: int, now: float) -> Wait | None:
    """Return how long to wait before asking again, or `None` if the reply is final."""
    # The server's own clock, if it shows it, is the one that its deadlines are set by.
    now = _date(headers.get("date", "")) or now
    retry_after = _retry_after_secs(headers.get("retry-after", ""), now)
    if status == 501:  # "Not Implemented" will not pass.
        return None
    if status >= 500:
        return backoff(tries) if retry_after is None else _rate_limit(retry_after)
    # Servers announce a rate limit with 403 as well as with 429.
    if status not in (403, 429):
        return None
    if retry_after is not None:
        return _rate_limit(retry_after)
    reset = _number(headers.get("x-ratelimit-reset", ""))
    if headers.get("x-ratelimit-remaining") == "0" and reset is not None:
        return _rate_limit(max(0, reset - now) + 1)
    if status == 429 or "rate limit" in body[:_SEARCHED_CHARS].lower():
        return _rate_limit(_UNEXPLAINED_LIMIT_SECS * 2 ** (tries - 1))
    return None


def _retry_after_secs(header: str, now: float) -> float | None:
    """Read a `Retry-After` header, which holds either seconds or a date."""
    seconds = _number(header)
    if seconds is not None:
        return seconds
    date = _date(header)
    return date - now if date else None


def _rate_limit(seconds: float) -> Wait:
    return Wait(min(max(0, seconds), _LONGEST_WAIT_SECS), is_rate_limit=True)


def _number(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def _date(text: str) -> float | None:
    try:
        return parsedate_to_datetime(text).timestamp()
    except (ValueError, OverflowError):
        return None
