"""Every way in which a job changes. A backend applies these inside a transaction."""

from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from memcastle.model import limits
from memcastle.model.errors import InvalidInput
from memcastle.model.jobs import FINISHED, Deferred, Job, JobStatus

MOVES: dict[JobStatus, tuple[JobStatus, ...]] = {
    "queued": ("running", "paused", "cancelled"),
    "running": ("completed", "failed", "paused", "cancelled", "queued"),
    "paused": ("queued", "cancelled"),
    "failed": ("queued",),
    "completed": (),
    "cancelled": (),
}


def move(job: Job, status: JobStatus, now: datetime, **changes: Any) -> Job:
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
    return replace(job, status=status, **cleared | changes)


# What users ask for. A running job is only told, and stops itself.


def pause(job: Job, now: datetime) -> Job:
    if job.status == "running":
        return replace(job, pause_requested=True)
    return job if job.status == "paused" else move(job, "paused", now)


def cancel(job: Job, now: datetime) -> Job:
    if job.status == "running":
        return replace(job, cancel_requested=True)
    return job if job.status == "cancelled" else move(job, "cancelled", now)


def resume(job: Job, now: datetime) -> Job:
    if job.status == "running" and job.pause_requested:
        return replace(job, pause_requested=False)
    if job.status != "paused":
        raise _refused(job, "resumed")
    return move(job, "queued", now)


def retry(job: Job, now: datetime) -> Job:
    if job.status != "failed":
        raise _refused(job, "retried")
    return move(job, "queued", now, error=None, help=None, recovery_attempts=0, delays=0)


# What workers do.


def claim(job: Job, now: datetime, owner: str, ttl: timedelta) -> Job:
    lease = {"lease_owner": owner, "lease_expires_at": now + ttl, "attempt": job.attempt + 1}
    return move(job, "running", now, started_at=job.started_at or now, **lease)


def interrupt(job: Job, now: datetime, **changes: Any) -> Job:
    """Where a job goes that has stopped short through no fault of its own."""
    if job.cancel_requested:
        return move(job, "cancelled", now)
    return move(job, "paused", now) if job.pause_requested else move(job, "queued", now, **changes)


def defer(job: Job, now: datetime, delay: Deferred, *, has_advanced: bool) -> Job:
    delays = (0 if has_advanced else job.delays) + delay.is_rate_limit
    if delays > limits.SOURCE_DELAYS:
        error = f"memcastle::source::rate_limited: {delay.reason}, {delays} times in a row"
        return move(job, "failed", now, error=error, help=_retry_hint(job))
    progress = replace(job.progress, message=delay.reason)
    until = now + timedelta(seconds=delay.seconds)
    return interrupt(job, now, not_before=until, delays=delays, progress=progress)


def recover(job: Job, now: datetime) -> Job:
    """Its process has died or stalled. A command that was killed is not carried on unasked."""
    is_asked_to_stop = job.cancel_requested or job.pause_requested
    if is_asked_to_stop or (job.background and job.recovery_attempts < job.max_attempts):
        return interrupt(job, now, recovery_attempts=job.recovery_attempts + 1)
    times = f", {job.recovery_attempts + 1} times" if job.background else ""
    error = f"memcastle::job::abandoned: its process ended before it did{times}"
    return move(job, "failed", now, error=error, help=_retry_hint(job))


def _retry_hint(job: Job) -> str:
    return f"What was filed stays. `memcastle job retry {job.id}` resumes it."


def _refused(job: Job, wanted: str) -> InvalidInput:
    ways_on = {
        "failed": "A failed job can only be retried.",
        "paused": "A paused job can be resumed or cancelled.",
        "completed": "Start a new job instead.",
        "cancelled": "Start a new job instead.",
    }
    return InvalidInput(
        "job::invalid_transition",
        f"the job {job.id} is {job.status}, so it cannot be {wanted}",
        ways_on.get(job.status, "It can be paused or cancelled."),
    )
