"""Add an export's records to the palace.

What the palace has already stays as it is, except that an imported replacement closes the drawer that it supersedes,
an imported retraction closes its drawer, and a current drawer brings back its room if that was deleted.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import fields
from functools import cache, partial
from itertools import groupby
from typing import Any

from memcastle.model.errors import InvalidInput
from memcastle.model.ids import new_id
from memcastle.model.records import Imported, MemoryLinkRecord, PositionRecord, RoomRecord, SourceRecord, WingRecord
from memcastle.palace.sql.annotations import move_links_to_replacements
from memcastle.palace.sql.dialect import IndexedText, Session, batches
from memcastle.palace.sql.erasure import TOMBSTONE_COLUMNS
from memcastle.palace.sql.graph.transfer import graph_loaders
from memcastle.palace.sql.hierarchy import open_room
from memcastle.palace.sql.import_rows import (
    OWN_DOCUMENT_COLUMNS,
    OWN_DRAWER_COLUMNS,
    DocumentKey,
    Prepared,
    PreparedDocument,
    PreparedDrawer,
    prepare,
    stored_values,
)
from memcastle.palace.sql.memory_loader import load_annotations, load_memory_links
from memcastle.palace.sql.page_writer import LINK_COLUMNS, open_collection, taken_names
from memcastle.palace.sql.past_moves import PastMoves
from memcastle.palace.sql.texts import store_texts
from memcastle.palace.sql.thread_tombstones import Arrival, ThreadTombstones

_RECORDS_PER_BATCH = 200
# Each batch of drawers becomes a segment of SQLite's word index, and small segments cost merges.
_DRAWERS_PER_BATCH = 2_000
_CHARS_PER_BATCH = 3_000_000
_QUOTED_NAME_CHARS = 200

_DOCUMENT_COLUMNS = ["row", "collection", "room", *OWN_DOCUMENT_COLUMNS]
_DRAWER_COLUMNS = ["row", "room", "name", "document", *OWN_DRAWER_COLUMNS]

# The warnings of an import, by the key under which `Loader` counts them. Each is printed after its count.
_WARNINGS = {
    "other version": "of its drawers were left out, since this palace has its own version of their document",
    "ended": "of its current drawers have been replaced or deleted in this palace, and stay so",
    "forgotten": "of its drawers were left out, since they have been forgotten here",
    "pruned": "of its drawers were left out, since they have been pruned here",
    "not forgotten": "of the documents that it has forgotten are still in this palace",
}

# Close the drawer that an imported one replaces, if it is still current here.
_CLOSE_REPLACED = """
    UPDATE drawers SET valid_to = greatest(valid_from, :valid_from), superseded_by = :id
    WHERE id = :supersedes AND valid_to IS NULL
"""

# These find deleted wings and rooms too.
_WING_ROW = "SELECT row FROM wings WHERE name = :wing"
_ROOM_ROW = f"SELECT row FROM rooms WHERE wing = ({_WING_ROW}) AND name = :room"

_DOCUMENT_ROWS = "SELECT id, row FROM documents WHERE collection = :collection AND id IN :ids"

_ANY_ERASED = "SELECT 1 FROM facts WHERE substr(key, 1, 10) = 'forgotten ' OR substr(key, 1, 7) = 'pruned ' LIMIT 1"

_PRUNED_DOCUMENTS = "SELECT row FROM documents WHERE row IN :rows AND pruned IS NOT NULL"

_COUNT_WITHOUT_TOMBSTONE = """
    SELECT count(*) FROM documents WHERE row IN :rows AND row NOT IN (SELECT document FROM tombstones)
"""


class Loader:
    """Loads one export, inside one transaction."""

    def __init__(self, db: Session) -> None:
        self._db = db
        self._counts = Counter[str]()
        self._known_sources = set(db.column("SELECT id FROM sources"))
        self._imported_sources: set[str] = set()
        self._has_erased = db.value(_ANY_ERASED) is not None
        self._past_moves = PastMoves(db)
        self._moved_rows: dict[DocumentKey, int] = {}
        """The documents that have moved here since the export was made, by the key that it has for them."""
        self._kept_out: set[DocumentKey] = set()
        """The documents that continue a thread or a folder that was forgotten here."""
        # A document with a higher row than this comes from the export.
        self._last_existing_document = db.value("SELECT coalesce(max(row), 0) FROM documents")
        self._collection_row = cache(partial(open_collection, db))
        self._room_row = cache(self._find_room)
        self._open_room = cache(partial(open_room, db))

    def load(self, records: Iterable[Prepared]) -> Imported:
        """Add the records that the palace lacks. They must come in the order of `RECORD_TYPES`."""
        loaders: dict[type, Callable[[Any], None]] = {
            WingRecord: self._load_wings,
            RoomRecord: self._load_rooms,
            SourceRecord: self._load_sources,
            PositionRecord: self._load_positions,
            PreparedDocument: self._load_documents,
            PreparedDrawer: self._load_drawers,
            MemoryLinkRecord: partial(load_memory_links, self._db),
            **graph_loaders(self._db),
        }
        for record_type, group in groupby(map(prepare, records), type):
            for batch in _batches_of(record_type, group):
                loaders[record_type](batch)
        counts = self._counts
        if counts["drawers"]:
            self._db.announce("drawer", "created")
        warnings = [f"{counts[key]:,} {warning}" for key, warning in _WARNINGS.items() if counts[key]]
        return Imported(counts["drawers"], counts["documents"], counts["kept"], warnings)

    def _load_wings(self, wings: Sequence[WingRecord]) -> None:
        for wing in wings:
            if self._db.value(_WING_ROW, wing=wing.name) is None:
                self._insert_place("wings", wing)

    def _load_rooms(self, rooms: Sequence[RoomRecord]) -> None:
        for room in rooms:
            room_row = self._db.value(_ROOM_ROW, wing=room.wing_name, room=room.name)
            wing_row = self._db.value(_WING_ROW, wing=room.wing_name)
            if not wing_row:
                raise _missing_record("wing", room.wing_name)
            if room_row is None:
                self._insert_place("rooms", room, wing=wing_row)

    def _insert_place(self, table: str, place: WingRecord | RoomRecord, **more_values: int) -> None:
        """Insert a wing or a room. It gets a new id if one of another name has its id."""
        values = stored_values(place, ("id", "name", "description", "created_at", "deleted")) | more_values
        if self._db.value(f"SELECT 1 FROM {table} WHERE id = :id", id=place.id):
            values["id"] = new_id()
        self._db.insert(table, list(values), [list(values.values())])

    def _find_room(self, wing: str, room: str) -> int:
        row = self._db.value(_ROOM_ROW, wing=wing, room=room)
        if not row:
            raise _missing_record("room", f"{wing}/{room}")
        return int(row)

    def _load_sources(self, sources: Sequence[SourceRecord]) -> None:
        columns = [field.name for field in fields(SourceRecord)]
        new = {source.id: source for source in sources if source.id not in self._known_sources}
        rows = [list(stored_values(source, columns).values()) for source in new.values()]
        self._db.insert("sources", columns, rows)
        self._known_sources.update(new)
        self._imported_sources.update(new)

    def _load_positions(self, positions: Sequence[PositionRecord]) -> None:
        """Add the positions of the identities that are new. The others keep their own, as they keep their cursors."""
        self._db.run_many(
            "INSERT INTO positions VALUES (:source_id, :item, :state) ON CONFLICT DO NOTHING",
            [position.to_json() for position in positions if position.source_id in self._imported_sources],
        )

    def _find_documents(self, keys: Collection[DocumentKey]) -> dict[DocumentKey, int]:
        """Return the rows of those of the documents that the palace has."""
        ids_by_collection = defaultdict(list)
        for source, collection, id in keys:
            ids_by_collection[source, collection].append(id)
        rows = {key: self._moved_rows[key] for key in keys if key in self._moved_rows}
        for (source, collection), ids in ids_by_collection.items():
            for id, row in self._db.rows(_DOCUMENT_ROWS, collection=self._collection_row(source, collection), ids=ids):
                rows.setdefault((source, collection, id), row)
        return rows

    def _load_documents(self, documents: Sequence[PreparedDocument]) -> None:
        by_key = {document.key: document for document in documents}
        self._follow_moves(by_key)
        existing = self._find_documents(by_key)
        self._keep_out_forgotten({key: document for key, document in by_key.items() if key not in existing})
        new = [document for key, document in by_key.items() if key not in existing and key not in self._kept_out]
        self._insert_documents(new)
        self._counts["documents"] += len(new)
        forgotten_in_export = [row for key, row in existing.items() if by_key[key].tombstones]
        self._counts["not forgotten"] += self._db.value(_COUNT_WITHOUT_TOMBSTONE, rows=forgotten_in_export)

    def _follow_moves(self, documents: dict[DocumentKey, PreparedDocument]) -> None:
        """Note those of the documents that the palace had before this import, under an id that a move gave them."""
        present_keys = {key: self._past_moves.present_key(key, doc.read_at) for key, doc in documents.items()}
        moved = {key: present_key for key, present_key in present_keys.items() if present_key != key}
        rows = self._find_documents(list(moved.values()))
        for key, present_key in moved.items():
            row = rows.get(present_key)
            if row and row <= self._last_existing_document:
                self._moved_rows[key] = row

    def _keep_out_forgotten(self, new: dict[DocumentKey, PreparedDocument]) -> None:
        """Note those of the new documents that continue a thread or a folder that was forgotten here."""
        arrivals_by_collection: dict[tuple[str, str], dict[DocumentKey, Arrival]] = defaultdict(dict)
        for key, document in new.items():
            if document.status != "forgotten":
                source, collection, _ = key
                arrival = Arrival(document.thread_id, document.kind, document.uri)
                arrivals_by_collection[source, collection][key] = arrival
        for (source, collection), arrivals in arrivals_by_collection.items():
            last_row = self._last_existing_document
            tombstones = ThreadTombstones(self._db, source, collection, list(arrivals.values()), last_row)
            self._kept_out.update(key for key, arrival in arrivals.items() if tombstones.covers(arrival))

    def _insert_documents(self, documents: Sequence[PreparedDocument]) -> None:
        """Insert documents with their links and tombstones."""
        db = self._db
        numbered = list(zip(db.reserve("documents", len(documents)), documents, strict=True))
        db.insert("documents", _DOCUMENT_COLUMNS, [self._document_values(row, document) for row, document in numbered])
        links = []
        tombstones = []
        for row, document in numbered:
            links += [(row, *link) for link in document.links]
            tombstones += [(row, *tombstone) for tombstone in document.tombstones]
        db.insert("links", LINK_COLUMNS, links)
        db.insert("tombstones", TOMBSTONE_COLUMNS, tombstones)

    def _document_values(self, row: int, document: PreparedDocument) -> list[Any]:
        """Return a document's values in the order of `_DOCUMENT_COLUMNS`."""
        if document.owner not in self._known_sources:
            raise _missing_record("source", document.owner)
        source, collection, _ = document.key
        room_row = self._room_row(document.wing, document.room)
        return [row, self._collection_row(source, collection), room_row, *document.values]

    def _load_drawers(self, drawers: Sequence[PreparedDrawer]) -> None:
        db = self._db
        new = self._select_new_drawers(drawers)
        replacements = [drawer.replacement for drawer, _ in new if drawer.replacement]
        db.run_many(_CLOSE_REPLACED, replacements)

        rooms_and_names = [(self._room_row(drawer.wing, drawer.room), drawer.name) for drawer, _ in new]
        taken = taken_names(db, [(room, name) for room, name in rooms_and_names if name])
        rows = db.reserve("drawers", len(new))
        values = []
        entries = []
        for row, (room, name), (drawer, document) in zip(rows, rooms_and_names, new, strict=True):
            if drawer.is_current:
                # A current drawer brings its room back if that was deleted, and does without a name that is taken.
                self._open_room(drawer.wing, drawer.room)
                if (room, name) in taken:
                    name = None
                taken.add((room, name or ""))
            values.append((row, room, name, document, *drawer.values))
            title = drawer.title if document else name
            entries.append(IndexedText(row, title, drawer.text, drawer.name_parts.split()))
        db.insert("drawers", _DRAWER_COLUMNS, values)
        store_texts(db, entries)
        load_annotations(db, [drawer.annotated for drawer in drawers if drawer.annotated])
        if replacements:
            move_links_to_replacements(db, [replacement["supersedes"] for replacement in replacements])
        self._counts["drawers"] += len(values)

    def _select_new_drawers(self, drawers: Sequence[PreparedDrawer]) -> list[tuple[PreparedDrawer, int | None]]:
        """Return the drawers to add, each with its document's row, and count the others by why they are left out."""
        db = self._db
        ids = [drawer.id for drawer in drawers]
        is_current_by_id = dict(db.rows("SELECT id, valid_to IS NULL FROM drawers WHERE id IN :ids", ids=ids))
        document_rows = self._find_documents({drawer.document for drawer in drawers if drawer.document})
        pruned_documents = set(db.column(_PRUNED_DOCUMENTS, rows=list(document_rows.values())))
        erased = self._erased_among(ids)
        new = []
        for drawer in drawers:
            key = drawer.document
            document = document_rows.get(key) if key else None
            if key in self._kept_out:
                self._counts["forgotten"] += 1
                continue
            if key and not document:
                _, _, document_id = key
                raise _missing_record("document", document_id)
            if drawer.id in is_current_by_id:
                self._counts["kept"] += 1
                if drawer.is_current and not is_current_by_id[drawer.id]:
                    self._counts["ended"] += 1
            elif f"forgotten {drawer.id}" in erased:
                self._counts["forgotten"] += 1
            elif f"pruned {drawer.id}" in erased:
                self._counts["pruned"] += 1
            elif document and document <= self._last_existing_document:
                self._counts["pruned" if document in pruned_documents else "other version"] += 1
            else:
                is_current_by_id[drawer.id] = True  # The batch may have it a second time.
                new.append((drawer, document))
        return new

    def _erased_among(self, ids: Sequence[str]) -> set[str]:
        """Return the keys `forgotten ID` and `pruned ID` that `facts` has for those drawers that were erased."""
        if not self._has_erased:
            return set()
        facts = [f"{reason} {id}" for id in ids for reason in ("forgotten", "pruned")]
        return set(self._db.column("SELECT key FROM facts WHERE key IN :keys", keys=facts))


def _batches_of(record_type: type, records: Iterable[Any]) -> Iterator[list[Any]]:
    """Yield records of one type in the lists that are written together."""
    return _drawer_batches(records) if record_type is PreparedDrawer else batches(records, _RECORDS_PER_BATCH)


def _drawer_batches(drawers: Iterable[PreparedDrawer]) -> Iterator[list[PreparedDrawer]]:
    """Yield drawers in lists, each of which ends as soon as it has enough drawers or enough text."""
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


def _missing_record(what: str, name: str) -> InvalidInput:
    return InvalidInput(
        "import::invalid",
        f"the export refers to the {what} {name[:_QUOTED_NAME_CHARS]!r}, and has no line for it",
        "Nothing was imported. Export it again, and leave the file as it is.",
    )
