"""What the rules that queue jobs unasked have in common: they follow the drawers, and back off after a failure."""

from dataclasses import dataclass
from datetime import timedelta

from memcastle.model.jobs import FINISHED
from memcastle.model.schedules import backoff_delay
from memcastle.palace.backend import Backend, Jobs

POLL_SECS = 2
_FIRST_RETRY = timedelta(minutes=1)
LONGEST_RETRY = timedelta(hours=1)


class DrawerChanges:
    """Follows the palace's changes, whichever process makes them."""

    def __init__(self, palace: Backend) -> None:
        self._palace = palace
        self._position: int | None = None

    def have_changed(self) -> bool:
        """Return whether any drawer has changed since the last call."""
        feed = self._palace.changes
        changes, self._position = feed.after(feed.latest() if self._position is None else self._position)
        return any(change.kind in ("drawer", "resync") for change in changes)


@dataclass
class Turn:
    """Where one recurring job stands."""

    is_due: bool = True
    job_id: str | None = None
    failures: int = 0
    not_before: float = 0.0
    """The monotonic time at which its wait after a failure ends."""

    def is_ready(self, now: float) -> bool:
        """Return whether to queue the job now."""
        return self.is_due and not self.job_id and now >= self.not_before

    def follow_job(self, jobs: Jobs, now: float) -> None:
        """Take note if the last job has ended, and of how long to wait if it has failed."""
        job = jobs.get(self.job_id) if self.job_id else None
        if job and job.status not in FINISHED:
            return
        self.job_id = None
        if job and job.status == "failed":
            self.not_before = now + backoff_delay(_FIRST_RETRY, LONGEST_RETRY, self.failures).total_seconds()
            self.failures += 1
            self.is_due = True
        elif job:
            self.failures = 0
