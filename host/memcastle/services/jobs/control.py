"""See and steer jobs, whichever process runs them."""

import time
from collections.abc import Callable
from datetime import UTC, datetime
from typing import get_args

from memcastle.jobs.attempts import after_recovery
from memcastle.model import transitions
from memcastle.model.errors import NotFound, invalid
from memcastle.model.ids import is_short_id
from memcastle.model.jobs import PENDING, Job, JobFilter, JobStatus
from memcastle.model.paging import PagedList
from memcastle.model.text import shorten, storable
from memcastle.services.context import Context, read_limit
from memcastle.services.paging import page_of_jobs
from memcastle.services.short_ids import whole_job_id

_POLL_SECS = 0.05


class Jobs:
    """The jobs of a palace, whichever process runs them.

    Pausing or cancelling a running job asks it to stop, which it does within a moment. Use `wait` to see it stopped.
    """

    def __init__(self, context: Context) -> None:
        self._context = context

    def list(
        self, status: str | None = None, kind: str | None = None, limit: int = 50, *, cursor: str | None = None
    ) -> PagedList[Job]:
        """Return a page of jobs, newest first.

        `status` is `queued`, `running`, `paused`, `completed`, `failed` or `cancelled`. `kind` is a type of job, such
        as `mine` or `embed`. `cursor` is the `next_cursor` of the page before.
        """
        statuses = (_read_status(status),) if status else ()
        where = JobFilter(statuses, None if kind is None else storable(kind))
        jobs = after_recovery(self._context.readable_palace().jobs)
        return page_of_jobs(jobs, where, read_limit(limit, 50), cursor)

    def get(self, id: str) -> Job:
        """Return a job as it is now, or raise `NotFound`. The last seven digits of its id will do."""
        jobs = after_recovery(self._context.readable_palace().jobs)
        typed = storable(id).strip().lower()
        job = jobs.get(whole_job_id(self._context.palace, typed) if is_short_id(typed) else typed)
        return _check_found(id, job)

    def wait(self, id: str, seconds: float | None = None) -> Job:
        """Return a job once it is neither queued nor running, or as it is after `seconds`."""
        deadline = time.monotonic() + (float("inf") if seconds is None else seconds)
        job = self.get(id)
        while job.status in PENDING and time.monotonic() < deadline:
            time.sleep(_POLL_SECS)
            job = self.get(id)
        return job

    def pause(self, id: str) -> Job:
        """Pause a queued or running job until `resume`, and return it."""
        return self._change(id, transitions.pause)

    def cancel(self, id: str) -> Job:
        """Cancel a job that has not finished, and return it. What it has filed stays."""
        return self._change(id, transitions.cancel)

    def resume(self, id: str) -> Job:
        """Queue a paused job again, and return it."""
        self._context.writable_palace()
        return self._change(id, transitions.resume)

    def retry(self, id: str) -> Job:
        """Queue a failed job again, and return it."""
        self._context.writable_palace()
        return self._change(id, transitions.retry)

    def _change(self, id: str, rule: Callable[[Job, datetime], Job]) -> Job:
        """Apply a transition to a job, and tell the queue if that has queued it."""
        stored_id = self.get(id).id
        changed = self._context.palace.jobs.change(stored_id, lambda job: rule(job, datetime.now(UTC)))
        job = _check_found(id, changed)
        if job.status == "queued":
            self._context.queue.offer(job)
        return job


def _read_status(text: str) -> JobStatus:
    statuses: tuple[JobStatus, ...] = get_args(JobStatus)
    for status in statuses:
        if status == text.strip().lower():
            return status
    raise invalid(f"{text!r} is not a status", f"The statuses are: {', '.join(statuses)}.")


def _check_found(id: str, job: Job | None) -> Job:
    if job is None:
        message = f"there is no job {shorten(id, 80)!r}"
        raise NotFound("job::not_found", message, "See `memcastle job list`.")
    return job
