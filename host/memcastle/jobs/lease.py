"""One attempt's hold on a job: renew it, and hear when it is asked to stop."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any, Self

from memcastle.model.errors import MemcastleError
from memcastle.model.frozen import replace
from memcastle.model.jobs import Job, Progress, Stopped
from memcastle.palace.backend import Jobs

_POLL_SECS = 0.25  # Between looks at the job's record, for a request to stop.
_RENEWALS_PER_TTL = 3


class Lease:
    """An attempt's hold on its job. Inside `with`, a thread renews it and notices when the job is to stop.

    The work leaves its `result` and `progress` here, however it ends.
    """

    def __init__(self, jobs: Jobs, job: Job, ttl: timedelta) -> None:
        self.job = job
        self.fence = job.fence
        self.result: dict[str, Any] | None = job.result
        self.progress: Progress | None = None
        self.has_advanced = False
        """Set by the work once it has got further, which starts the count of rate limits in a row afresh."""
        self.on_stop: Callable[[], None] = lambda: None
        """Called from another thread, to end a call that may block for long."""
        self._jobs = jobs
        self._ttl = ttl
        self._stopped = threading.Event()
        self._ended = threading.Event()
        self._thread = threading.Thread(target=self._heartbeat, name="lease", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        self._thread.join()

    @property
    def is_stopped(self) -> bool:
        return self._stopped.is_set()

    def stop(self) -> None:
        """Tell the work to stop. It may be called from any thread."""
        self._stopped.set()
        self.on_stop()

    def wait(self, seconds: float = 0) -> None:
        """Sleep for `seconds`, but raise `Stopped` as soon as the job is to stop. By default it only checks."""
        if self._stopped.wait(seconds):
            raise Stopped

    def _heartbeat(self) -> None:
        renewal_secs = self._ttl.total_seconds() / _RENEWALS_PER_TTL
        renewed_at = time.time()  # Not a monotonic clock, which stands still while a laptop sleeps.
        while not self._ended.wait(_POLL_SECS):
            with suppress(MemcastleError):  # If the palace is failing, the work will say so.
                if abs(time.time() - renewed_at) >= renewal_secs:  # The clock may have been set back.
                    self._jobs.change(self.job.id, self._renewed)
                    renewed_at = time.time()
                if self._must_stop():
                    self.stop()

    def _must_stop(self) -> bool:
        """Return whether the job has been taken from this attempt, or asked to pause or cancel."""
        job = self._jobs.get(self.job.id)
        if job is None or not job.is_held_by(self.fence):
            return True
        return job.pause_requested or job.cancel_requested

    def _renewed(self, job: Job) -> Job:
        if not job.is_held_by(self.fence):
            return job
        return replace(job, lease_expires_at=datetime.now(UTC) + self._ttl)
