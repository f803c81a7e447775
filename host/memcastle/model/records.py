"""What an export holds beside its drawers. With these, a palace can be made again from it."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from memcastle.model.drawers import Drawer
from memcastle.model.graph_records import GRAPH_RECORD_TYPES, GraphRecord
from memcastle.model.serial import Result


@dataclass(frozen=True, slots=True)
class WingRecord(Result):
    """A wing in an export. One that is `deleted` is there for the history that it holds."""

    id: str
    name: str
    description: str | None
    created_at: datetime
    deleted: bool


@dataclass(frozen=True, slots=True)
class RoomRecord(WingRecord):
    """A room in an export. It has a wing's fields, and the name of the wing that it is in."""

    wing_name: str


@dataclass(frozen=True, slots=True)
class SourceRecord(Result):
    """An identity in an export: its `SourceKey` and its `Bookmark`, so that mining can go on from there."""

    id: str
    source: str
    account: str | None
    locator: str
    machine: str | None
    wing: str | None
    recipe: str
    covers: list[str]
    last_run_at: datetime | None
    cursor: str | None


@dataclass(frozen=True, slots=True)
class PositionRecord(Result):
    """How far the identity `source_id` has read one item, such as a transcript."""

    source_id: str
    item: str
    state: str


@dataclass(frozen=True, slots=True)
class TombstoneRecord(Result):
    """A tombstone of a document in an export."""

    target: str
    marks: list[int] | None
    """The marks of the part that was forgotten, or `None` if the whole document was."""
    created_at: datetime


@dataclass(frozen=True, slots=True)
class DocumentRecord(Result):
    """A mined document in an export, without its text, which is in its drawers.

    The fields mean what they do in `Incoming`, `Known`, `Placement` and `ThreadPlace`.
    """

    source: str
    collection: str
    id: str
    status: Literal["filed", "retired", "forgotten"]
    revision: str
    state: str
    recipe: str
    owner: str
    wing_name: str
    room_name: str
    updated_at: datetime | None
    read_at: datetime
    valid_from: datetime
    occurred_at: datetime | None
    kind: str
    project: str | None
    name: str | None
    title: str | None
    uri: str | None
    tags: list[str]
    metadata: dict[str, Any]
    links: list[tuple[str, str]]
    """Each is a kind and a target."""
    tombstones: list[TombstoneRecord]
    thread: str | None = None
    """An export of version 0.1 has none of these four, and `import` derives the first two."""
    place: int = 0
    thread_title: str | None = None
    activity: list[tuple[str, str]] = field(default_factory=list)
    pruned: str | None = None
    """Set if a prune has taken its drawers, to a digest of their text. It needs the part `Pruning`."""


@dataclass(frozen=True, slots=True)
class MemoryLinkRecord(Result):
    """A link that was made by hand, between the drawers of these ids. It reads as "`start` `kind` `end`"."""

    start: str
    kind: str
    end: str


Record = (
    WingRecord | RoomRecord | SourceRecord | PositionRecord | DocumentRecord | Drawer | MemoryLinkRecord | GraphRecord
)
RECORD_TYPES: dict[str, type[Record]] = {
    "wing": WingRecord,
    "room": RoomRecord,
    "source": SourceRecord,
    "position": PositionRecord,
    "document": DocumentRecord,
    "drawer": Drawer,
    "memory_link": MemoryLinkRecord,
    **GRAPH_RECORD_TYPES,
}
"""The class of each `type` of record in an export. Each refers only to those before it."""


@dataclass(frozen=True, slots=True)
class Imported(Result):
    """The result of an import: how many drawers and documents it added."""

    drawers: int
    documents: int
    kept: int
    """How many drawers the palace had already. `warnings` tell of any others that were left out."""
    warnings: list[str]
