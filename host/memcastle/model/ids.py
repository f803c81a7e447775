"""Generated ids, and the short form in which people type them."""

import os
import re
import time

SHORT_ID_DIGITS = 7
_RANDOM_BYTES = 10
_SHORT_ID = re.compile(r"[0-9a-f]{7,32}", re.IGNORECASE)


def new_id() -> str:
    """Return a new version 7 UUID. It starts with the time, so new ones gather in a few pages of an index."""
    return _uuid(os.urandom(_RANDOM_BYTES))


def new_ids(count: int) -> list[str]:
    """Return many new ids. They take one call to the system, since each call lets another thread cut in."""
    random = os.urandom(count * _RANDOM_BYTES)
    return [_uuid(random[start : start + _RANDOM_BYTES]) for start in range(0, len(random), _RANDOM_BYTES)]


def _uuid(random_bytes: bytes) -> str:
    millis = f"{time.time_ns() // 1_000_000:012x}"
    random = random_bytes.hex()
    variant = "89ab"[int(random[3], 16) % 4]  # The bits `10`, and two random ones.
    return f"{millis[:8]}-{millis[8:]}-7{random[:3]}-{variant}{random[4:7]}-{random[7:19]}"


def short_id(id: str) -> str:
    """Return the last seven digits of an id. They are random, where the first are the time."""
    return id[-SHORT_ID_DIGITS:]


def is_short_id(text: str) -> bool:
    """Return whether a text could be the end of an id: seven or more hexadecimal digits, in either letter case."""
    return _SHORT_ID.fullmatch(text) is not None


def ends_with(id: str, digits: str) -> bool:
    """Return whether an id ends with these digits, in either letter case. Its dashes do not count."""
    return id.replace("-", "").endswith(digits.lower())
