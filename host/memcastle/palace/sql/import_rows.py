"""Work out, from an export's records alone, what the tables will hold of them.

None of this needs the palace, so an import does it before it takes the write lock. The results are plain tuples, which
are several times quicker to pickle than records.
"""

from collections.abc import Iterable
from datetime import datetime
from typing import Any, NamedTuple

from memcastle.model.drawers import Drawer, document_of, title_of
from memcastle.model.name_parts import name_parts
from memcastle.model.records import DocumentRecord, Record
from memcastle.model.times import Micros, to_micros
from memcastle.palace.sql.page_writer import DOCUMENT_COLUMNS, stored_thread
from memcastle.palace.sql.rows import as_json

DocumentKey = tuple[str, str, str]
"""A document's source, collection and id."""

_COPIED_DOCUMENT_COLUMNS = [name for name in DOCUMENT_COLUMNS if name not in ("row", "collection", "room", "thread")]
OWN_DOCUMENT_COLUMNS = ["thread", *_COPIED_DOCUMENT_COLUMNS]
OWN_DRAWER_COLUMNS = (
    "id valid_from valid_to supersedes superseded_by created_at updated_at content_hash requested_by job_id "
    "chunk revision "  # Of a mined drawer, which takes the rest from its document.
    "kind project uri agent tags"  # Of a written one.
).split()


class PreparedDocument(NamedTuple):
    """What the loader needs of a document."""

    key: DocumentKey
    status: str
    owner: str
    wing: str
    room: str
    read_at: Micros
    thread_id: str
    kind: str
    uri: str | None
    values: list[Any]
    """Those of `OWN_DOCUMENT_COLUMNS`."""
    links: list[tuple[str, str]]
    tombstones: list[tuple[Any, ...]]
    """The target, the marks and the time of each."""


class PreparedDrawer(NamedTuple):
    """What the loader needs of a drawer."""

    id: str
    wing: str
    room: str
    name: str | None
    is_current: bool
    document: DocumentKey | None
    title: str | None
    text: str
    name_parts: str
    """The `name_parts` of the text, joined by spaces."""
    values: tuple[Any, ...]
    """Those of `OWN_DRAWER_COLUMNS`."""
    replacement: dict[str, Any] | None
    """Its `id`, `supersedes` and `valid_from`, if it was written in place of another drawer."""
    annotated: Drawer | None
    """The whole drawer, if it has an annotation."""


Prepared = Record | PreparedDocument | PreparedDrawer


def prepare(record: Prepared) -> Prepared:
    """Return a drawer or a document prepared. Anything else, and what is prepared already, stays as it is."""
    if isinstance(record, Drawer):
        return _prepare_drawer(record)
    if isinstance(record, DocumentRecord):
        return _prepare_document(record)
    return record


def _prepare_document(document: DocumentRecord) -> PreparedDocument:
    copied = stored_values(document, _COPIED_DOCUMENT_COLUMNS)
    return PreparedDocument(
        key=(document.source, document.collection, document.id),
        status=document.status,
        owner=document.owner,
        wing=document.wing_name,
        room=document.room_name,
        read_at=copied["read_at"],
        thread_id=document.thread or document.id,
        kind=document.kind,
        uri=document.uri,
        values=[stored_thread(document.id, document.thread), *copied.values()],
        links=list(set(document.links)),
        tombstones=[(stone.target, _stored(stone.marks), _stored(stone.created_at)) for stone in document.tombstones],
    )


def _prepare_drawer(drawer: Drawer) -> PreparedDrawer:
    is_replacement = drawer.supersedes and not drawer.source.origin
    return PreparedDrawer(
        id=drawer.id,
        wing=drawer.wing_name,
        room=drawer.room_name,
        name=drawer.name,
        is_current=drawer.valid_to is None,
        document=document_of(drawer),
        title=title_of(drawer),
        text=drawer.content,
        name_parts=" ".join(name_parts(drawer.content)),
        values=_drawer_values(drawer),
        replacement=stored_values(drawer, ("id", "supersedes", "valid_from")) if is_replacement else None,
        annotated=drawer if drawer.annotation else None,
    )


def _drawer_values(drawer: Drawer) -> tuple[Any, ...]:
    """Return a drawer's values in the order of `OWN_DRAWER_COLUMNS`."""
    common = (
        drawer.id,
        to_micros(drawer.valid_from),
        to_micros(drawer.valid_to) if drawer.valid_to else None,
        drawer.supersedes,
        drawer.superseded_by,
        to_micros(drawer.created_at),
        to_micros(drawer.updated_at),
        bytes.fromhex(drawer.content_hash),
        drawer.provenance.requested_by,
        drawer.provenance.job_id,
    )
    source = drawer.source
    if source.origin:
        return (*common, source.origin.chunk, source.origin.revision, None, None, None, None, None)
    return (*common, None, None, source.kind, drawer.project, source.uri, source.agent, as_json(drawer.tags))


def stored_values(record: object, names: Iterable[str]) -> dict[str, Any]:
    """Return some fields of a record by name, as the tables hold them."""
    return {name: _stored(getattr(record, name)) for name in names}


def _stored(value: object) -> object:
    """Return a value as the tables hold it: a time in microseconds, and a list or a mapping as JSON."""
    if isinstance(value, datetime):
        return to_micros(value)
    if isinstance(value, (list, dict)):
        return as_json(value)
    return value
