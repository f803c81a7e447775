"""`castle.summary`, on palaces that real sources have filled."""

import os
import time
from contextlib import closing
from datetime import UTC, date, datetime, timedelta

import pytest

from memcastle import DayActivity
from support.home import Home, fails

TWO_DATES = """
def acquire(self, run):
    for day in ("2025-04-02", "9999-12-31"):
        yield Raw(day, day, {"occurred_at": f"{day}T12:00:00Z"})
"""


@pytest.fixture
def in_zone():
    """Return a function that sets this process's time zone, until the test ends."""
    with pytest.MonkeyPatch.context() as patch:

        def set_zone(zone):
            patch.setenv("TZ", zone)
            time.tzset()

        yield set_zone
    time.tzset()


def mine_files(home, project, *times):
    """Mine a project that has a file for each time at which one was changed."""
    folder = home.write({f"{number}.txt": f"{project} {number}" for number in range(len(times))}, project)
    for number, text in enumerate(times):
        changed = datetime.fromisoformat(text).timestamp()
        os.utime(folder / f"{number}.txt", (changed, changed))
    home.mine(folder)
    return folder


def test_an_empty_palace_has_nothing_to_show(home):
    summary = home.castle.summary
    assert (summary.latest(), summary.drawers()) == (None, 0)
    assert summary.activity(since=date(2026, 1, 1)) == summary.projects() == summary.attention() == []


def test_days_are_local_even_where_the_clocks_change(home, either_backend, in_zone):
    in_zone("CET-1CEST,M3.5.0,M10.5.0/3")  # The 30th of March 2025 has 23 hours.
    mine_files(home, "rocket", "2025-03-29T22:59Z", "2025-03-29T23:00Z", "2025-03-30T21:59Z", "2025-03-30T22:00Z")
    mine_files(home, "boat", "2025-04-02T12:00Z")
    summary = home.castle.summary

    days = [DayActivity(date(2025, 3, 29), 1), DayActivity(date(2025, 3, 30), 2), DayActivity(date(2025, 3, 31), 1)]
    assert summary.activity(since=date(2020, 1, 1), project="ROCKET") == days
    assert [day.to_json() for day in summary.activity(since=date(2025, 4, 1))] == [{"day": "2025-04-02", "count": 1}]
    assert summary.activity(since=date(2025, 4, 3)) == []
    assert summary.latest() == datetime(2025, 4, 2, 12, tzinfo=UTC)


def test_a_date_in_the_future_does_not_hide_what_has_happened(home, in_zone):
    in_zone("UTC")
    home.add_source(TWO_DATES)
    home.mine("tested")
    summary = home.castle.summary
    assert summary.activity(since=date(2025, 1, 1)) == [DayActivity(date(2025, 4, 2), 1)]
    assert summary.latest() <= datetime.now(UTC)


@pytest.mark.parametrize("since", [date.min, date(1800, 1, 1)])
def test_activity_since_too_long_ago_is_refused(home, since):
    home.castle.note("The pump is new.", wing="work")
    assert len(home.castle.summary.activity(since=date.today() - timedelta(days=3_000))) == 1
    with fails("input::invalid"):
        home.castle.summary.activity(since=since)


def test_tallies_follow_a_move_a_prune_and_an_import(home, either_backend, tmp_path, cache):
    def projects(castle):
        return [(tally.name, tally.drawers) for tally in castle.summary.projects()]

    castle = home.castle
    folder = mine_files(home, "rocket", "2025-03-01T12:00Z", "2025-03-02T12:00Z")
    mine_files(home, "boat", "2025-04-02T12:00Z")
    assert projects(castle) == [("boat", 1), ("rocket", 2)]

    castle.move(folder, folder.rename(folder.with_name("shuttle")))
    assert projects(castle) == [("boat", 1), ("shuttle", 2)]
    with closing(Home(tmp_path / "other", cache)) as other:
        other.castle.import_(list(castle.export()))
        assert other.castle.summary.sources() == castle.summary.sources() != []

    castle.pruning.prune(castle.pruning.preview(sources="directory", project="boat"))
    assert projects(castle) == [("shuttle", 2)]
    assert {finding["status"] for finding in castle.audit().result["findings"]} == {"ok"}


def test_a_failed_job_needs_attention_until_the_same_work_completes(home):
    castle = home.castle
    home.add_source("def acquire(self, run):\n    raise ValueError('the pump is dry')", name="broken")
    for _ in range(2):
        with fails("source::failed"):
            home.mine("broken")
    mine_files(home, "notes", "2025-03-01T12:00Z")

    (finding,) = castle.summary.attention()
    assert (finding.area, finding.check) == ("jobs", castle.jobs.list("failed")[0].id)
    assert finding.summary.startswith("mine broken")
    assert "the pump is dry" in finding.summary

    home.add_source("def acquire(self, run):\n    yield Raw('one', 'the valve')", name="broken")
    home.mine("broken")
    assert castle.summary.attention() == []


def test_a_miner_whose_run_failed_is_told_of_once(home):
    home.add_source("def acquire(self, run):\n    raise ValueError", name="broken")
    home.castle.miners.set("pump", source="broken")
    with fails("source::failed"):
        home.castle.miners.run("pump")
    assert [finding.area for finding in home.castle.summary.attention()] == ["miners"]
