"""Jobs, and the identities that mining jobs work on."""

import json
import uuid
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from memcastle.model.serial import Result

JobStatus = Literal["running", "completed", "failed", "cancelled"]


@dataclass(frozen=True, slots=True)
class Progress(Result):
    current: int = 0
    total: int | None = None
    message: str = ""


@dataclass(frozen=True, slots=True)
class Job(Result):
    id: str
    kind: dict[str, Any]
    status: JobStatus
    requested_by: str
    created_at: datetime
    started_at: datetime | None = None
    completed_at: datetime | None = None
    progress: Progress = field(default_factory=Progress)
    result: dict[str, Any] | None = None
    error: str | None = None


@dataclass(frozen=True, slots=True)
class SourceKey:
    """The identity that owns a cursor."""

    source: str
    account: str | None
    locator: str

    @property
    def id(self) -> str:
        """The same in every palace."""
        return str(
            uuid.uuid5(uuid.NAMESPACE_URL, json.dumps([self.source, self.account, self.locator]))
        )


@dataclass(frozen=True, slots=True)
class Bookmark:
    """Where an identity's last run left off, and with what recipe and chosen wing."""

    cursor: str | None = None
    recipe: str = ""
    wing: str | None = None
    covers: tuple[str, ...] = ()
    """The addresses under which all its documents lie."""


@dataclass(frozen=True, slots=True)
class MinedSource(Result):
    id: str
    source: str
    account: str | None
    locator: str
    wing: str | None
    """The wing that the user chose, which later runs keep to."""
    cursor: Any
    last_job: str | None
    last_run_at: datetime | None
    documents: int
    covers: list[str]


@dataclass(frozen=True, slots=True)
class StoreInfo(Result):
    backend: str
    location: str
    migration_version: int
    wings: int
    rooms: int
    drawers: int
    historical_drawers: int
    documents: int
    jobs_running: int
