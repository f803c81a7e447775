from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memcastle import InvalidInput
from memcastle.jobs.queue import startable_jobs
from memcastle.model import limits, transitions
from memcastle.model.jobs import FINISHED, Deferred, new_job
from support.home import fails

NOW = datetime(2026, 1, 1, tzinfo=UTC)
LIMITED = Deferred(60, "rate limited", is_rate_limit=True)


def claimed(job):
    return transitions.claim(job, NOW, "worker", timedelta(seconds=30))


def mine(locator="a", priority=0, **more):
    return new_job({"type": "mine", "source": "s", "locator": locator}, "test", priority, **more)


def if_running(rule):
    return lambda job, now: rule(job, now) if job.status == "running" else job


RULES = [
    transitions.pause,
    transitions.resume,
    transitions.cancel,
    transitions.retry,
    lambda job, now: claimed(job),
    if_running(transitions.recover),
    if_running(transitions.interrupt),
    if_running(lambda job, now: transitions.defer(job, now, LIMITED, has_advanced=False)),
    lambda job, now: transitions.move(job, "completed", now),
    lambda job, now: transitions.move(job, "failed", now),
]


@given(st.lists(st.sampled_from(RULES), max_size=30))
def test_whatever_happens_a_job_keeps_to_the_table_and_no_fence_comes_twice(rules):
    job, fences = mine(), []
    for rule in rules:
        before = job
        with suppress(InvalidInput):
            job = rule(job, NOW)
        assert job.status in (before.status, *transitions.MOVES[before.status])
        assert (job.completed_at is not None) == (job.status in FINISHED)
        assert (job.lease_owner is not None) == (job.status == "running")
        if job.status == "running" != before.status:
            fences.append(job.fence)
    assert len({*fences}) == len(fences)


@pytest.mark.parametrize("rule", [transitions.pause, transitions.resume, transitions.retry])
def test_a_completed_job_stays_completed(rule):
    with fails("job::invalid_transition", "is completed"):
        rule(transitions.move(claimed(mine()), "completed", NOW), NOW)


def test_cancelling_wins_over_pausing():
    job = transitions.pause(transitions.cancel(claimed(mine()), NOW), NOW)
    assert transitions.interrupt(job, NOW).status == "cancelled"


def test_a_job_that_keeps_killing_its_process_is_given_up():
    job, statuses = mine(), []
    for _ in range(limits.JOB_RECOVERIES + 1):
        statuses.append((job := transitions.recover(claimed(job), NOW)).status)
    assert statuses == ["queued"] * limits.JOB_RECOVERIES + ["failed"]
    assert transitions.recover(claimed(mine(background=False)), NOW).status == "failed"


@pytest.mark.parametrize(("has_advanced", "status"), [(True, "queued"), (False, "failed")])
def test_rate_limits_end_a_job_only_if_it_gets_nowhere(has_advanced, status):
    job = mine()
    for _ in range(limits.SOURCE_DELAYS + 1):
        job = transitions.defer(claimed(job), NOW, LIMITED, has_advanced=has_advanced)
    assert job.status == status


def test_higher_priorities_go_first_and_a_busy_lane_waits():
    old, young, urgent = mine("a"), mine("b"), mine("c", 5)
    limited = transitions.defer(claimed(mine("e")), NOW, LIMITED, has_advanced=True)
    jobs = [old, young, urgent, claimed(mine("d")), mine("d", 9), limited, mine("e"), mine("a")]
    assert startable_jobs(jobs, NOW) == [urgent, old, young]
    assert startable_jobs(jobs, NOW + timedelta(seconds=60)) == [urgent, old, young, limited]
