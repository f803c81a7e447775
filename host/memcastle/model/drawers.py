"""Wings, rooms and drawers, as callers see them."""

import hashlib
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from memcastle.model.serial import Result
from memcastle.model.text import shorten

SourceKind = Literal["file", "manual", "note", "transcript", "other"]


@dataclass(frozen=True, slots=True)
class Wing(Result):
    id: str
    palace: str
    name: str
    description: str | None
    created_at: datetime
    rooms: int
    drawers: int


@dataclass(frozen=True, slots=True)
class Room(Result):
    id: str
    wing: str
    name: str
    description: str | None
    created_at: datetime
    wing_name: str
    drawers: int


@dataclass(frozen=True, slots=True)
class Origin(Result):
    """The mined document that a drawer was cut from."""

    source_id: str
    source: str
    collection: str
    document: str
    chunk: int
    revision: str
    title: str | None
    metadata: dict[str, Any]
    occurred_at: datetime | None


@dataclass(frozen=True, slots=True)
class DrawerSource(Result):
    kind: str
    uri: str | None = None
    agent: str | None = None
    origin: Origin | None = None


@dataclass(frozen=True, slots=True)
class Provenance(Result):
    requested_by: str
    job_id: str | None = None


@dataclass(frozen=True, slots=True)
class Drawer(Result):
    """A piece of text that was true from `valid_from` until `valid_to`."""

    id: str
    room: str
    wing_name: str
    room_name: str
    name: str | None
    project: str | None
    content: str
    content_hash: str
    source: DrawerSource
    tags: list[str]
    provenance: Provenance
    valid_from: datetime
    valid_to: datetime | None
    supersedes: str | None
    superseded_by: str | None
    created_at: datetime
    updated_at: datetime

    def preview(self, chars: int = 120) -> str:
        return shorten(" ".join(self.content[: 4 * chars].split()), chars)

    @property
    def label(self) -> str:
        """One line to know it by."""
        title = title_of(self) or self.name
        return shorten(" ".join(title.split()), 80) if title else self.preview(60)

    def brief(self) -> dict[str, Any]:
        """As lists show it."""
        whole, kept = self.to_json(), "id room wing_name room_name name source created_at".split()
        return {key: whole[key] for key in kept} | {"chars": len(self.content), "preview": self.preview()}


@dataclass(frozen=True, slots=True)
class NewDrawer:
    """A drawer that a person or an agent writes, as opposed to one that is mined."""

    wing: str
    room: str
    content: str
    source: DrawerSource
    requested_by: str
    name: str | None = None
    project: str | None = None
    tags: list[str] = field(default_factory=list)
    job_id: str | None = None


@dataclass(frozen=True, slots=True)
class Written(Result):
    """`created` is false if the room already held the same text."""

    created: bool
    drawer: Drawer

    def to_json(self) -> dict[str, Any]:
        return {"created": self.created, **self.drawer.to_json()}


@dataclass(frozen=True, slots=True)
class Superseded(Result):
    superseded: Drawer
    replacement: Drawer | None


@dataclass(frozen=True, slots=True)
class History(Result):
    """Every version of a drawer, oldest first."""

    drawer: str
    versions: list[Drawer]


@dataclass(frozen=True, slots=True)
class Deleted(Result):
    wings: int
    rooms: int
    drawers: int


def content_hash(content: str) -> str:
    return hashlib.sha256(content.encode()).hexdigest()


def title_of(drawer: Drawer) -> str | None:
    """What is indexed beside its text."""
    return drawer.source.origin.title if drawer.source.origin else drawer.name


def document_of(drawer: Drawer) -> tuple[str, str, str] | None:
    """The source, collection and id of the document that it was cut from."""
    origin = drawer.source.origin
    return (origin.source, origin.collection, origin.document) if origin else None
