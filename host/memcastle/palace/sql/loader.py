"""Add an export's records to the palace. Whatever the palace has already stays as it is."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import fields
from datetime import datetime
from functools import cache, partial
from itertools import groupby
from typing import Any, NoReturn

from memcastle.model.drawers import Drawer, document_of
from memcastle.model.errors import InvalidInput
from memcastle.model.ids import new_id
from memcastle.model.records import (
    DocumentRecord,
    Imported,
    PositionRecord,
    Record,
    RoomRecord,
    SourceRecord,
    WingRecord,
)
from memcastle.model.times import to_micros
from memcastle.palace.sql.dialect import IndexedText, Session, batches
from memcastle.palace.sql.erasure import TOMBSTONE_COLUMNS
from memcastle.palace.sql.hierarchy import open_room
from memcastle.palace.sql.page_writer import DOCUMENT_COLUMNS, LINK_COLUMNS, open_collection, taken_names
from memcastle.palace.sql.rows import as_json
from memcastle.palace.sql.texts import store_texts

_BATCH = 200
_DRAWER_COLUMNS = (
    "row room name document content_hash requested_by job_id chunk revision kind project uri agent tags "
    "id valid_from valid_to supersedes superseded_by created_at updated_at"
).split()
_WARNINGS = {
    "other version": "of its drawers were left out, since this palace has its own version of their document",
    "ended": "of its current drawers have been replaced or deleted in this palace, and stay so",
    "forgotten": "of its drawers were left out, since they have been forgotten here",
    "not forgotten": "of the documents that it has forgotten are still in this palace",
}
_CLOSE = """
    UPDATE drawers SET valid_to = greatest(valid_from, :valid_from), superseded_by = :id
    WHERE id = :supersedes AND valid_to IS NULL
"""
_WING = "SELECT row FROM wings WHERE name = :name"
_ROOM = f"SELECT row FROM rooms WHERE wing = ({_WING}) AND name = :room"


class Loader:
    def __init__(self, db: Session) -> None:
        self._db, self._counts = db, Counter[str]()
        self._sources = dict.fromkeys(db.column("SELECT id FROM sources"), False)
        """Whether each is new."""
        self._last_of_ours = db.value("SELECT coalesce(max(row), 0) FROM documents")
        self._collection = cache(partial(open_collection, db))
        self._room, self._reopen = cache(self._find_room), cache(partial(open_room, db))

    def load(self, records: Iterable[Record]) -> Imported:
        loaders: dict[type, Callable[[Any], None]] = {
            WingRecord: self._places,
            RoomRecord: self._places,
            SourceRecord: self._identities,
            PositionRecord: self._positions,
            DocumentRecord: self._documents,
            Drawer: self._drawers,
        }
        for kind, some in groupby(records, type):
            for batch in batches(some, _BATCH):
                loaders[kind](batch)
        if self._counts["drawers"]:
            self._db.announce("drawer", "created")
        counts = self._counts
        warnings = [f"{counts[key]:,} {warning}" for key, warning in _WARNINGS.items() if counts[key]]
        return Imported(counts["drawers"], counts["documents"], counts["kept"], warnings)

    def _places(self, places: Sequence[WingRecord]) -> None:
        db = self._db
        for place in places:
            values = _columns(place, "id name description created_at deleted".split())
            table, row = "wings", db.value(_WING, name=place.name)
            if isinstance(place, RoomRecord):
                table, row = "rooms", db.value(_ROOM, name=place.wing_name, room=place.name)
                values["wing"] = db.value(_WING, name=place.wing_name) or _lacks("wing", place.wing_name)
            if row is None:
                if db.value(f"SELECT 1 FROM {table} WHERE id = :id", id=place.id):
                    values["id"] = new_id()
                db.insert(table, [*values], [[*values.values()]])

    def _find_room(self, wing: str, room: str) -> int:
        return int(self._db.value(_ROOM, name=wing, room=room) or _lacks("room", f"{wing}/{room}"))

    def _identities(self, sources: Sequence[SourceRecord]) -> None:
        names = [each.name for each in fields(SourceRecord)]
        new = {each.id: [*_columns(each, names).values()] for each in sources if each.id not in self._sources}
        self._db.insert("sources", names, [*new.values()])
        self._sources |= dict.fromkeys(new, True)

    def _positions(self, positions: Sequence[PositionRecord]) -> None:
        self._db.many(
            "INSERT INTO positions VALUES (:source_id, :item, :state) ON CONFLICT DO NOTHING",
            [each.to_json() for each in positions if self._sources.get(each.source_id)],
        )

    def _rows_of(self, keys: Iterable[tuple[str, str, str]]) -> dict[tuple[str, str, str], int]:
        """Of documents, by source, collection and id."""
        ids = defaultdict(list)
        for source, collection, id in keys:
            ids[source, collection].append(id)
        sql = "SELECT id, row FROM documents WHERE collection = :collection AND id IN :ids"
        return {
            (*key, id): row
            for key in ids
            for id, row in self._db.rows(sql, collection=self._collection(*key), ids=ids[key])
        }

    def _documents(self, documents: Sequence[DocumentRecord]) -> None:
        db, by_key = self._db, {(each.source, each.collection, each.id): each for each in documents}
        known = self._rows_of(by_key)
        new = [each for key, each in by_key.items() if key not in known]
        numbered = [*zip(db.reserve("documents", len(new)), new, strict=True)]
        db.insert("documents", DOCUMENT_COLUMNS, [self._document(*each) for each in numbered])
        db.insert("links", LINK_COLUMNS, [(row, *link) for row, each in numbered for link in {*each.links}])
        stones = [
            [row, *_columns(stone, TOMBSTONE_COLUMNS[1:]).values()]
            for row, each in numbered
            for stone in each.tombstones
        ]
        db.insert("tombstones", TOMBSTONE_COLUMNS, stones)
        self._counts["documents"] += len(new)
        theirs = [row for key, row in known.items() if by_key[key].tombstones]
        standing = """SELECT count(*) FROM documents
            WHERE row IN :rows AND row NOT IN (SELECT document FROM tombstones)"""
        self._counts["not forgotten"] += db.value(standing, rows=theirs)

    def _document(self, row: int, document: DocumentRecord) -> list[Any]:
        if document.owner not in self._sources:
            _lacks("source", document.owner)
        rows = {
            "row": row,
            "collection": self._collection(document.source, document.collection),
            "room": self._room(document.wing_name, document.room_name),
        }
        values = _columns(document, [name for name in DOCUMENT_COLUMNS if name not in rows]) | rows
        return [values[name] for name in DOCUMENT_COLUMNS]

    def _drawers(self, offered: Sequence[Drawer]) -> None:
        db, new = self._db, self._lacking(offered)
        replacing = [each for each, document in new if each.supersedes and not document]
        db.many(_CLOSE, [_columns(each, ("id", "supersedes", "valid_from")) for each in replacing])
        wanted = [(self._room(each.wing_name, each.room_name), each.name) for each, _ in new]
        taken, rows, entries = (taken_names(db, [(room, name) for room, name in wanted if name]), [], [])
        for row, (room, name), (drawer, document) in zip(db.reserve("drawers", len(new)), wanted, new, strict=True):
            if drawer.valid_to is None:
                self._reopen(drawer.wing_name, drawer.room_name)
                name = None if (room, name) in taken else name
                taken.add((room, name or ""))
            rows.append([row, room, name, document, *_own_columns(drawer)])
            origin = drawer.source.origin
            entries.append(IndexedText(row, origin.title if origin else name, drawer.content))
        db.insert("drawers", _DRAWER_COLUMNS, rows)
        store_texts(db, entries)
        self._counts["drawers"] += len(rows)

    def _lacking(self, drawers: Sequence[Drawer]) -> list[tuple[Drawer, int | None]]:
        """Those to add, each with its document's row."""
        db, ids, new = self._db, [each.id for each in drawers], []
        is_current = dict(db.rows("SELECT id, valid_to IS NULL FROM drawers WHERE id IN :ids", ids=ids))
        forgotten = db.column("SELECT key FROM facts WHERE key IN :keys", keys=[f"forgotten {id}" for id in ids])
        documents = self._rows_of(filter(None, map(document_of, drawers)))
        for drawer in drawers:
            key = document_of(drawer)
            document = (documents.get(key) or _lacks("document", key[2])) if key else None
            if drawer.id in is_current:
                self._counts["kept"] += 1
                self._counts["ended"] += drawer.valid_to is None and not is_current[drawer.id]
            elif f"forgotten {drawer.id}" in forgotten:
                self._counts["forgotten"] += 1
            elif document and document <= self._last_of_ours:
                self._counts["other version"] += 1
            else:
                is_current[drawer.id] = True
                new.append((drawer, document))
        return new


def _own_columns(drawer: Drawer) -> list[Any]:
    source, origin = drawer.source, drawer.source.origin
    written = (source.kind, drawer.project, source.uri, source.agent, as_json(drawer.tags))
    return [
        bytes.fromhex(drawer.content_hash),
        drawer.provenance.requested_by,
        drawer.provenance.job_id,
        *((origin.chunk, origin.revision, *[None] * len(written)) if origin else (None, None, *written)),
        *_columns(drawer, _DRAWER_COLUMNS[_DRAWER_COLUMNS.index("id") :]).values(),
    ]


def _columns(record: object, names: Iterable[str]) -> dict[str, Any]:
    def stored(value: object) -> object:
        if isinstance(value, datetime):
            return to_micros(value)
        return as_json(value) if isinstance(value, list | dict) else value

    return {name: stored(getattr(record, name)) for name in names}


def _lacks(what: str, name: str) -> NoReturn:
    raise InvalidInput(
        "import::invalid",
        f"the export refers to the {what} {name[:200]!r}, and has no line for it",
        "Nothing was imported. Export it again, and leave the file as it is.",
    )
