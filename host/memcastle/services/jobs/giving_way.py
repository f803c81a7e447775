"""Keep a long background job from holding up more urgent ones."""

import time
from collections.abc import Callable

from memcastle.model.events import Observer
from memcastle.model.jobs import Deferred, Job, JobFilter, Progress
from memcastle.services.context import Context

_TURN_SECS = 20  # How long a background job runs before it gives way to a more urgent one.


def report_and_give_way(context: Context, job: Job, observer: Observer) -> Callable[[Progress], None]:
    """Return a function that tells the observer of a job's progress, and raises `Deferred` if it is to give way."""
    turn_ends_at = time.monotonic() + _TURN_SECS

    def on_progress(progress: Progress) -> None:
        observer.progress(progress)
        if job.background and time.monotonic() > turn_ends_at and _holds_others_up(context, job):
            raise Deferred(1, "giving way to other jobs", is_rate_limit=False)

    return on_progress


def _holds_others_up(context: Context, job: Job) -> bool:
    """Return whether a job of a higher priority is waiting, and this process has no room for it."""
    running = context.palace.jobs.newest(JobFilter(("running",)))
    running_here = [other for other in running if other.background and other.lease_owner == job.lease_owner]
    if len(running_here) < context.config.settings.jobs.workers:
        return False
    waiting = context.palace.jobs.newest(JobFilter(("queued",)))
    return any(other.priority > job.priority and not other.not_before for other in waiting)
