"""Check how a backend keeps jobs, fences off lost attempts, gives turns and counts firings."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from memcastle.model import transitions
from memcastle.model.errors import Conflict
from memcastle.model.firings import Occasion
from memcastle.model.identities import SourceKey
from memcastle.model.jobs import Job, JobFilter, Stopped, new_job
from memcastle_conformance.backends.clerk import KEY, Clerk, WithClerk, running_job


class JobChecks(WithClerk):
    def test_an_attempt_that_has_lost_its_job_writes_nothing(self, clerk: Clerk) -> None:
        clerk.palace.jobs.change(clerk.job.id, lambda job: replace(job, attempt=job.attempt + 1))
        with pytest.raises(Stopped):
            clerk.file("a", "late")
        assert (clerk.texts(), clerk.palace.runs.bookmark(KEY).cursor) == ([], None)

    def test_a_turn_passes_only_when_its_lease_has_lapsed(self, clerk: Clerk) -> None:
        jobs = clerk.palace.jobs
        runs = clerk.palace.runs
        other = jobs.add(running_job())
        assert not runs.take_turn(KEY, other.fence)
        assert runs.take_turn(SourceKey(KEY.source, None, KEY.locator, "machine"), other.fence)
        jobs.change(clerk.job.id, lambda job: replace(job, lease_expires_at=datetime.now(UTC)))
        assert runs.take_turn(KEY, other.fence)
        with pytest.raises(Conflict):
            clerk.file("a", "late")
        assert not jobs.is_orphan(other)
        jobs.release(other.fence)
        assert jobs.is_orphan(other)

    def test_at_the_same_time_equal_jobs_join_and_an_occasion_fires_once(self, clerk: Clerk) -> None:
        palace = clerk.palace

        def act(number: int) -> str:
            job = new_job({"type": "mine", "miner": "m"}, "suite", number)
            clerk.note("one note")
            palace.jobs.change(clerk.job.id, lambda running: replace(running, delays=running.delays + 1))
            palace.jobs.add(job)
            return palace.firings.fire("t", job, Occasion(str(number % 2), 1 << 60)).outcome

        with ThreadPoolExecutor(8) as pool:
            assert list(pool.map(act, range(16))).count("duplicate") == 14
        (waiting,) = palace.jobs.newest(JobFilter(("queued",), "mine", "m"))
        assert (waiting.priority, palace.firings.states()["t"].fired) == (15, 2)
        job = palace.jobs.get(clerk.job.id)
        assert job and job.delays == 16
        assert clerk.texts() == ["one note"]

    def test_trimming_keeps_the_newest_and_each_miners_last(self, clerk: Clerk) -> None:
        jobs = clerk.palace.jobs

        def cancelled(miner: str | None) -> Job | None:
            job = jobs.add(new_job({"type": "mine", "miner": miner}, "suite"))
            return jobs.change(job.id, lambda queued: transitions.cancel(queued, datetime.now(UTC)))

        made = [cancelled(miner) for miner in ("m", "m", None, None, None)]
        jobs.trim(2)
        assert jobs.newest(JobFilter(("cancelled",))) == [made[4], made[3], made[1]]
        assert jobs.counts() == {"cancelled": 3, "running": 1}
