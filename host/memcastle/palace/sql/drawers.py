"""Read drawers, and write and replace those that are not mined."""

from collections.abc import Sequence
from typing import Any

from memcastle.model import times
from memcastle.model.drawers import Drawer, NewDrawer, Superseded, Written, replacement_for
from memcastle.model.errors import Conflict
from memcastle.model.frozen import replace
from memcastle.model.ids import new_id
from memcastle.model.links import Neighbour
from memcastle.model.queries import Copy, Filter
from memcastle.palace.sql import links
from memcastle.palace.sql.annotations import pass_to_replacements
from memcastle.palace.sql.dialect import PALACE_LOCK, IndexedText, Part, Session, reads, writes
from memcastle.palace.sql.filters import condition
from memcastle.palace.sql.future_dates import correct_drawers
from memcastle.palace.sql.hierarchy import open_room
from memcastle.palace.sql.newest_drawers import newest_rows
from memcastle.palace.sql.rows import as_json, chain_of, load_drawers
from memcastle.palace.sql.texts import store_texts, stored_hash

# The current drawer of a name in a room, or else the one of that name that was closed last.
_NAMED = """
    SELECT row FROM drawers WHERE room = (SELECT row FROM rooms WHERE id = :room) AND name = :name
    ORDER BY valid_to DESC NULLS FIRST, row DESC LIMIT 1
"""

# The oldest drawers that have a text. Each row also has the number of all such drawers, beyond the limit.
_COPIES = """
    SELECT id, uri, count(*) OVER () FROM drawer_details d
    WHERE content_hash = :hash AND {passes_filter} ORDER BY valid_from, row LIMIT :limit
"""

# The current drawers, in any room, that have a text and were written, not mined.
_WRITTEN_WITH_HASH = """
    SELECT row, room, agent, name FROM drawers
    WHERE content_hash = :hash AND valid_to IS NULL AND chunk IS NULL ORDER BY row
"""

_IS_NAME_TAKEN = "SELECT 1 FROM drawers WHERE room = :room AND name = :name AND valid_to IS NULL"

# Close a drawer and name its successor, if it has one. It returns no row unless the drawer was current.
_CLOSE_DRAWER = """
    UPDATE drawers SET valid_to = greatest(valid_from, :now), updated_at = :now, superseded_by = :successor
    WHERE id = :id AND valid_to IS NULL RETURNING row
"""


class SqlDrawers(Part):
    """The `Drawers` part of the backend protocol."""

    def get(self, id: str) -> Drawer | None:
        drawers = self.many([id])
        return drawers[0] if drawers else None

    @reads
    def many(self, db: Session, ids: Sequence[str]) -> list[Drawer]:
        rows_by_id = dict(db.rows("SELECT id, row FROM drawers WHERE id IN :ids", ids=ids))
        return load_drawers(db, [rows_by_id[id] for id in ids if id in rows_by_id])

    @reads
    def named(self, db: Session, room_id: str, name: str) -> Drawer | None:
        drawers = load_drawers(db, db.column(_NAMED, room=room_id, name=name))
        return drawers[0] if drawers else None

    @reads
    def newest(self, db: Session, where: Filter, limit: int) -> list[Drawer]:
        return load_drawers(db, newest_rows(db, where, limit))

    @reads
    def copies(self, db: Session, content_hash: str, where: Filter, limit: int) -> tuple[list[Copy], int]:
        allowed = condition(db, where)
        sql = _COPIES.format(passes_filter=allowed.sql)
        rows = db.rows(sql, hash=bytes.fromhex(content_hash), limit=limit, **allowed.values)
        if not rows:
            return [], 0
        _, _, total = rows[0]
        return [Copy(id, uri) for id, uri, _ in rows], total

    @reads
    def neighbours(self, db: Session, id: str, where: Filter, limit: int) -> list[Neighbour]:
        return links.neighbours(db, id, condition(db, where), limit)

    @reads
    def versions(self, db: Session, id: str) -> list[Drawer]:
        return load_drawers(db, chain_of(db, id))

    @writes
    def write(self, db: Session, drawers: Sequence[NewDrawer]) -> list[Written]:
        return write_drawers(db, drawers)

    @writes
    def supersede(
        self, db: Session, id: str, content: str | None, requested_by: str, tags: list[str] | None
    ) -> Superseded:
        db.lock(PALACE_LOCK)
        if content is None:
            closed = close_drawer(db, id, successor_id=None)
            db.announce("drawer", "deleted", id)
            return Superseded(closed, None)
        new = replacement_for(_load(db, id), content, requested_by)
        if tags is not None:
            new = replace(new, tags=tags)
        replacement = replace_drawer(db, id, new)
        return Superseded(_load(db, id), replacement)


def write_drawers(db: Session, drawers: Sequence[NewDrawer]) -> list[Written]:
    """Take the locks of a writer, and write each drawer that its room lacks."""
    db.lock(PALACE_LOCK, shared=True)
    db.lock("written")  # Two writers of the same text must not both find it missing.
    return [_write(db, new) for new in drawers]


def replace_drawer(db: Session, id: str, new: NewDrawer) -> Drawer:
    """Close a drawer, and return the new one that replaces it. The caller holds the palace's lock."""
    successor_id = new_id()
    old = close_drawer(db, id, successor_id)
    db.announce("drawer", "updated", id)
    assert old.valid_to is not None
    values = _column_values(db, new, at=times.to_micros(old.valid_to))
    values.update(id=successor_id, supersedes=id)
    _insert(db, new, values)
    pass_to_replacements(db, [id])
    return _load(db, successor_id)


def close_drawer(db: Session, id: str, successor_id: str | None) -> Drawer:
    """Close a drawer and return it, or raise if it is not current."""
    now = times.now()
    correct_drawers(db, chain_of(db, id), now)
    rows = db.column(_CLOSE_DRAWER, now=now, successor=successor_id, id=id)
    closed = load_drawers(db, rows)
    if not closed:
        raise no_longer_current(id)
    return closed[0]


def no_longer_current(id: str) -> Conflict:
    """Return the error for a change to a drawer that has been closed."""
    return Conflict(
        "palace::drawer_superseded",
        f"the drawer {id} is no longer current",
        f"See what replaced it with `memcastle drawer history {id}`.",
    )


def _load(db: Session, id: str) -> Drawer:
    """Return a drawer of any version. One that has been erased is reported as closed."""
    drawers = load_drawers(db, db.column("SELECT row FROM drawers WHERE id = :id", id=id))
    if not drawers:
        raise no_longer_current(id)
    return drawers[0]


def _write(db: Session, new: NewDrawer) -> Written:
    """Insert a drawer, unless its room has the same text from the same agent, and under its name if it has one."""
    values = _column_values(db, new, at=times.now())
    for row, room, agent, name in db.rows(_WRITTEN_WITH_HASH, hash=values["content_hash"]):
        if room == values["room"] and agent == new.source.agent and new.name in (None, name):
            return Written(created=False, drawer=load_drawers(db, [row])[0])
    if new.name and db.value(_IS_NAME_TAKEN, room=values["room"], name=new.name):
        raise Conflict(
            "palace::drawer_name_taken",
            f"{new.wing}/{new.room} already has a drawer named {new.name}",
            "Choose another name, or replace its text with `memcastle drawer supersede`.",
        )
    return Written(created=True, drawer=_insert(db, new, values))


def _column_values(db: Session, new: NewDrawer, at: times.Micros) -> dict[str, Any]:
    """Return a new drawer's values by column. Its wing and room are created if need be."""
    return {
        "valid_from": at,
        "created_at": at,
        "updated_at": at,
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
    """Insert a drawer with its text, and return it as it was stored."""
    (row,) = db.reserve("drawers", 1)
    db.insert("drawers", ["row", *values], [[row, *values.values()]])
    store_texts(db, [IndexedText(row, new.name, new.content)])
    db.announce("drawer", "created", values["id"])
    return load_drawers(db, [row])[0]
