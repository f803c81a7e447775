"""Work out, from an export's records alone, what the tables will hold of them.

None of this needs the palace, so it is done on a second thread while the database writes the batch before.
"""

from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import groupby
from typing import Any, NamedTuple

from memcastle.model.drawers import Drawer, document_of, title_of
from memcastle.model.name_parts import name_parts
from memcastle.model.records import DocumentRecord, Record
from memcastle.model.times import to_micros
from memcastle.palace.sql.dialect import batches
from memcastle.palace.sql.page_writer import DOCUMENT_COLUMNS, stored_thread
from memcastle.palace.sql.rows import as_json

DocumentKey = tuple[str, str, str]
"""A document's source, collection and id."""

_RECORDS_PER_BATCH = 200
# Each batch of drawers becomes a segment of SQLite's word index, and small segments cost merges.
_DRAWERS_PER_BATCH = 2_000
_CHARS_PER_BATCH = 3_000_000

OWN_DOCUMENT_COLUMNS = [name for name in DOCUMENT_COLUMNS if name not in ("row", "collection", "room", "thread")]
OWN_DRAWER_COLUMNS = (
    "id valid_from valid_to supersedes superseded_by created_at updated_at content_hash requested_by job_id "
    "chunk revision "  # Of a mined drawer, which takes the rest from its document.
    "kind project uri agent tags"  # Of a written one.
).split()


class PreparedDocument(NamedTuple):
    """A document of an export, with the values that do not depend on the palace."""

    record: DocumentRecord
    thread: str | None
    values: list[Any]
    """Those of `OWN_DOCUMENT_COLUMNS`."""


class PreparedDrawer(NamedTuple):
    """What the loader needs of a drawer. That leaves out its document's metadata, which may be large."""

    id: str
    wing: str
    room: str
    name: str | None
    is_current: bool
    document: DocumentKey | None
    title: str | None
    text: str
    name_parts: list[str]
    values: tuple[Any, ...]
    """Those of `OWN_DRAWER_COLUMNS`."""
    replacement: dict[str, Any] | None
    """Its `id`, `supersedes` and `valid_from`, if it was written in place of another drawer."""
    annotated: Drawer | None
    """The whole drawer, if it has an annotation."""


def prepared_batches(records: Iterable[Record]) -> Iterator[tuple[type, list[Any]]]:
    """Yield the records in batches of one type, each with that type. Documents and drawers come prepared."""
    for record_type, group in groupby(records, type):
        if record_type is Drawer:
            same_type: Iterable[list[Any]] = _drawer_batches(map(_prepare_drawer, group))
        elif record_type is DocumentRecord:
            same_type = batches(map(_prepare_document, group), _RECORDS_PER_BATCH)
        else:
            same_type = batches(group, _RECORDS_PER_BATCH)
        for batch in same_type:
            yield record_type, batch


def _drawer_batches(drawers: Iterable[PreparedDrawer]) -> Iterator[list[PreparedDrawer]]:
    batch = []
    chars = 0
    for drawer in drawers:
        batch.append(drawer)
        chars += len(drawer.text)
        if chars >= _CHARS_PER_BATCH or len(batch) == _DRAWERS_PER_BATCH:
            yield batch
            batch = []
            chars = 0
    if batch:
        yield batch


def _prepare_document(document: Any) -> PreparedDocument:
    values = [stored(getattr(document, name)) for name in OWN_DOCUMENT_COLUMNS]
    return PreparedDocument(document, stored_thread(document.id, document.thread), values)


def _prepare_drawer(drawer: Any) -> PreparedDrawer:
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
        name_parts=name_parts(drawer.content),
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
    return {name: stored(getattr(record, name)) for name in names}


def stored(value: object) -> object:
    """Return a value as the tables hold it: a time in microseconds, and a list or a mapping as JSON."""
    if isinstance(value, datetime):
        return to_micros(value)
    if isinstance(value, (list, dict)):
        return as_json(value)
    return value
