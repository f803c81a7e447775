"""Run the jobs that a queue delivers, each on a thread, and put them down at shutdown."""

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

_STOP_SECS = 2
_SWEEP_SECS = 1

log = logging.getLogger("memcastle")


class Worker:
    def __init__(self, palace: Backend, settings: JobsTable, work: Work, routes: Callable[[], Collection[str]]) -> None:
        """`routes` are those of the jobs that this process could run, as things are now."""
        self.routes, self.concurrency = routes, settings.workers
        self._jobs, self._is_shared, self._work = (jobs := palace.jobs), palace.is_shared, work
        self._attempts = Attempts(jobs, settings)
        self._running: dict[Lease, threading.Thread] = {}
        self._lapsed: dict[tuple[Fence, datetime | None], float] = {}
        self._swept = float("-inf")

    def takes(self, job: Job) -> bool:
        """Whether to claim a queued job.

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
        return len(self._running) < self.concurrency

    def begin(self, id: str, then: Callable[[], None]) -> bool:
        """Start the job, unless it is no longer waiting. `then` is called when it has stopped."""
        if lease := self._attempts.claim(id):
            thread = threading.Thread(target=self._run, args=(lease, then), name="job", daemon=True)
            self._running[lease] = thread
            thread.start()
        return lease is not None

    def recover(self) -> list[Job]:
        """Cheap to call often."""
        if (now := time.monotonic()) < self._swept + _SWEEP_SECS:
            return []
        self._swept, before, self._lapsed = now, self._lapsed, {}

        def has_stalled(job: Job) -> bool:
            # A command on this machine is seen to die, and may be stopped for as long as its user likes.
            if not (job.background or self._is_shared) or not job.has_lapsed(datetime.now(UTC)):
                return False
            # After a laptop's sleep every lease has lapsed: give its holder a moment to renew it.
            key = job.fence, job.lease_expires_at
            self._lapsed[key] = before.get(key, now)
            return self._lapsed[key] < now

        for job in (recovered := recover(self._jobs, has_stalled)):
            log.warning("job %s was abandoned, and is now %s", job.id, job.status)
        return recovered

    def drain(self, seconds: float) -> None:
        """Let running jobs finish for so long. The rest go back to the queue, at no cost to them."""
        self._wait(seconds)
        for lease in [*self._running]:
            lease.stop()
        self._wait(_STOP_SECS)
        for lease in [*self._running]:  # It is stuck in a request, and is fenced from here on.
            with suppress(MemcastleError):
                self._attempts.settle(lease, Stopped())

    def _wait(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        for thread in [*self._running.values()]:
            thread.join(max(0, deadline - time.monotonic()))

    def _run(self, lease: Lease, then: Callable[[], None]) -> None:
        name = f"job {lease.job.id} ({lease.job.title})"
        log.debug("%s started", name)
        try:
            job = self._attempts.run(lease, self._work)
            counts = {k: v for k, v in (job.result or {}).items() if type(v) is int and v}
            log.info("%s %s%s", name, job.status, "".join(f", {k} {v}" for k, v in counts.items()))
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


def _give_memory_back() -> None:
    """glibc keeps what a large run has freed, and an idle daemon would stay that large."""
    with suppress(AttributeError):
        _LIBC.malloc_trim(0)


_LIBC = ctypes.CDLL(None)
