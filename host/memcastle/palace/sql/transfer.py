"""Read the whole palace out as records."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import fields
from typing import Any

from memcastle.model.records import (
    DocumentRecord,
    Imported,
    PositionRecord,
    Record,
    RoomRecord,
    SourceRecord,
    TombstoneRecord,
    WingRecord,
)
from memcastle.model.times import to_optional_datetime
from memcastle.palace.sql.dialect import PALACE, Part, Session, batches, writes
from memcastle.palace.sql.loader import Loader
from memcastle.palace.sql.rows import load_drawers

_BATCH = 500
_DRAWERS = """
    SELECT row FROM drawer_details WHERE :historical OR valid_to IS NULL
    ORDER BY wing, room, source NULLS FIRST, collection, document, chunk, valid_from, row
"""
_WINGS = """
    SELECT id, name, description, created_at, deleted FROM wings w
    WHERE :historical OR NOT deleted OR row IN (SELECT wing FROM rooms WHERE row IN :needed) ORDER BY name
"""
_ROOMS = """
    SELECT r.id, r.name, r.description, r.created_at, r.deleted, w.name
    FROM rooms r JOIN wings w ON w.row = r.wing
    WHERE :historical OR NOT r.deleted OR r.row IN :needed ORDER BY w.name, r.name
"""
_SOURCES = f"SELECT {', '.join(each.name for each in fields(SourceRecord))} FROM sources ORDER BY id"
_POSITIONS = "SELECT source, item, state FROM positions ORDER BY source, item"
# Without history, what has ended is left out, but not what keeps forgotten text from coming back.
_WANTED = """
    FROM documents o CROSS JOIN collections c ON c.row = o.collection
    WHERE :historical OR o.row IN (SELECT document FROM tombstones)
    OR EXISTS (SELECT 1 FROM drawers WHERE document = o.row AND valid_to IS NULL)
"""
_DOCUMENTS = """
    SELECT o.row, c.source, c.name, o.id, o.status, o.revision, o.state, o.recipe, o.owner, w.name, r.name,
        o.updated_at, o.read_at, o.valid_from, o.occurred_at, o.kind, o.project, o.name, o.title, o.uri,
        o.tags, o.metadata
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
    def dump(self, *, historical: bool) -> Iterator[Record]:
        with self._database.reading() as db:
            for rows in batches(db.column(_DRAWERS, historical=historical), _BATCH):
                yield from load_drawers(db, rows)
            needed = db.column(f"SELECT DISTINCT o.room {_WANTED}", historical=historical)
            for type, sql in (
                (WingRecord, _WINGS),
                (RoomRecord, _ROOMS),
                (SourceRecord, _SOURCES),
                (PositionRecord, _POSITIONS),
            ):
                rows = db.rows(sql, historical=historical, needed=needed)
                yield from (_record(type, *row) for row in rows)
            ordered = f"SELECT o.row {_WANTED} ORDER BY c.source, c.name, o.id"
            for rows in batches(db.column(ordered, historical=historical), _BATCH):
                yield from _documents(db, rows)

    @writes
    def load(self, db: Session, records: Callable[[], Iterable[Record]], machine: tuple[str, str]) -> Imported:
        db.lock(PALACE)
        self._database.adopt_machine(db, *machine)
        return Loader(db).load(records())


def _documents(db: Session, rows: list[int]) -> Iterator[Record]:
    links, stones = defaultdict(list), defaultdict(list)
    for row, kind, target in db.rows(_LINKS, rows=rows):
        links[row].append((kind, target))
    for row, *values in db.rows(_TOMBSTONES, rows=rows):
        stones[row].append(_record(TombstoneRecord, *values))
    for row, *values in db.rows(_DOCUMENTS, rows=rows):
        yield _record(DocumentRecord, *values, links[row], stones[row])


def _record(type: Any, *values: Any) -> Any:
    return type(*(_read(each.name, value) for each, value in zip(fields(type), values, strict=True)))


def _read(column: str, value: Any) -> Any:
    if column.endswith(("_at", "_from")):
        return to_optional_datetime(value)
    if column in ("covers", "tags", "metadata", "marks"):
        return json.loads(value or "null")
    return bool(value) if column == "deleted" else value
