"""The lines of an export."""

from dataclasses import dataclass
from typing import Literal

from memcastle.model import graph_records, records
from memcastle.model.drawers import Drawer


@dataclass(frozen=True)
class ExportHeader:
    """The first line of an export. `machine` is the name under which the palace files local paths.

    `redaction` is the version of the oldest redaction rules that any of its text is from.
    """

    type: Literal["header"]
    format: int
    memcastle: str
    include_historical: bool
    machine: str
    exported_on: str
    redaction: int


@dataclass(frozen=True)
class ExportedWing(records.WingRecord):
    """A wing in an export."""

    type: Literal["wing"]


@dataclass(frozen=True)
class ExportedRoom(records.RoomRecord):
    """A room in an export."""

    type: Literal["room"]


@dataclass(frozen=True)
class ExportedSource(records.SourceRecord):
    """A mined place in an export, with its cursor."""

    type: Literal["source"]


@dataclass(frozen=True)
class ExportedPosition(records.PositionRecord):
    """How far a source has read one item, in an export."""

    type: Literal["position"]


@dataclass(frozen=True, kw_only=True)
class ExportedDocument(records.DocumentRecord):
    """A mined document in an export. Each of its `links` is a kind and a target."""

    type: Literal["document"]


@dataclass(frozen=True)
class ExportedDrawer(Drawer):
    """A drawer in an export."""

    type: Literal["drawer"]


@dataclass(frozen=True)
class ExportedMemoryLink(records.MemoryLinkRecord):
    """A link that was made by hand, in an export. It reads as "`start` `kind` `end`"."""

    type: Literal["memory_link"]


@dataclass(frozen=True)
class ExportedHiddenName(graph_records.HiddenNameRecord):
    """A hidden name in an export, as a hash."""

    type: Literal["hidden_name"]


@dataclass(frozen=True)
class ExportedAlias(graph_records.AliasRecord):
    """An alias of an entity, in an export."""

    type: Literal["alias"]


@dataclass(frozen=True)
class ExportedMention(graph_records.MentionRecord):
    """A mention that was added by hand, in an export."""

    type: Literal["mention"]


@dataclass(frozen=True)
class ExportedFact(graph_records.FactRecord):
    """A fact in an export. Its ends go by name and kind."""

    type: Literal["fact"]


@dataclass(frozen=True)
class ExportedFactLink(graph_records.FactLinkRecord):
    """A link between two facts that somebody made, in an export."""

    type: Literal["fact_link"]


@dataclass(frozen=True)
class ExportEnd:
    """The last line of an export, which counts the lines between the header and itself."""

    type: Literal["end"]
    records: int


ExportLine = (
    ExportHeader
    | ExportedWing
    | ExportedRoom
    | ExportedSource
    | ExportedPosition
    | ExportedDocument
    | ExportedDrawer
    | ExportedMemoryLink
    | ExportedHiddenName
    | ExportedAlias
    | ExportedMention
    | ExportedFact
    | ExportedFactLink
    | ExportEnd
)
