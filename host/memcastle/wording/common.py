"""Tell times, paths and stored errors as people read them."""

import os
from datetime import UTC, datetime

from memcastle.model.times import ago

Fact = tuple[str, str | None]
"""A label and its value. One without a value is not shown."""


def time_ago(when: datetime | None) -> str:
    """Say how long ago a time was, or how far ahead it is."""
    return ago(when, datetime.now(UTC))


def abbreviate_home(path: str) -> str:
    """Return the path with `~` in place of the home folder, if it lies under that."""
    home = os.path.expanduser("~").rstrip("/")
    if home and path.startswith(home + "/"):
        return "~" + path.removeprefix(home)
    return path


def without_code(error: str) -> str:
    """Return a stored error without the `memcastle::…: ` that it may start with."""
    return error.partition(": ")[2] if error.startswith("memcastle::") else error
