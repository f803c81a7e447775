"""What an export holds of the graph: all that people and agents have asserted. Entities go by name and kind."""

from dataclasses import dataclass, fields
from datetime import datetime

from memcastle.model import limits
from memcastle.model.drawers import Actor
from memcastle.model.facts import FactLinkKind
from memcastle.model.names import is_uuid
from memcastle.model.serial import Result
from memcastle.model.text import one_line

_NAMES = ("digest", "name", "kind", "alias", "subject", "subject_kind", "predicate", "object", "object_kind")


@dataclass(frozen=True, slots=True)
class HiddenNameRecord(Result):
    """A name that is hidden, by its `key_digest`."""

    digest: str


@dataclass(frozen=True, slots=True)
class AliasRecord(Result):
    """Another name of an entity."""

    name: str
    kind: str
    alias: str
    drawers: list[str]
    """The ids of some drawers that mention the entity. A palace that has forgotten them all leaves the alias out."""


@dataclass(frozen=True, slots=True)
class MentionRecord(Result):
    """A mention that was added by hand, to the drawer of this id."""

    drawer: str
    name: str
    kind: str
    created_at: datetime


@dataclass(frozen=True, slots=True)
class FactRecord(Result):
    """A fact that was asserted, or that was extracted and has a link. The fields mean what they do in `Claim`."""

    id: str
    subject: str
    subject_kind: str
    predicate: str
    object: str
    object_kind: str
    confidence: float
    project: str | None
    drawer: str | None
    span_start: int | None
    span_end: int | None
    extractor: str | None
    job_id: str | None
    asserted_by: Actor | None
    agent: str | None
    valid_from: datetime
    valid_to: datetime | None
    created_at: datetime


@dataclass(frozen=True, slots=True)
class FactLinkRecord(Result):
    """A link between two facts that somebody made. The fields mean what they do in `ClaimLink`."""

    start: str | None
    kind: FactLinkKind
    end: str
    created_at: datetime
    made_by: Actor
    reason: str | None
    ends_at: datetime | None


GraphRecord = HiddenNameRecord | AliasRecord | MentionRecord | FactRecord | FactLinkRecord
GRAPH_RECORD_TYPES: dict[str, type[GraphRecord]] = {
    "hidden_name": HiddenNameRecord,
    "alias": AliasRecord,
    "mention": MentionRecord,
    "fact": FactRecord,
    "fact_link": FactLinkRecord,
}
"""The class of each `type` of these records. Each refers only to drawers, and to those before it."""


def check_graph_record(record: GraphRecord) -> None:
    """Raise `ValueError` unless a record is one that memcastle itself could have written."""
    for field in fields(record):
        value = getattr(record, field.name)
        if field.name in _NAMES and not (value.strip() and value == one_line(value, limits.ENTITY_NAME_CHARS)):
            raise ValueError(f"its `{field.name}` is not one short line")
    if isinstance(record, FactRecord):
        if not is_uuid(record.id):
            raise ValueError("its id is not a UUID")
        if not 0 <= record.confidence <= 1:
            raise ValueError("its `confidence` is not from 0 to 1")
        span = [offset for offset in (record.span_start, record.span_end) if offset is not None]
        if len(span) == 1 or any(not 0 <= offset <= limits.IMPORT_LINE_BYTES for offset in span):
            raise ValueError("its span is out of range")
