"""The identities that mining jobs work on."""

import json
import uuid
from dataclasses import astuple, dataclass
from datetime import datetime
from typing import Any

from memcastle.model.serial import Result


@dataclass(frozen=True, slots=True)
class SourceKey:
    """The identity that owns a cursor."""

    source: str
    account: str | None
    locator: str
    machine: str | None = None
    """For what lies on one computer: another may have other files at the same path."""

    @property
    def id(self) -> str:
        """The same in every palace."""
        return str(uuid.uuid5(uuid.NAMESPACE_URL, json.dumps(astuple(self))))


@dataclass(frozen=True, slots=True)
class Bookmark:
    """Where an identity's last run left off, and with what recipe and chosen wing."""

    cursor: str | None = None
    recipe: str = ""
    wing: str | None = None
    covers: tuple[str, ...] = ()
    """The addresses under which all its documents lie."""
    job_id: str | None = None
    """The job that saved it, which goes on from here even if it is to ignore earlier cursors."""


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
    machine: str | None
