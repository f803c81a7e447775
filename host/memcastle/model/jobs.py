"""Jobs: work that is recorded in the palace, so that it outlives the process that does it."""

import os
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple

from memcastle.model import limits
from memcastle.model.errors import Conflict
from memcastle.model.ids import new_id
from memcastle.model.job_kinds import read_kind, route_of
from memcastle.model.serial import Result

JobStatus = Literal["queued", "running", "paused", "completed", "failed", "cancelled"]

PENDING: tuple[JobStatus, ...] = ("queued", "running")
FINISHED: tuple[JobStatus, ...] = ("completed", "failed", "cancelled")
ACKNOWLEDGED = {"pause": "pause_requested", "resume": "resumed", "cancel": "cancel_requested", "retry": "retried"}
"""What a client is told when it has asked for each."""


@dataclass(frozen=True, slots=True)
class Progress(Result):
    current: int = 0
    total: int | None = None
    message: str = ""


class Fence(NamedTuple):
    """Names one attempt at a job. The palace takes writes only from the attempt that is running."""

    job_id: str
    attempt: int


@dataclass(frozen=True, slots=True)
class Job(Result):
    id: str
    kind: dict[str, Any]
    """The stored form of a `JobKind`: its `type`, and all that is needed to run it."""
    status: JobStatus
    requested_by: str
    created_at: datetime
    started_at: datetime | None = None
    completed_at: datetime | None = None
    progress: Progress = field(default_factory=Progress)
    result: dict[str, Any] | None = None
    error: str | None = None
    help: str | None = None
    """The way out of `error`."""
    priority: int = 0
    background: bool = False
    """A worker runs it, and no command waits for it."""
    not_before: datetime | None = None
    attempt: int = 0
    recovery_attempts: int = 0
    max_attempts: int = limits.JOB_RECOVERIES
    """The most recoveries that it gets."""
    delays: int = 0
    """Rate limits in a row, with nothing filed between them."""
    lease_owner: str | None = None
    lease_expires_at: datetime | None = None
    pause_requested: bool = False
    cancel_requested: bool = False

    @property
    def fence(self) -> Fence:
        return Fence(self.id, self.attempt)

    @property
    def route(self) -> str:
        """What a worker must have to run it."""
        return route_of(self.kind)

    @property
    def lane(self) -> tuple[str, str | None]:
        """Jobs of one lane would only wait for each other, so workers take them one at a time."""
        return self.route, self.kind.get("locator")

    @property
    def title(self) -> str:
        """A few words by which lists and logs show it."""
        try:
            return read_kind(self.kind).title
        except Conflict:  # A job of a later version can still be listed.
            return str(self.kind["type"])

    def is_held_by(self, fence: Fence) -> bool:
        return self.status == "running" and self.fence == fence

    def has_lapsed(self, now: datetime) -> bool:
        return self.lease_expires_at is not None and self.lease_expires_at <= now


def process_name() -> str:
    return f"{os.uname().nodename}:{os.getpid()}"


def new_job(kind: dict[str, Any], requested_by: str, priority: int = 0, *, background: bool = True) -> Job:
    now = datetime.now(UTC)
    return Job(new_id(), kind, "queued", requested_by, now, priority=priority, background=background)


class JobFilter(NamedTuple):
    statuses: tuple[JobStatus, ...] = ()
    type: str | None = None
    miner: str | None = None
    """Not counting miners of that name whose jobs are bound to other machines."""


class Stopped(Exception):
    """The job was asked to stop, or has been taken from this process."""


class Deferred(Exception):
    """The job cannot go on yet, and should wait in the queue and not in a worker."""

    def __init__(self, seconds: float, reason: str, *, is_rate_limit: bool) -> None:
        super().__init__(reason)
        self.seconds, self.reason, self.is_rate_limit = seconds, reason, is_rate_limit
