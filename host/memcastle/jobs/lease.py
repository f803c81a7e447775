"""One attempt's hold on a job: renew it, and hear when it is asked to stop."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any, Self

from memcastle.model.errors import MemcastleError
from memcastle.model.jobs import Job, Progress, Stopped
from memcastle.palace.backend import Jobs

_LISTEN_SECS = 0.25


class Lease:
    """Use it in `with`. The work leaves its `result` and `progress` here, however it ends."""

    def __init__(self, jobs: Jobs, job: Job, ttl: timedelta) -> None:
        self.job, self.fence = job, job.fence
        self.result: dict[str, Any] | None = job.result
        self.progress: Progress | None = None
        self.has_advanced = False
        self.on_stop: Callable[[], None] = lambda: None
        """Called from another thread, to end a call that may block for long."""
        self._jobs, self._ttl = jobs, ttl
        self._stopped, self._ended = threading.Event(), threading.Event()
        self._heart = threading.Thread(target=self._beat, name="lease", daemon=True)

    def __enter__(self) -> Self:
        self._heart.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        self._heart.join()

    @property
    def is_stopped(self) -> bool:
        return self._stopped.is_set()

    def stop(self) -> None:
        self._stopped.set()
        self.on_stop()

    def wait(self, seconds: float = 0) -> None:
        """Raises `Stopped` as soon as the job is to stop."""
        if self._stopped.wait(seconds):
            raise Stopped

    def _beat(self) -> None:
        renewed = time.time()  # Not a monotonic clock, which stands still while a laptop sleeps.
        while not self._ended.wait(_LISTEN_SECS):
            with suppress(MemcastleError):  # If the palace is failing, the work will say so.
                if abs(time.time() - renewed) >= self._ttl.total_seconds() / 3:
                    self._jobs.change(self.job.id, self._renewed)
                    renewed = time.time()
                job = self._jobs.get(self.job.id)
                is_ours = job is not None and job.is_held_by(self.fence)
                if not (job and is_ours) or job.pause_requested or job.cancel_requested:
                    self.stop()

    def _renewed(self, job: Job) -> Job:
        if not job.is_held_by(self.fence):
            return job
        return replace(job, lease_expires_at=datetime.now(UTC) + self._ttl)
