"""Run the jobs that a queue delivers, each on a thread, and hand them back at shutdown."""

import ctypes
import logging
import threading
import time
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from datetime import UTC, datetime

from memcastle.config.settings import JobsTable
from memcastle.jobs.attempts import Attempts, Work, recover
from memcastle.jobs.lease import Lease
from memcastle.model.errors import MemcastleError
from memcastle.model.job_kinds import JOB_KINDS
from memcastle.model.jobs import Fence, Job, Stopped
from memcastle.palace.backend import Backend

_STOP_TIMEOUT_SECS = 2
_RECOVERY_INTERVAL_SECS = 1
_LIBC = ctypes.CDLL(None)

log = logging.getLogger("memcastle")


class Worker:
    """Runs up to `concurrency` jobs at once in this process, and recovers those that other processes abandon."""

    def __init__(self, palace: Backend, settings: JobsTable, work: Work, routes: Callable[[], Collection[str]]) -> None:
        """`routes` returns the routes of the jobs that this process could run, as things are now."""
        self.routes = routes
        self.concurrency = settings.workers
        self._jobs = palace.jobs
        self._is_shared = palace.is_shared
        self._work = work
        self._attempts = Attempts(self._jobs, settings)
        self._running: dict[Lease, threading.Thread] = {}
        # When each lease that had lapsed at the last recovery was first seen to have, by its attempt and its expiry.
        self._lapsed_since: dict[tuple[Fence, datetime | None], float] = {}
        self._last_recovery_at = float("-inf")

    def takes(self, job: Job) -> bool:
        """Return whether to claim a queued job.

        A job that cannot run here is left to other machines. Where there are none, or its kind is unknown, it is
        taken all the same, so that it fails and says why.
        """
        return not self._is_shared or job.kind["type"] not in JOB_KINDS or job.route in self.routes()

    def fail_unknown(self, queued: Iterable[Job]) -> None:
        """Take the jobs of unknown kinds, for a queue that delivers only the routes that this worker offers."""
        for job in queued:
            if job.kind["type"] not in JOB_KINDS and self.has_room():
                self.begin(job.id, then=lambda: None)

    def has_room(self) -> bool:
        """Return whether it could start another job."""
        return len(self._running) < self.concurrency

    def begin(self, id: str, then: Callable[[], None]) -> bool:
        """Start a job on a thread, unless it is no longer waiting, and return whether it was started.

        `then` is called when the job has stopped.
        """
        lease = self._attempts.claim(id)
        if lease is None:
            return False
        thread = threading.Thread(target=self._run, args=(lease, then), name="job", daemon=True)
        self._running[lease] = thread
        thread.start()
        return True

    def recover(self) -> list[Job]:
        """Take back the jobs of dead or stalled processes, and return them. It is cheap to call often."""
        now = time.monotonic()
        if now < self._last_recovery_at + _RECOVERY_INTERVAL_SECS:
            return []
        self._last_recovery_at = now
        lapsed_before = self._lapsed_since
        self._lapsed_since = {}

        def has_stalled(job: Job) -> bool:
            # A command on this machine is seen to die, and may be stopped for as long as its user likes.
            is_local_command = not job.background and not self._is_shared
            if is_local_command or not job.has_lapsed(datetime.now(UTC)):
                return False
            # After a laptop's sleep every lease has lapsed: give its holder until the next recovery to renew it.
            key = job.fence, job.lease_expires_at
            self._lapsed_since[key] = lapsed_before.get(key, now)
            return self._lapsed_since[key] < now

        recovered = recover(self._jobs, has_stalled)
        for job in recovered:
            log.warning("job %s was abandoned, and is now %s", job.id, job.status)
        return recovered

    def drain(self, seconds: float) -> None:
        """Give running jobs `seconds` to finish. The rest go back to the queue, at no cost to them."""
        self._wait(seconds)
        for lease in list(self._running):  # A copy, since each thread removes its own lease.
            lease.stop()
        self._wait(_STOP_TIMEOUT_SECS)
        for lease in list(self._running):  # It is stuck in a request, and is fenced from here on.
            with suppress(MemcastleError):
                self._attempts.settle(lease, Stopped())

    def _wait(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        for thread in list(self._running.values()):
            thread.join(max(0, deadline - time.monotonic()))

    def _run(self, lease: Lease, then: Callable[[], None]) -> None:
        name = f"job {lease.job.id} ({lease.job.title})"
        log.debug("%s started", name)
        try:
            job = self._attempts.run(lease, self._work)
            log.info("%s %s%s", name, job.status, _counts_text(job))
        except MemcastleError as error:
            if error.job and error.job.status != "failed":
                log.info("%s is %s: %s", name, error.job.status, error.job.progress.message)
            else:
                log.error("%s failed: %s", name, error.job.error if error.job else error.message)
        except Exception:
            log.exception("%s failed", name)
        finally:
            del self._running[lease]
            then()
            _give_memory_back()


def _counts_text(job: Job) -> str:
    """Return the counts in a job's result that are not zero, as `, documents 3, created 7`."""
    result = job.result or {}
    # By `type`, since a bool is an instance of `int` too.
    return "".join(f", {key} {value}" for key, value in result.items() if type(value) is int and value)


def _give_memory_back() -> None:
    """Return freed memory to the system. glibc keeps it, so an idle daemon would stay as large as its largest run."""
    with suppress(AttributeError):  # Other C libraries lack the function.
        _LIBC.malloc_trim(0)
