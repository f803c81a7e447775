"""Write the plans of one page, inside its transaction."""

from collections.abc import Mapping, Sequence

import apsw

from memcastle.model import times
from memcastle.model.filing import Filer, Known, Plan, Touch
from memcastle.model.ids import new_id
from memcastle.palace.sqlite.hierarchy import open_room
from memcastle.palace.sqlite.rows import (
    EACH,
    Words,
    as_json,
    index_words,
    store_texts,
    unindex_words,
)

_COLLECTION = """
    INSERT INTO collections (source, name) VALUES (?, ?) ON CONFLICT DO NOTHING;
    SELECT row FROM collections WHERE source = ? AND name = ?
"""
_CHANGING = (
    "status revision state recipe owner room updated_at read_at valid_from occurred_at kind project "
    "name title uri tags metadata"
).split()
_SAVE_DOCUMENT = f"""
    INSERT INTO documents (collection, id, {", ".join(_CHANGING)})
    VALUES (:collection, :id, {", ".join(f":{name}" for name in _CHANGING)})
    ON CONFLICT DO UPDATE SET {", ".join(f"{name} = :{name}" for name in _CHANGING)}
    RETURNING row
"""
_ADD_DRAWER = """
    INSERT INTO drawers (
        id, supersedes, content_hash, chunk, room, document, revision, valid_from, valid_to,
        requested_by, job_id, created_at, updated_at
    ) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?12, ?12)
"""
_CLOSE = "UPDATE drawers SET valid_to = max(valid_from, ?), updated_at = ? WHERE valid_to IS NULL"
_NAME_FIRST = (
    "UPDATE OR IGNORE drawers SET name = ? WHERE document = ? AND chunk = 0 AND valid_to IS NULL"
)
_TEXTS = "SELECT row, ?, content FROM drawers JOIN texts ON drawer = row WHERE document = ?"


class PageWriter:
    def __init__(
        self,
        db: apsw.Connection,
        filer: Filer,
        job_id: str,
        requested_by: str,
        read_at: times.Micros,
    ) -> None:
        self._db, self._filer, self._read_at = db, filer, read_at
        self._now = times.now()
        self._provenance = (requested_by, job_id, self._now)
        self._collection = db.execute(_COLLECTION, (filer.source, filer.collection) * 2).get
        self._rooms: dict[tuple[str, str], int] = {}
        self._added: list[Words] = []
        self._retitled: list[Words] = []

    def file(self, known: Known | None, plan: Plan) -> None:
        db, document, place = self._db, plan.document, plan.document.placement
        if (key := (place.wing, place.room)) not in self._rooms:
            self._rooms[key] = open_room(db, *key)
        room = self._rooms[key]
        row = self._save(plan, room)
        if known:
            self._update_drawers(known, plan, row, room)
            db.execute("DELETE FROM links WHERE document = ?", (row,))
        for chunk, piece, replaces in plan.added:
            id = new_id()
            own = (id, replaces, bytes.fromhex(piece.hash), chunk)
            db.execute(
                _ADD_DRAWER,
                (*own, room, row, document.revision, plan.at, plan.ends_at, *self._provenance),
            )
            self._added.append((db.last_insert_rowid(), place.title, piece.text))
            if replaces:
                db.execute("UPDATE drawers SET superseded_by = ? WHERE id = ?", (id, replaces))
        if place.name:
            db.execute(_NAME_FIRST, (place.name, row))
        if document.links:
            db.executemany(
                "INSERT INTO links VALUES (?, ?, ?)", [(row, *link) for link in document.links]
            )

    def _save(self, plan: Plan, room: int) -> int:
        document, place = plan.document, plan.document.placement
        values = {
            "collection": self._collection,
            "id": document.id,
            "status": "filed",
            "revision": document.revision,
            "state": document.state,
            "recipe": self._filer.recipe,
            "owner": place.owner,
            "room": room,
            "updated_at": document.updated_at,
            "read_at": self._read_at,
            "valid_from": plan.valid_from,
            "occurred_at": document.occurred_at,
            "kind": document.kind,
            "project": place.project,
            "name": place.name,
            "title": place.title,
            "uri": document.uri,
            "tags": as_json(document.tags),
            "metadata": as_json(document.metadata),
        }
        return int(self._db.execute(_SAVE_DOCUMENT, values).get)

    def _update_drawers(self, known: Known, plan: Plan, row: int, room: int) -> None:
        db, place = self._db, plan.document.placement
        db.executemany(f"{_CLOSE} AND id = ?", [(plan.at, self._now, id) for id in plan.closed])
        if plan.ends_at is not None:
            db.execute(f"{_CLOSE} AND document = ?", (plan.ends_at, self._now, row))
        db.executemany(
            "UPDATE drawers SET chunk = ?, revision = ?, name = NULL WHERE id = ?",
            [(chunk, plan.document.revision, id) for id, chunk in plan.kept],
        )
        db.execute("UPDATE drawers SET room = ?1 WHERE document = ?2 AND room != ?1", (room, row))
        if known.placement.title != place.title:
            self._retitled += db.execute(_TEXTS, (place.title, row))

    def touch(self, touched: Sequence[Touch]) -> None:
        self._db.executemany(
            "UPDATE documents SET state = ? WHERE collection = ? AND id = ? AND revision = ?",
            [(each.state, self._collection, each.id, each.revision) for each in touched],
        )

    def save_positions(self, positions: Mapping[str, str], afresh: bool) -> None:
        source = self._filer.source_id
        if afresh:
            self._db.execute("DELETE FROM positions WHERE source = ?", (source,))
        rows = [(source, item, state) for item, state in positions.items()]
        self._db.executemany("INSERT OR REPLACE INTO positions VALUES (?, ?, ?)", rows)

    def retire(self, rows: list[int]) -> None:
        listed = as_json(rows)
        self._db.execute(f"{_CLOSE} AND document IN {EACH}", (self._now, self._now, listed))
        self._db.execute(
            f"UPDATE documents SET status = 'retired', valid_from = max(valid_from, ?) WHERE row IN {EACH}",
            (self._now, listed),
        )

    def finish(self) -> None:
        unindex_words(self._db, (row for row, _, _ in self._retitled))
        index_words(self._db, sorted(self._retitled))
        store_texts(self._db, self._added)
