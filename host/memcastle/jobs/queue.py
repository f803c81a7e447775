"""How a queued job reaches a worker.

The palace holds the job and decides who may write. A queue only delivers ids, at least once each.
"""

import logging
import threading
from collections.abc import Container, Iterable
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Protocol

from memcastle.model.errors import MemcastleError
from memcastle.model.jobs import PENDING, Job, JobFilter
from memcastle.palace.backend import Jobs

if TYPE_CHECKING:
    from memcastle.jobs.worker import Worker

_POLL_SECS = 0.5
_STOP_TIMEOUT_SECS = 4

log = logging.getLogger("memcastle")


class Queue(Protocol):
    """Delivers the ids of queued jobs to workers."""

    def offer(self, job: Job) -> None:
        """See that a worker gets a job that is queued in the palace, once it is due."""

    def start(self, worker: "Worker") -> None:
        """Deliver jobs to this process's worker, highest priority first, then oldest."""

    def stop(self) -> None:
        """Deliver no more jobs. Those that are running go on."""


class PalaceQueue:
    """The queue for one machine: the job records themselves, which a thread polls."""

    def __init__(self, jobs: Jobs, only: Container[str] | None = None) -> None:
        """`only` holds the ids of the jobs to deliver, if not all."""
        self._jobs = jobs
        self._only = only
        self._wake = threading.Event()
        self._stopping = threading.Event()
        self._thread: threading.Thread | None = None

    def offer(self, job: Job) -> None:
        self._wake.set()

    def start(self, worker: "Worker") -> None:
        self._stopping.clear()
        self._thread = threading.Thread(target=self._deliver, args=(worker,), name="queue", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._wake.set()
        if self._thread:
            self._thread.join(_STOP_TIMEOUT_SECS)

    def _deliver(self, worker: "Worker") -> None:
        last_error = None  # An error that lasts is logged once, and not at every poll.
        while not self._stopping.is_set():
            self._wake.clear()
            try:
                worker.recover()
                self._start_due_jobs(worker)
                last_error = None
            except MemcastleError as error:
                if error.message != last_error:
                    log.error("cannot take jobs: %s", error.message)
                last_error = error.message
            self._wake.wait(_POLL_SECS)

    def _start_due_jobs(self, worker: "Worker") -> None:
        pending = self._jobs.newest(JobFilter(PENDING))
        startable = startable_jobs(reversed(pending), datetime.now(UTC))
        for job in filter(worker.takes, startable):
            if self._stopping.is_set() or not worker.has_room():
                break
            if self._only is None or job.id in self._only:
                worker.begin(job.id, then=self._wake.set)


def startable_jobs(oldest_first: Iterable[Job], now: datetime) -> list[Job]:
    """Return the pending jobs that may start: the first of each free lane, by priority and then by age.

    A job that runs, or waits out a rate limit, holds up its lane.
    """
    jobs = sorted(oldest_first, key=lambda job: -job.priority)
    busy = {job.lane for job in jobs if job.status == "running" or (job.not_before or now) > now}
    firsts: dict[object, Job] = {}
    for job in jobs:
        if job.lane not in busy:
            firsts.setdefault(job.lane, job)
    return list(firsts.values())
