"""The identities that mining jobs work on."""

import json
import uuid
from datetime import datetime
from typing import Any

from memcastle.model.frozen import frozen
from memcastle.model.serial import Result


@frozen
class SourceKey:
    """An identity: a source with one account and locator. It owns a cursor, and one job at a time mines it."""

    source: str
    account: str | None
    locator: str
    machine: str | None = None
    """Set for what lies on one computer, since another may have other files at the same path."""

    @property
    def id(self) -> str:
        """A UUID that is made from the fields, and so is the same in every palace."""
        fields = [self.source, self.account, self.locator, self.machine]
        return str(uuid.uuid5(uuid.NAMESPACE_URL, json.dumps(fields)))


@frozen
class Bookmark:
    """Where an identity's last run left off, and with what recipe and chosen wing."""

    cursor: str | None = None
    recipe: str = ""
    wing: str | None = None
    """The wing that the user chose, if any."""
    covers: tuple[str, ...] = ()
    """The addresses under which all its documents lie."""
    job_id: str | None = None
    """The job that saved it, which goes on from here even if it is to ignore earlier cursors."""


@frozen
class MinedSource(Result):
    """An identity that has been mined, as `memcastle sources` lists it."""

    id: str
    """Its `SourceKey.id`."""
    source: str
    account: str | None
    locator: str
    wing: str | None
    """The wing that the user chose, which later runs keep to."""
    cursor: Any
    """Where its last run left off, as a JSON value that only the source understands."""
    last_job: str | None
    last_run_at: datetime | None
    documents: int
    covers: list[str]
    """The addresses under which all its documents lie."""
    machine: str | None
    """The computer that it lies on, if it is local."""
