"""Every way in which a job changes. A backend applies these inside a transaction."""

from datetime import datetime, timedelta
from typing import Any

from memcastle.model import limits
from memcastle.model.errors import InvalidInput
from memcastle.model.frozen import replace
from memcastle.model.jobs import FINISHED, Deferred, Job, JobStatus

MOVES: dict[JobStatus, tuple[JobStatus, ...]] = {
    "queued": ("running", "paused", "cancelled"),
    "running": ("completed", "failed", "paused", "cancelled", "queued"),
    "paused": ("queued", "cancelled"),
    "failed": ("queued",),
    "completed": (),
    "cancelled": (),
}
"""The statuses that a job can go to, by the one that it has."""


def move(job: Job, status: JobStatus, now: datetime, **changes: Any) -> Job:
    """Return the job with another status and these changes, or raise `InvalidInput` if it cannot go there.

    Its lease, its delay and any request to stop are cleared. Once a job is queued, it is a worker's to run.
    """
    if status not in MOVES[job.status]:
        raise _refused(job, status)
    cleared: dict[str, Any] = {
        "completed_at": now if status in FINISHED else None,
        "not_before": None,
        "lease_owner": None,
        "lease_expires_at": None,
        "pause_requested": False,
        "cancel_requested": False,
        "background": job.background or status == "queued",
    }
    return replace(job, status=status, **(cleared | changes))


# What users ask for. A running job is only told, and stops itself.


def pause(job: Job, now: datetime) -> Job:
    """Return the job paused or, if it is running, asked to pause."""
    if job.status == "running":
        return replace(job, pause_requested=True)
    return job if job.status == "paused" else move(job, "paused", now)


def cancel(job: Job, now: datetime) -> Job:
    """Return the job cancelled or, if it is running, asked to cancel."""
    if job.status == "running":
        return replace(job, cancel_requested=True)
    return job if job.status == "cancelled" else move(job, "cancelled", now)


def resume(job: Job, now: datetime) -> Job:
    """Return a paused job queued again, or a running one without its request to pause."""
    if job.status == "running" and job.pause_requested:
        return replace(job, pause_requested=False)
    if job.status != "paused":
        raise _refused(job, "resumed")
    return move(job, "queued", now)


def retry(job: Job, now: datetime) -> Job:
    """Return a failed job queued again, with its error and its counts of setbacks cleared."""
    if job.status != "failed":
        raise _refused(job, "retried")
    return move(job, "queued", now, error=None, help=None, recovery_attempts=0, delays=0)


# What workers do.


def claim(job: Job, now: datetime, owner: str, ttl: timedelta) -> Job:
    """Return the job running as a new attempt, with a lease that `owner` holds for `ttl`."""
    return move(
        job,
        "running",
        now,
        started_at=job.started_at or now,
        lease_owner=owner,
        lease_expires_at=now + ttl,
        attempt=job.attempt + 1,
    )


def interrupt(job: Job, now: datetime, **changes: Any) -> Job:
    """Return a job that has stopped short through no fault of its own.

    It is cancelled or paused if that was asked for, and otherwise queued again with `changes`.
    """
    if job.cancel_requested:
        return move(job, "cancelled", now)
    if job.pause_requested:
        return move(job, "paused", now)
    return move(job, "queued", now, **changes)


def defer(job: Job, now: datetime, delay: Deferred, *, has_advanced: bool) -> Job:
    """Return the job queued until the delay is over, or failed if it has met too many rate limits in a row."""
    delays = 0 if has_advanced else job.delays
    if delay.is_rate_limit:
        delays += 1
    if delays > limits.SOURCE_DELAYS:
        error = f"memcastle::source::rate_limited: {delay.reason}, {delays} times in a row"
        return move(job, "failed", now, error=error, help=_retry_hint(job))
    progress = replace(job.progress, message=delay.reason)
    until = now + timedelta(seconds=delay.seconds)
    return interrupt(job, now, not_before=until, delays=delays, progress=progress)


def recover(job: Job, now: datetime) -> Job:
    """Return a job whose process has died or stalled: queued again, or failed if that has happened too often.

    A job that was asked to stop is stopped. One that a command was running fails, since a command that was killed is
    not carried on unasked.
    """
    is_asked_to_stop = job.cancel_requested or job.pause_requested
    if is_asked_to_stop or (job.background and job.recovery_attempts < job.max_attempts):
        return interrupt(job, now, recovery_attempts=job.recovery_attempts + 1)
    times = f", {job.recovery_attempts + 1} times" if job.background else ""
    error = f"memcastle::job::abandoned: its process ended before it did{times}"
    return move(job, "failed", now, error=error, help=_retry_hint(job))


def _retry_hint(job: Job) -> str:
    return f"What was filed stays. `memcastle job retry {job.id}` resumes it."


def _refused(job: Job, wanted: str) -> InvalidInput:
    help_by_status = {
        "failed": "A failed job can only be retried.",
        "paused": "A paused job can be resumed or cancelled.",
        "completed": "Start a new job instead.",
        "cancelled": "Start a new job instead.",
    }
    return InvalidInput(
        "job::invalid_transition",
        f"the job {job.id} is {job.status}, so it cannot be {wanted}",
        help_by_status.get(job.status, "It can be paused or cancelled."),
    )
