"""When a timed trigger is next due. The time is always passed in."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta, tzinfo
from functools import lru_cache
from itertools import count
from typing import Protocol
from zoneinfo import ZoneInfo, available_timezones

from memcastle.model.errors import InvalidInput
from memcastle.model.text import did_you_mean, shorten

_DAY = timedelta(days=1)
_CRON_FIELDS = 5
_MAX_DOUBLINGS = 32
_CRON_HELP = "Write five fields: minute, hour, day of month, month, day of week. `30 9 * * mon-fri`."
# croniter also takes `R` for a random time, with which no slot would be the same twice.
_RANDOM_FIELD = re.compile(r"(^|[\s,])[rh](?![a-z])", re.IGNORECASE)


class Schedule(Protocol):
    """A series of slots, which are the instants at which a trigger fires."""

    def next(self, now: datetime, last: datetime | None) -> datetime:
        """Return the first slot after `now`. `last` is an earlier slot, if there has been one."""


@dataclass(frozen=True, slots=True)
class Interval:
    """Slots at a fixed distance from each other, whatever the clock shows."""

    every: timedelta

    def next(self, now: datetime, last: datetime | None) -> datetime:
        start = last or now
        passed = (now - start) // self.every
        return start + (passed + 1) * self.every


@dataclass(frozen=True, slots=True)
class Daily:
    """A slot every so many days, when the clock in `zone` shows `at`."""

    days: int
    at: time
    zone: tzinfo

    def next(self, now: datetime, last: datetime | None) -> datetime:
        first_day = (last or now).astimezone(self.zone).date()
        first = datetime.combine(first_day, self.at)
        step = _DAY * self.days if last else _DAY  # The very first slot is today's or tomorrow's.
        return _first_after(now, (first + step * number for number in count()), self.zone)


@dataclass(frozen=True, slots=True)
class Cron:
    """The slots of a cron expression, by the clock in `zone`."""

    expression: str
    zone: tzinfo

    def next(self, now: datetime, last: datetime | None) -> datetime:
        from croniter import croniter  # Here and below, so that only a config with a cron trigger pays for it.

        # Given a zone, croniter has a slot in both rounds of a repeated hour. So it gets none.
        wall = croniter(self.expression, now.astimezone(self.zone).replace(tzinfo=None))
        return _first_after(now, (wall.get_next(datetime) for _ in count()), self.zone)


def _first_after(now: datetime, wall_times: Iterator[datetime], zone: tzinfo) -> datetime:
    """Return, in UTC, the first of these times on the zone's clock that comes after `now`.

    A time that the clock shows twice counts the first time. One that it skips counts as much later as the clock has
    jumped.
    """
    instants = (wall_time.replace(tzinfo=zone, fold=0).astimezone(UTC) for wall_time in wall_times)
    return next(instant for instant in instants if instant > now)


def read_cron(expression: str, zone: tzinfo) -> Cron:
    """Return the schedule of a cron expression, or raise `InvalidInput` with what is wrong with it."""
    from croniter import CroniterBadDateError

    fields = expression.split()
    text = " ".join(fields)
    cron = Cron(text, zone)
    fields_needed = 1 if text.startswith("@") else _CRON_FIELDS  # `@daily` and the like stand alone.
    if len(fields) != fields_needed:
        cause = "does not have five fields"
    elif _RANDOM_FIELD.search(text):
        cause = "asks for a random time"
    else:
        try:
            cron.next(datetime(2000, 1, 1, tzinfo=UTC), None)
            return cron
        except CroniterBadDateError:
            cause = "names a day that never comes"
        except ValueError:
            cause = "has a field that is misspelt or out of range"
    raise InvalidInput("trigger::invalid", f"the cron expression {shorten(text, 80)!r} {cause}", _CRON_HELP)


@lru_cache
def read_zone(name: str | None) -> tzinfo:
    """Return the time zone of this name, in any letter case, or raise `InvalidInput`. `None` means UTC."""
    if name is None or name.strip().upper() == "UTC":
        return UTC
    known = {key.lower(): key for key in available_timezones()}
    key = known.get(name.strip().lower().replace(" ", "_"))
    if key:
        return ZoneInfo(key)
    raise InvalidInput(
        "trigger::invalid",
        f"{shorten(name, 80)!r} is not a time zone",
        f"{did_you_mean(name, known)}Give one such as Europe/Paris or UTC.",
    )


def backoff_delay(every: timedelta, most: timedelta, failures: int) -> timedelta:
    """Return a wait that starts at `every` and doubles with each failure in a row, up to `most`."""
    factor = 1 << min(failures, _MAX_DOUBLINGS)
    max_factor = max(most / every, 1)
    return every * min(factor, max_factor)
