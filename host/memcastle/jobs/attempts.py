"""One attempt at a job, from its claim to the record of how it ended."""

from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial

from memcastle.config.settings import JobsTable
from memcastle.jobs.lease import Lease
from memcastle.model import limits, transitions
from memcastle.model.errors import Conflict, MemcastleError, StoreFailed, has_code
from memcastle.model.frozen import replace
from memcastle.model.installation import import_failure
from memcastle.model.jobs import Deferred, Job, JobFilter, Stopped, process_name
from memcastle.model.redaction import redact
from memcastle.model.text import printable
from memcastle.palace.backend import Jobs

Work = Callable[[Lease], None]
"""Does the job that a lease holds, and leaves its result on the lease."""


class Attempts:
    """Claims jobs, runs them under a lease, and records how each attempt ended."""

    def __init__(self, jobs: Jobs, settings: JobsTable) -> None:
        self._jobs = jobs
        self._settings = settings
        self._ttl = timedelta(seconds=settings.lease_ttl_secs)

    def run_now(self, job: Job, work: Work) -> Job:
        """Record a new job and run it here. An error that ends it carries it as `job`."""
        running = self._jobs.add(self._claimed(job))
        return self.run(self._lease(running), work)

    def claim(self, id: str) -> Lease | None:
        """Make a queued job this process's, and return its lease; or `None` if the job is no longer waiting."""
        claimed: Job | None = None

        def rule(job: Job) -> Job:
            nonlocal claimed
            if job.status != "queued":
                return job
            claimed = self._claimed(job)
            return claimed

        # The rule may run again after a lost connection, and find its own claim or another's.
        stored = self._jobs.change(id, rule)
        if claimed is None:
            return None
        if stored != claimed:
            self._jobs.release(claimed.fence)
            return None
        return self._lease(claimed)

    def run(self, lease: Lease, work: Work) -> Job:
        """Do the work while renewing its lease, record how it ended, and return the job.

        An error is recorded and raised again. A job that was stopped or put off raises `Conflict`.
        """
        try:
            with lease:
                work(lease)
        except BaseException as error:
            # A stop may end the work's blocking calls by force, so an error that follows one counts as the stop.
            cause = Stopped() if lease.is_stopped and isinstance(error, Exception) else error
            cause = import_failure(cause) or cause
            job = None
            # If the palace is what failed, this fails too, and the first error is the one to tell.
            with suppress(MemcastleError):
                job = self.settle(lease, cause)
            if isinstance(cause, Stopped | Deferred):
                cause = _why_it_stopped(job or lease.job)
            if isinstance(cause, MemcastleError):
                cause.job = job
            if cause is error:
                raise
            raise cause from None
        return self.settle(lease, None)

    def settle(self, lease: Lease, cause: BaseException | None) -> Job:
        """Record that an attempt has completed or, given a cause, why it has not. Release the job, and return it.

        An attempt that has lost its job records nothing.
        """

        def rule(job: Job) -> Job:
            if not job.is_held_by(lease.fence):
                return job
            job = replace(job, result=lease.result, progress=lease.progress or job.progress)
            return _ended(job, cause, lease.has_advanced)

        try:
            job = self._jobs.change(lease.job.id, rule)
        finally:
            self._jobs.release(lease.fence)
        self._jobs.trim(self._settings.history)
        return job or lease.job

    def _claimed(self, job: Job) -> Job:
        return transitions.claim(job, datetime.now(UTC), process_name(), self._ttl)

    def _lease(self, job: Job) -> Lease:
        return Lease(self._jobs, job, self._ttl)


def recover(jobs: Jobs, has_stalled: Callable[[Job], bool] = lambda job: False) -> list[Job]:
    """Take running jobs back from processes that have died or stalled. Return those now queued or failed."""
    taken_back = []
    for seen in jobs.newest(JobFilter(("running",))):
        if not jobs.is_orphan(seen):
            if not has_stalled(seen):
                continue
            jobs.evict(seen)
        job = jobs.change(seen.id, partial(_recover_if_unchanged, seen))
        if job and job.status in ("queued", "failed"):
            taken_back.append(job)
    return taken_back


def _recover_if_unchanged(seen: Job, job: Job) -> Job:
    """Return the job recovered, unless its attempt has ended or renewed its lease since it was `seen`."""
    is_unchanged = job.is_held_by(seen.fence) and job.lease_expires_at == seen.lease_expires_at
    return transitions.recover(job, datetime.now(UTC)) if is_unchanged else job


def after_recovery(jobs: Jobs) -> Jobs:
    """Return the job records after a recovery, so that no job is shown as running whose process has died."""
    with suppress(StoreFailed):  # A palace that cannot be written can still be looked at.
        recover(jobs)
    return jobs


def _ended(job: Job, cause: BaseException | None, has_advanced: bool) -> Job:
    """Return a running job as it is once `cause` has ended its attempt. `None` means that it completed."""
    now = datetime.now(UTC)
    match cause:
        case None:
            return transitions.move(job, "completed", now)
        case Stopped():
            return transitions.interrupt(job, now)
        case Deferred():
            return transitions.defer(job, now, cause, has_advanced=has_advanced)
        case Conflict() if job.background and has_code(cause, "palace::busy"):
            delay = Deferred(limits.WORKER_WAIT_SECS, "the palace is busy", is_rate_limit=False)
            return transitions.defer(job, now, delay, has_advanced=has_advanced)
        case MemcastleError():
            error = f"{cause.code}: {cause.unquoted_message}"
            help = cause.help
        case Exception():
            error = f"memcastle::internal: {type(cause).__name__}"
            help = "This is a bug: report it."
        case _:  # Such as Ctrl-C.
            return transitions.move(job, "cancelled", now)
    return transitions.move(job, "failed", now, error=redact(printable(error)), help=redact(printable(help)))


def _why_it_stopped(job: Job) -> Conflict:
    """Return the error that tells a waiting command why its job did not complete."""
    if job.status == "paused":
        help = f"`memcastle job resume {job.id}` queues it again; or run the command again."
        return Conflict("job::paused", "the job was paused", help)
    help = "What was filed stays; run the command again to resume."
    if job.status == "cancelled":
        return Conflict("job::cancelled", "the job was cancelled", help)
    return Conflict("job::lease_lost", "the job was taken from this process", help)
