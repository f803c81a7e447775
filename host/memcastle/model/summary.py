"""A palace at a glance: how busy each day was, and how much each project, source and tag holds."""

from dataclasses import dataclass
from datetime import date, datetime
from typing import Any, NamedTuple

from memcastle.model.serial import Result
from memcastle.model.times import Micros


class DrawerGroup(NamedTuple):
    """What a backend knows of the current drawers of one project, source or tag."""

    name: str
    drawers: int
    last_at: Micros
    """When the latest of them happened."""


@dataclass(frozen=True, slots=True)
class Tally(Result):
    """A project, a source or a tag, with the number of its current drawers."""

    name: str
    drawers: int
    last_at: datetime
    """When the latest of them happened."""


@dataclass(frozen=True, slots=True)
class DayActivity(Result):
    """How much happened on one day."""

    day: date
    """The day, in this computer's time zone."""
    count: int
    """How many things were said or written: exchanges, posts, files and notes. A long one counts once."""

    def to_json(self) -> dict[str, Any]:
        return {"day": self.day.isoformat(), "count": self.count}
