"""Jobs: work that is recorded in the palace, so that it outlives the process that does it."""

import os
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple

from memcastle.model import limits
from memcastle.model.errors import Conflict
from memcastle.model.frozen import field, frozen
from memcastle.model.ids import new_id
from memcastle.model.serial import Result

JobStatus = Literal["queued", "running", "paused", "completed", "failed", "cancelled"]

PENDING: tuple[JobStatus, ...] = ("queued", "running")
FINISHED: tuple[JobStatus, ...] = ("completed", "failed", "cancelled")
AUTO_REQUESTER = "auto"
"""The `requested_by` of an extraction that nobody has asked for. Only the last of each kind is kept."""
ACKNOWLEDGED = {"pause": "pause_requested", "resume": "resumed", "cancel": "cancel_requested", "retry": "retried"}
"""The status with which a client is answered, by the action that it asked for."""


@frozen
class Progress(Result):
    """How far some work has come: `current` out of `total`, which is `None` if it is not known."""

    current: int = 0
    total: int | None = None
    message: str = ""


class Fence(NamedTuple):
    """A fencing token, which names one attempt at a job.

    The palace takes writes only from the attempt that is running, so one that has lost its job can do no harm.
    """

    job_id: str
    attempt: int


@frozen
class Job(Result):
    """The record of a piece of work, such as a mine: what it is to do, how far it is, and how it ended."""

    id: str
    kind: dict[str, Any]
    """The stored form of a `JobKind`: its `type`, and all that is needed to run it."""
    status: JobStatus
    requested_by: str
    """Who asked for it, such as `cli` or `trigger:NAME`."""
    created_at: datetime
    started_at: datetime | None = None
    """When its first attempt began."""
    completed_at: datetime | None = None
    """When it completed, failed or was cancelled."""
    progress: Progress = field(default_factory=Progress)
    result: dict[str, Any] | None = None
    error: str | None = None
    """The code and the message of the error with which it failed."""
    help: str | None = None
    """What to do about `error`."""
    priority: int = 0
    """Workers take higher priorities first."""
    background: bool = False
    """Whether a worker runs it, with no command waiting for it."""
    not_before: datetime | None = None
    """When a job that was put off, as by a rate limit, may go on."""
    attempt: int = 0
    """The number of the latest attempt, or 0 before the first."""
    recovery_attempts: int = 0
    """How often it was taken back from a process that had died or stalled."""
    max_attempts: int = limits.JOB_RECOVERIES
    """The most recoveries that it gets before it fails."""
    delays: int = 0
    """How many rate limits it has met in a row, with nothing filed between them."""
    lease_owner: str | None = None
    """The host and the id of the process that is running it."""
    lease_expires_at: datetime | None = None
    pause_requested: bool = False
    """Set, like `cancel_requested`, from when a running job is told to stop until it does."""
    cancel_requested: bool = False

    @property
    def fence(self) -> Fence:
        """The fencing token of its latest attempt."""
        return Fence(self.id, self.attempt)

    @property
    def route(self) -> str:
        """What a worker must have to run it, such as `mine github`."""
        from memcastle.model.job_kinds import route_of  # A search loads this module, and needs no kinds.

        return route_of(self.kind)

    @property
    def lane(self) -> tuple[str, str | None]:
        """Its route and locator.

        Jobs of one lane would only wait for each other, so workers take them one at a time.
        """
        return self.route, self.kind.get("locator")

    @property
    def title(self) -> str:
        """A few words by which lists and logs show it."""
        from memcastle.model.job_kinds import read_kind

        try:
            return read_kind(self.kind).title
        except Conflict:  # A job of a later version can still be listed.
            return str(self.kind["type"])

    def is_held_by(self, fence: Fence) -> bool:
        """Return whether the attempt that `fence` names is still the one that runs this job."""
        return self.status == "running" and self.fence == fence

    def has_lapsed(self, now: datetime) -> bool:
        """Return whether its lease has run out without being renewed."""
        return self.lease_expires_at is not None and self.lease_expires_at <= now


def process_name() -> str:
    """Return the `lease_owner` of this process."""
    return f"{os.uname().nodename}:{os.getpid()}"


def new_job(kind: dict[str, Any], requested_by: str, priority: int = 0, *, background: bool = True) -> Job:
    """Return a queued job with a new id. It is not yet recorded in the palace."""
    now = datetime.now(UTC)
    return Job(new_id(), kind, "queued", requested_by, now, priority=priority, background=background)


class JobFilter(NamedTuple):
    """Which jobs a backend is to list. A field that is left empty lets every job pass."""

    statuses: tuple[JobStatus, ...] = ()
    type: str | None = None
    """The `type` of the job's kind, such as `mine`."""
    miner: str | None = None
    """The saved miner whose runs to list, leaving out those that are bound to other machines."""


class Stopped(Exception):
    """Raised in a job that was asked to stop, or has been taken from this process."""


class Deferred(Exception):
    """Raised in a job that cannot go on for `seconds`, and should wait in the queue and not in a worker."""

    def __init__(self, seconds: float, reason: str, *, is_rate_limit: bool) -> None:
        super().__init__(reason)
        self.seconds = seconds
        self.reason = reason
        self.is_rate_limit = is_rate_limit
