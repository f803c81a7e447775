"""Read and write drawers."""

from collections.abc import Sequence
from typing import Any

from memcastle.model import times
from memcastle.model.drawers import Drawer, DrawerSource, NewDrawer, Superseded, Written
from memcastle.model.errors import Conflict
from memcastle.model.ids import new_id
from memcastle.model.links import Neighbour
from memcastle.model.queries import Copy, Filter
from memcastle.palace.sql import links
from memcastle.palace.sql.dialect import PALACE, IndexedText, Part, Session, reads, writes
from memcastle.palace.sql.filters import condition
from memcastle.palace.sql.hierarchy import open_room
from memcastle.palace.sql.rows import as_json, chain_of, load_drawers
from memcastle.palace.sql.texts import store_texts, stored_hash

_NAMED = """
    SELECT row FROM drawers WHERE room = (SELECT row FROM rooms WHERE id = :room) AND name = :name
    ORDER BY valid_to DESC NULLS FIRST, row DESC LIMIT 1
"""
_TWINS = """
    SELECT row, room, agent, name FROM drawers
    WHERE content_hash = :hash AND valid_to IS NULL AND chunk IS NULL ORDER BY row
"""
_TAKEN = "SELECT 1 FROM drawers WHERE room = :room AND name = :name AND valid_to IS NULL"
_CLOSE = """
    UPDATE drawers SET valid_to = greatest(valid_from, :now), updated_at = :now, superseded_by = :successor
    WHERE id = :id AND valid_to IS NULL RETURNING row
"""


class SqlDrawers(Part):
    def get(self, id: str) -> Drawer | None:
        return next(iter(self.many([id])), None)

    @reads
    def many(self, db: Session, ids: Sequence[str]) -> list[Drawer]:
        rows = dict(db.rows("SELECT id, row FROM drawers WHERE id IN :ids", ids=ids))
        return load_drawers(db, [rows[id] for id in ids if id in rows])

    @reads
    def named(self, db: Session, room_id: str, name: str) -> Drawer | None:
        return next(iter(load_drawers(db, db.column(_NAMED, room=room_id, name=name))), None)

    @reads
    def newest(self, db: Session, where: Filter, limit: int) -> list[Drawer]:
        sql, values, _ = condition(db, where)
        newest = f"SELECT row FROM drawer_details d WHERE {sql} ORDER BY valid_from DESC, row LIMIT :limit"
        return load_drawers(db, db.column(newest, limit=limit, **values))

    @reads
    def copies(self, db: Session, content_hash: str, where: Filter, limit: int) -> tuple[list[Copy], int]:
        sql, values, _ = condition(db, where)
        found = db.rows(
            f"""SELECT id, uri, count(*) OVER () FROM drawer_details d
            WHERE content_hash = :hash AND {sql} ORDER BY valid_from, row LIMIT :limit""",
            hash=bytes.fromhex(content_hash),
            limit=limit,
            **values,
        )
        return [Copy(id, uri) for id, uri, _ in found], found[0][2] if found else 0

    @reads
    def neighbours(self, db: Session, id: str, where: Filter, limit: int) -> list[Neighbour]:
        return links.neighbours(db, id, condition(db, where), limit)

    @reads
    def versions(self, db: Session, id: str) -> list[Drawer]:
        return load_drawers(db, chain_of(db, id))

    @writes
    def write(self, db: Session, drawers: Sequence[NewDrawer]) -> list[Written]:
        db.lock(PALACE, shared=True)
        db.lock("written")
        return [_write(db, new) for new in drawers]

    @writes
    def supersede(
        self, db: Session, id: str, content: str | None, requested_by: str, tags: list[str] | None
    ) -> Superseded:
        db.lock(PALACE)
        successor = None if content is None else new_id()
        closed = load_drawers(db, db.column(_CLOSE, now=times.now(), successor=successor, id=id))
        if not closed:
            raise Conflict(
                "palace::drawer_superseded",
                f"the drawer {id} is no longer current",
                f"See what replaced it with `memcastle drawer history {id}`.",
            )
        old = closed[0]
        db.announce("drawer", "deleted" if content is None else "updated", id)
        if content is None:
            return Superseded(old, None)
        assert old.valid_to is not None
        kind = "manual" if old.source.origin else old.source.kind
        new = NewDrawer(
            old.wing_name,
            old.room_name,
            content,
            DrawerSource(kind, old.source.uri, old.source.agent),
            requested_by,
            old.name,
            old.project,
            old.tags if tags is None else tags,
        )
        values = _values(db, new, times.to_micros(old.valid_to))
        return Superseded(old, _insert(db, new, values | {"id": successor, "supersedes": id}))


def _write(db: Session, new: NewDrawer) -> Written:
    values = _values(db, new, times.now())
    for row, room, agent, name in db.rows(_TWINS, hash=values["content_hash"]):
        if (room, agent) == (values["room"], new.source.agent) and new.name in (None, name):
            return Written(False, load_drawers(db, [row])[0])
    if new.name and db.value(_TAKEN, room=values["room"], name=new.name):
        raise Conflict(
            "palace::drawer_name_taken",
            f"{new.wing}/{new.room} already has a drawer named {new.name}",
            "Choose another name, or replace its text with `memcastle drawer supersede`.",
        )
    return Written(True, _insert(db, new, values))


def _values(db: Session, new: NewDrawer, at: times.Micros) -> dict[str, Any]:
    return dict.fromkeys(("valid_from", "created_at", "updated_at"), at) | {
        "id": new_id(),
        "room": open_room(db, new.wing, new.room),
        "name": new.name,
        "content_hash": stored_hash(new.content),
        "requested_by": new.requested_by,
        "kind": new.source.kind,
        "project": new.project,
        "uri": new.source.uri,
        "agent": new.source.agent,
        "tags": as_json(new.tags),
        "job_id": new.job_id,
    }


def _insert(db: Session, new: NewDrawer, values: dict[str, Any]) -> Drawer:
    (row,) = db.reserve("drawers", 1)
    db.insert("drawers", ["row", *values], [[row, *values.values()]])
    store_texts(db, [IndexedText(row, new.name, new.content)])
    db.announce("drawer", "created", values["id"])
    return load_drawers(db, [row])[0]
