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
_CRON_HELP = "Write five fields: minute, hour, day of month, month, day of week. `30 9 * * mon-fri`."
# croniter also takes `R` for a random time, with which no slot would be the same twice.
_RANDOM_FIELD = re.compile(r"(^|[\s,])[rh](?![a-z])", re.IGNORECASE)


class Schedule(Protocol):
    def next(self, now: datetime, last: datetime | None) -> datetime:
        """The first slot after `now`. `last` is an earlier slot, if there has been one."""


@dataclass(frozen=True, slots=True)
class Interval:
    every: timedelta

    def next(self, now: datetime, last: datetime | None) -> datetime:
        start = last or now
        return start + ((now - start) // self.every + 1) * self.every


@dataclass(frozen=True, slots=True)
class Daily:
    days: int
    at: time
    zone: tzinfo

    def next(self, now: datetime, last: datetime | None) -> datetime:
        first = datetime.combine((last or now).astimezone(self.zone).date(), self.at)
        step = _DAY * (self.days if last else 1)
        return _first_after(now, (first + step * number for number in count()), self.zone)


@dataclass(frozen=True, slots=True)
class Cron:
    expression: str
    zone: tzinfo

    def next(self, now: datetime, last: datetime | None) -> datetime:
        from croniter import croniter

        # Given a zone, croniter has a slot in both rounds of a repeated hour. So it gets none.
        wall = croniter(self.expression, now.astimezone(self.zone).replace(tzinfo=None))
        return _first_after(now, (wall.get_next(datetime) for _ in count()), self.zone)


def _first_after(now: datetime, readings: Iterator[datetime], zone: tzinfo) -> datetime:
    """A reading that the clock shows twice counts the first time. One that it skips counts as much
    later as the clock has jumped."""
    instants = (reading.replace(tzinfo=zone, fold=0).astimezone(UTC) for reading in readings)
    return next(instant for instant in instants if instant > now)


def read_cron(expression: str, zone: tzinfo) -> Cron:
    from croniter import CroniterBadDateError

    cron = Cron(text := " ".join(expression.split()), zone)
    if len(text.split()) != (1 if text.startswith("@") else 5):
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
    if name is None or name.strip().upper() == "UTC":
        return UTC
    known = {each.lower(): each for each in available_timezones()}
    if spelt := known.get(name.strip().lower().replace(" ", "_")):
        return ZoneInfo(spelt)
    raise InvalidInput(
        "trigger::invalid",
        f"{shorten(name, 80)!r} is not a time zone",
        f"{did_you_mean(name, known)}Give one such as Europe/Paris or UTC.",
    )


def backoff_delay(every: timedelta, most: timedelta, failures: int) -> timedelta:
    """A wait that doubles with each failure in a row."""
    return every * min(1 << min(failures, 32), max(most / every, 1))
