"""Read and compare times as stamps: in GitHub's own spelling, which sorts as text.

The empty stamp stands for no time, and for the beginning.
"""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta

# A time outside these years is a mistake. One in the far future would move a position past all that is to come.
_FIRST_YEAR = 1971
_LAST_YEAR = 2199


def stamp_of(moment: datetime) -> str:
    """Return the stamp of a time. One without a zone is taken to be in UTC."""
    if moment.tzinfo:
        moment = moment.astimezone(UTC).replace(tzinfo=None)
    return moment.isoformat(timespec="seconds") + "Z"


def read_stamp(value: object) -> str:
    """Return the stamp of a value in a reply, or the empty one if it is no plausible time."""
    if not isinstance(value, str):
        return ""
    try:
        moment = datetime.fromisoformat(value)
    except ValueError:
        return ""
    return stamp_of(moment) if _FIRST_YEAR <= moment.year <= _LAST_YEAR else ""


def updated(item: Mapping[str, object]) -> str:
    """Return when an item last changed, or the empty stamp if it does not say."""
    for key in ("updated_at", "submitted_at", "published_at", "created_at"):
        stamp = read_stamp(item.get(key))
        if stamp:
            return stamp
    return ""


def earlier(stamp: str, *, seconds: int) -> str:
    """Return the stamp of so many seconds before, or the empty one if that is before the first plausible year."""
    if stamp < str(_FIRST_YEAR):
        return ""
    return stamp_of(datetime.fromisoformat(stamp) - timedelta(seconds=seconds))
