"""`castle.summary`: what a palace holds, when it was busy, and what needs attention."""

from datetime import date, datetime, time, timedelta

from memcastle.model import limits
from memcastle.model.errors import invalid
from memcastle.model.status import Finding
from memcastle.model.summary import DayActivity, DrawerGroup, Tally
from memcastle.model.text import storable
from memcastle.model.times import Micros, now, to_datetime, to_micros, to_optional_datetime
from memcastle.palace import optional
from memcastle.services.context import Context, read_limit
from memcastle.services.health.attention import needs_attention

_DEFAULT_LIMIT = 20
_MOST_PROJECTS = 100_000


class Summary:
    """A palace at a glance. Only current drawers count, and each goes by when it was said or written."""

    def __init__(self, context: Context) -> None:
        self._context = context

    @property
    def is_available(self) -> bool:
        """Whether the palace's backend can sum up what it holds."""
        return optional.SUMMARY.find(self._context.palace) is not None

    def activity(self, *, since: date, project: str | None = None) -> list[DayActivity]:
        """Return how many things were said or written on each day from `since` on, oldest first.

        Days are those of this computer's time zone. One on which nothing happened is left out, as is one after today.
        """
        latest = self._latest()
        if latest is None:
            return []
        midnights = _midnights(since, latest)
        counts = self._part().activity(midnights, storable(project) if project else None)
        first_day = date(since.year, since.month, since.day)  # A `datetime` is a `date` too.
        return [DayActivity(first_day + timedelta(days=days), count) for days, count in enumerate(counts) if count]

    def latest(self) -> datetime | None:
        """Return when the newest thing happened, or `None` if the palace is empty. It is never later than now."""
        return to_optional_datetime(self._latest())

    def drawers(self) -> int:
        """Return how many current drawers there are."""
        return self._part().drawers()

    def projects(self, limit: int = _DEFAULT_LIMIT) -> list[Tally]:
        """Return the projects, the most recently active first. Names that differ only in letter case are one."""
        return _tallies(self._part().projects(read_limit(limit, _DEFAULT_LIMIT, most=_MOST_PROJECTS)))

    def sources(self) -> list[Tally]:
        """Return the sources that have mined something, the most recently active first."""
        return _tallies(self._part().sources())

    def tags(self, limit: int = _DEFAULT_LIMIT) -> list[Tally]:
        """Return the tags, the commonest first."""
        return _tallies(self._part().tags(read_limit(limit, _DEFAULT_LIMIT)))

    def attention(self) -> list[Finding]:
        """Return the problems that `status` lists, then the recent failed jobs that no later run has made good.

        A failed job's finding has the area `jobs`, the status `error`, and the job's id as its `check`.
        """
        return needs_attention(self._context)

    def _latest(self) -> Micros | None:
        latest = self._part().latest()
        return None if latest is None else min(latest, now())  # A source may give any date, even the year 9999.

    def _part(self) -> optional.Summary:
        return optional.SUMMARY.require(self._context.readable_palace(), "sum up what it holds")


def _tallies(groups: list[DrawerGroup]) -> list[Tally]:
    return [Tally(group.name, group.drawers, to_datetime(group.last_at)) for group in groups]


def _midnights(since: date, latest: Micros) -> list[Micros]:
    """Return the start of each local day from `since` on, up to the first that is after `latest`."""
    too_early = invalid(
        f"{since} is too long ago: activity is counted for at most {limits.ACTIVITY_DAYS:,} days", "Give a later day."
    )
    midnights: list[Micros] = []
    day = datetime.combine(since, time.min)
    while not midnights or midnights[-1] <= latest:
        if len(midnights) > limits.ACTIVITY_DAYS:
            raise too_early
        try:
            midnights.append(to_micros(day.astimezone()))
            day += timedelta(days=1)
        except (OverflowError, ValueError):  # It is too near the year 1 or 9999 to have a local time.
            raise invalid(f"the day {day.date()} is out of range", "Give a day of the years 2 to 9998.") from None
    return midnights
