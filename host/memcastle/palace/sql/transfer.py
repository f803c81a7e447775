"""Read the whole palace out as records for an export, and hand an import's records to the loader."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import fields
from typing import Any

from memcastle.model.records import (
    DocumentRecord,
    Imported,
    MemoryLinkRecord,
    PositionRecord,
    Record,
    RoomRecord,
    SourceRecord,
    TombstoneRecord,
    WingRecord,
)
from memcastle.model.times import to_optional_datetime
from memcastle.palace.sql.dialect import PALACE_LOCK, Part, Session, batches, writes
from memcastle.palace.sql.graph.spellings import lock_graph
from memcastle.palace.sql.graph.transfer import dump_graph
from memcastle.palace.sql.import_rows import prepare
from memcastle.palace.sql.loader import Loader
from memcastle.palace.sql.rows import load_drawers
from memcastle.palace.sql.waiting import IMPORT_LOCK

_BATCH_SIZE = 500
_JSON_FIELDS = ("covers", "tags", "metadata", "marks")

# The drawers to export, in an order that does not depend on how they were filed. A thread reads on.
_DRAWER_ROWS = """
    SELECT d.row FROM drawer_details d LEFT JOIN documents o ON o.row = d.document_row
    WHERE :historical OR d.valid_to IS NULL
    ORDER BY d.wing, d.room, d.source NULLS FIRST, d.collection, coalesce(o.thread, o.id), o.place,
        d.document, d.chunk, d.valid_from, d.row
"""

# Statements that are read into records select the fields of the record, in their order.
# Without history, a deleted wing or room is exported only if an exported document lies in it: `:needed` lists
# the rooms of those documents.
_WINGS = """
    SELECT id, name, description, created_at, deleted FROM wings w
    WHERE :historical OR NOT deleted OR row IN (SELECT wing FROM rooms WHERE row IN :needed) ORDER BY name
"""
_ROOMS = """
    SELECT r.id, r.name, r.description, r.created_at, r.deleted, w.name
    FROM rooms r JOIN wings w ON w.row = r.wing
    WHERE :historical OR NOT r.deleted OR r.row IN :needed ORDER BY w.name, r.name
"""
_SOURCES = f"SELECT {', '.join(field.name for field in fields(SourceRecord))} FROM sources ORDER BY id"
_POSITIONS = "SELECT source, item, state FROM positions ORDER BY source, item"
_MEMORY_LINKS = """
    SELECT a.id, l.kind, b.id FROM memory_links l
    CROSS JOIN drawers a ON a.row = l.drawer CROSS JOIN drawers b ON b.row = l.target
    WHERE :historical OR (a.valid_to IS NULL AND b.valid_to IS NULL) ORDER BY a.id, l.kind, b.id
"""

# The documents to export. Without history, those that have ended are left out, unless they have a tombstone or are
# pruned, which keeps their text from coming back.
_FROM_EXPORTED_DOCUMENTS = """
    FROM documents o CROSS JOIN collections c ON c.row = o.collection
    WHERE :historical OR o.row IN (SELECT document FROM tombstones) OR o.pruned IS NOT NULL
    OR EXISTS (SELECT 1 FROM drawers WHERE document = o.row AND valid_to IS NULL)
"""
_NEEDED_ROOMS = f"SELECT DISTINCT o.room {_FROM_EXPORTED_DOCUMENTS}"
_DOCUMENT_ROWS = f"SELECT o.row {_FROM_EXPORTED_DOCUMENTS} ORDER BY c.source, c.name, o.id"

# Some documents, with their links and their tombstones. Each statement selects the document's row first.
_DOCUMENTS = """
    SELECT o.row, c.source, c.name, o.id, o.status, o.revision, o.state, o.recipe, o.owner, w.name, r.name,
        o.updated_at, o.read_at, o.valid_from, o.occurred_at, o.kind, o.project, o.name, o.title, o.uri,
        o.tags, o.metadata, coalesce(o.thread, o.id), o.place, o.thread_title, o.activity, o.pruned
    FROM documents o CROSS JOIN collections c ON c.row = o.collection
    CROSS JOIN rooms r ON r.row = o.room CROSS JOIN wings w ON w.row = r.wing
    WHERE o.row IN :rows ORDER BY c.source, c.name, o.id
"""
_LINKS = "SELECT document, kind, target FROM links WHERE document IN :rows ORDER BY kind, target"
_TOMBSTONES = """
    SELECT document, target, marks, created_at FROM tombstones WHERE document IN :rows
    ORDER BY created_at, target
"""


class SqlTransfer(Part):
    """The `Transfer` part of the backend protocol."""

    prepare_to_load = staticmethod(prepare)
    """Returns what `load` accepts in place of a record, and takes less time over while it holds up other writers."""

    def dump(self, *, historical: bool) -> Iterator[Record]:
        """Yield the records from one transaction, which stays open until the last one has been taken."""
        with self._database.reading() as db:
            for rows in batches(db.column(_DRAWER_ROWS, historical=historical), _BATCH_SIZE):
                yield from load_drawers(db, rows)
            needed_rooms = db.column(_NEEDED_ROOMS, historical=historical)
            for record_type, sql in (
                (WingRecord, _WINGS),
                (RoomRecord, _ROOMS),
                (SourceRecord, _SOURCES),
                (PositionRecord, _POSITIONS),
                (MemoryLinkRecord, _MEMORY_LINKS),
            ):
                for values in db.rows(sql, historical=historical, needed=needed_rooms):
                    yield _make_record(record_type, values)
            for rows in batches(db.column(_DOCUMENT_ROWS, historical=historical), _BATCH_SIZE):
                yield from _document_records(db, rows)
            yield from dump_graph(db, historical=historical)

    @writes
    def load(self, db: Session, records: Callable[[], Iterable[Record]], machine: tuple[str, str]) -> Imported:
        """Load all records in one transaction. If that is repeated, `records` is called again.

        Its locks keep out all who file pages, change the graph or close drawers, but not those who only write new ones.
        """
        db.lock(PALACE_LOCK, shared=True)
        db.lock(IMPORT_LOCK)
        lock_graph(db)
        machine_id, machine_name = machine
        self._database.adopt_machine(db, machine_id, machine_name)
        return Loader(db).load(records())


def _document_records(db: Session, rows: list[int]) -> Iterator[Record]:
    links = defaultdict(list)
    for row, kind, target in db.rows(_LINKS, rows=rows):
        links[row].append((kind, target))
    tombstones = defaultdict(list)
    for row, *values in db.rows(_TOMBSTONES, rows=rows):
        tombstones[row].append(_make_record(TombstoneRecord, values))
    for row, *values, thread, place, thread_title, activity_json, pruned in db.rows(_DOCUMENTS, rows=rows):
        activity = [(kind, value) for kind, value in json.loads(activity_json)]
        values += [links[row], tombstones[row], thread, place, thread_title, activity, pruned]
        yield _make_record(DocumentRecord, values)


def _make_record(record_type: Any, values: Sequence[Any]) -> Any:
    """Build a record from stored values, which come in the order of its fields."""
    pairs = zip(fields(record_type), values, strict=True)
    return record_type(**{field.name: _from_stored(field.name, value) for field, value in pairs})


def _from_stored(field_name: str, value: Any) -> Any:
    """Turn a stored value into what a record's field of that name holds."""
    if field_name.endswith(("_at", "_from")):
        return to_optional_datetime(value)
    if field_name in _JSON_FIELDS:
        return json.loads(value) if value else None
    if field_name == "deleted":
        return bool(value)
    return value
