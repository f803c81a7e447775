"""Timed triggers, on a clock that the test moves."""

from contextlib import closing
from datetime import datetime, timedelta

import pytest

from memcastle.automation.dispatcher import TriggerDispatcher
from memcastle.automation.scheduler import Scheduler
from memcastle.catalog.catalog import Catalog
from memcastle.jobs.queue import PalaceQueue
from memcastle.model import transitions
from memcastle.model.jobs import JobFilter
from memcastle.services.opening import open_palace

PARIS = {"timezone": "Europe/Paris"}


class Clockwork:
    def __init__(self, home, palace, start, type, settings):
        castle = home.castle
        castle.miners.set("m", source="directory", locator=str(home.write({})))
        castle.triggers.set("t", miner="m", type=type, settings=settings, enabled=True)
        self.now, self.outcome = datetime.fromisoformat(f"{start}Z"), "completed"
        self._palace, self._catalog = palace, Catalog(castle.config)
        self.restart()

    def restart(self):
        firing = TriggerDispatcher(
            self._palace, PalaceQueue(self._palace.jobs), lambda: self._catalog, lambda: self.now
        )
        self._scheduler = Scheduler(self._palace, firing)

    def run(self, hours, minutes=10):
        """The times, in UTC, at which it fires."""
        end, fired = self.now + timedelta(hours=hours), []
        while self.now < end:
            self._scheduler.tick(self._catalog)
            for job in self._palace.jobs.newest(JobFilter(("queued",))):
                fired.append(self.now.strftime("%d %H:%M"))
                self._palace.jobs.change(job.id, self._ended)
            self.now += timedelta(minutes=minutes)
        return fired

    def _ended(self, job):
        return transitions.move(transitions.move(job, "running", self.now), self.outcome, self.now)


@pytest.fixture
def clockwork(home):
    with closing(open_palace(home.castle.config)) as palace:
        yield lambda start, type="schedule", **more: Clockwork(home, palace, start, type, more)


@pytest.mark.parametrize("when", [{"cron": "30 2 * * *"}, {"every": "1d", "at": "02:30"}])
@pytest.mark.parametrize(
    ("start", "fired"),
    [
        ("2026-10-24T00:00", ["24 00:30", "25 00:30", "26 01:30"]),  # 02:30 comes twice.
        ("2026-03-28T00:00", ["28 01:30", "29 01:30", "30 00:30"]),  # 02:30 never comes.
    ],
)
def test_a_daily_slot_fires_once_on_the_day_that_the_clocks_change(clockwork, when, start, fired):
    assert clockwork(start, **when, **PARIS).run(hours=54) == fired


def test_an_hourly_slot_fires_once_in_the_repeated_hour(clockwork):
    fired = clockwork("2026-10-24T22:30", cron="0 * * * *", **PARIS).run(hours=4)
    assert fired == ["24 23:00", "25 00:00", "25 02:00"]


def test_missed_slots_fire_once_and_the_beat_is_kept(clockwork):
    clock = clockwork("2026-01-01T00:00", every="1h")
    assert clock.run(hours=1.5) == ["01 01:00"]
    clock.now += timedelta(days=3)
    clock.restart()
    assert clock.run(hours=2) == ["04 01:30", "04 02:00", "04 03:00"]


def test_a_poll_backs_off_while_its_miner_fails_and_recovers_at_once(clockwork):
    clock = clockwork("2026-01-01T00:00", "poll", every="1h", max_backoff="4h")
    clock.outcome = "failed"
    assert clock.run(hours=11) == ["01 00:00", "01 02:00", "01 06:00", "01 10:00"]
    clock.outcome = "completed"
    assert clock.run(hours=5.5) == ["01 14:00", "01 15:00", "01 16:00"]
