"""Run the jobs that the user asks for in the pages or the terminal interface, unless a daemon takes them."""

import threading
import time
from collections.abc import Callable
from contextlib import ExitStack

from memcastle.config.daemon_folder import DaemonFolder
from memcastle.model import limits
from memcastle.model.jobs import PENDING, Job, process_name
from memcastle.services.castle import Castle

# A daemon gets so long to take a job. It may be busy, or read-only, or leave a shared palace's jobs to workers.
_DAEMONS_TURN_SECS = 3


class OwnJobs:
    """The jobs that were started, resumed or retried here. Most of its methods block."""

    def __init__(self, castle: Castle, requester: str) -> None:
        """`requester` is the `requested_by` of the jobs that the front end starts."""
        self._requester = requester
        self._castle = castle
        self._due_at: dict[str, float] = {}
        """When this process may take each of them, by its id."""
        self._checks: list[Callable[[], Job]] = []
        self._worker: ExitStack | None = None
        self._lock = threading.Lock()

    def __contains__(self, id: object) -> bool:
        """Return whether this process may now take the job with this id. The worker asks before it takes one."""
        return isinstance(id, str) and self._due_at.get(id, float("inf")) <= time.monotonic()

    def has_daemon(self) -> bool:
        """Return whether this palace's daemon is running."""
        return DaemonFolder.of(self._castle.config).live() is not None

    def is_asked_for(self, id: str) -> bool:
        """Return whether this process runs the job with this id, if no other does."""
        return id in self._due_at

    def adopt(self, job: Job) -> None:
        """See that a queued job runs.

        So do the queued jobs of its lane, which would hold it up, and any that were queued together with it.
        """
        due_at = time.monotonic() + (_DAEMONS_TURN_SECS if self.has_daemon() else 0)
        self._due_at[job.id] = due_at
        for other in self._castle.jobs.list("queued", limit=limits.RESULTS):
            is_companion = other.requested_by == self._requester and other.created_at >= job.created_at
            if other.lane == job.lane or is_companion:
                self._due_at.setdefault(other.id, due_at)
        self._start_worker()

    def check(self, run: Callable[[], Job]) -> None:
        """Run an audit or a dry run of a repair, which is never queued, to its end."""
        self._checks.append(run)
        try:
            run()
        finally:
            self._checks.remove(run)

    def under_way(self) -> list[Job]:
        """Return the jobs that quitting would stop: those that run here, and those that only this process would run."""
        if not self._due_at and not self._checks:
            return []  # Without asking the palace, so that one that is away does not hold up quitting.
        running = self._castle.jobs.list("running", limit=limits.RESULTS)
        jobs = [job for job in running if job.lease_owner == process_name()]
        if self._due_at and not self.has_daemon():
            queued = self._castle.jobs.list("queued", limit=limits.RESULTS)
            jobs += [job for job in queued if self.is_asked_for(job.id)]
        return jobs

    def close(self) -> list[Job]:
        """Stop the jobs that are under way, and return them as they are left.

        They go back to the queue if a daemon is there to carry them on, and are otherwise paused. An audit or a dry
        run of a repair, which has nothing to carry on from, is cancelled.
        """
        jobs = self._castle.jobs
        try:
            stopped = self.under_way()
            for job in stopped:
                if not job.background:
                    jobs.cancel(job.id)
        finally:
            with self._lock:
                if self._worker:
                    self._worker.close()
                self._worker = None
        has_daemon = self.has_daemon()
        left = [jobs.get(job.id) for job in stopped if job.background]
        return [jobs.pause(job.id) if job.status in PENDING and not has_daemon else job for job in left]

    def _start_worker(self) -> None:
        with self._lock, ExitStack() as stack:
            if self._worker:
                return
            self._prepare(stack)
            stack.enter_context(self._castle.unattended().working(only=self))
            self._worker = stack.pop_all()

    def _prepare(self, stack: ExitStack) -> None:
        """Set up what a front end needs while jobs run here. `stack` undoes it once they have stopped."""
