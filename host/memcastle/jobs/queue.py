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

log = logging.getLogger("memcastle")


class Queue(Protocol):
    def offer(self, job: Job) -> None:
        """The job is queued in the palace: see that a worker gets it, once it is due."""

    def start(self, worker: "Worker") -> None:
        """Deliver jobs to this process's worker, highest priority first, then oldest."""

    def stop(self) -> None:
        """Deliver no more."""


class PalaceQueue:
    """For one machine: the job records are the queue, and a thread looks at them."""

    def __init__(self, jobs: Jobs, only: Container[str] | None = None) -> None:
        """`only` holds the ids of the jobs to deliver, if not all."""
        self._jobs, self._only = jobs, only
        self._wake, self._stopping = threading.Event(), threading.Event()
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
            self._thread.join(_POLL_SECS * 8)

    def _deliver(self, worker: "Worker") -> None:
        complaint = None
        while not self._stopping.is_set():
            self._wake.clear()
            try:
                worker.recover()
                pending = self._jobs.newest(JobFilter(PENDING))
                for job in filter(worker.takes, in_line(reversed(pending), datetime.now(UTC))):
                    if self._stopping.is_set() or not worker.has_room():
                        break
                    if self._only is None or job.id in self._only:
                        worker.begin(job.id, self._wake.set)
                complaint = None
            except MemcastleError as error:
                if complaint != (complaint := error.message):
                    log.error("cannot take jobs: %s", complaint)
            self._wake.wait(_POLL_SECS)


def in_line(oldest_first: Iterable[Job], now: datetime) -> list[Job]:
    """The jobs that may start. One that runs, or waits out a rate limit, holds up its lane."""
    jobs = sorted(oldest_first, key=lambda job: -job.priority)
    busy = {job.lane for job in jobs if job.status == "running" or (job.not_before or now) > now}
    firsts: dict[object, Job] = {}
    for job in jobs:
        if job.lane not in busy:
            firsts.setdefault(job.lane, job)
    return [*firsts.values()]
