"""See and steer jobs, whichever process runs them."""

import time
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any, get_args

from memcastle.jobs.attempts import recovered
from memcastle.model import transitions
from memcastle.model.errors import NotFound, invalid
from memcastle.model.jobs import PENDING, Job, JobFilter, JobStatus
from memcastle.model.paging import PagedList
from memcastle.model.text import shorten, storable
from memcastle.services.context import Context, read_limit
from memcastle.services.paging import page_of_jobs

_POLL_SECS = 0.05


class Jobs:
    """Pausing or cancelling a running job asks it to stop, which it does within a moment."""

    def __init__(self, context: Context) -> None:
        self._context = context

    def list(
        self, status: str | None = None, kind: str | None = None, limit: int = 50, *, cursor: str | None = None
    ) -> PagedList[Job]:
        """Return a page of jobs, newest first. `cursor` is the `next_cursor` of the page before."""
        statuses: Any = (status.strip().lower(),) if status else ()
        if not {*statuses} <= {*get_args(JobStatus)}:
            known = ", ".join(get_args(JobStatus))
            raise invalid(f"{status!r} is not a status", f"The statuses are: {known}.")
        where = JobFilter(statuses, kind and storable(kind))
        jobs = recovered(self._context.readable_palace().jobs)
        return page_of_jobs(jobs, where, read_limit(limit, 50), cursor)

    def get(self, id: str) -> Job:
        return _found(id, recovered(self._context.readable_palace().jobs).get(_spelt(id)))

    def wait(self, id: str, seconds: float | None = None) -> Job:
        """The job once it is neither queued nor running, or as it is when the time is up."""
        deadline = time.monotonic() + (float("inf") if seconds is None else seconds)
        while (job := self.get(id)).status in PENDING and time.monotonic() < deadline:
            time.sleep(_POLL_SECS)
        return job

    def pause(self, id: str) -> Job:
        return self._change(id, transitions.pause)

    def cancel(self, id: str) -> Job:
        return self._change(id, transitions.cancel)

    def resume(self, id: str) -> Job:
        self._context.writable_palace()
        return self._change(id, transitions.resume)

    def retry(self, id: str) -> Job:
        self._context.writable_palace()
        return self._change(id, transitions.retry)

    def _change(self, id: str, rule: Callable[[Job, datetime], Job]) -> Job:
        known = self.get(id).id
        job = _found(id, self._context.palace.jobs.change(known, lambda job: rule(job, datetime.now(UTC))))
        if job.status == "queued":
            self._context.queue.offer(job)
        return job


def _spelt(id: str) -> str:
    return storable(id).strip().lower()


def _found(id: str, job: Job | None) -> Job:
    if job is None:
        message = f"there is no job {shorten(id, 80)!r}"
        raise NotFound("job::not_found", message, "See `memcastle job list`.")
    return job
