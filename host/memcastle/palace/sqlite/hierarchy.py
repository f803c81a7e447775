"""Wings and rooms."""

from typing import Any

import apsw

from memcastle.model import times
from memcastle.model.drawers import Deleted, Room, Wing
from memcastle.model.ids import new_id
from memcastle.palace.sqlite.changes import announce
from memcastle.palace.sqlite.database import Database
from memcastle.palace.sqlite.rows import EACH, as_json, ask_again, column

_WINGS = """
    SELECT w.id, (SELECT value FROM facts WHERE key = 'id'), w.name, w.description, w.created_at,
        (SELECT count(*) FROM rooms r WHERE r.wing = w.row AND NOT r.deleted),
        (SELECT count(*) FROM rooms r JOIN drawers d ON d.room = r.row
            WHERE r.wing = w.row AND d.valid_to IS NULL)
    FROM wings w WHERE NOT w.deleted ORDER BY w.name
"""
_ROOMS = """
    SELECT r.id, w.id, r.name, r.description, r.created_at, w.name,
        (SELECT count(*) FROM drawers d WHERE d.room = r.row AND d.valid_to IS NULL)
    FROM rooms r JOIN wings w ON w.row = r.wing WHERE NOT r.deleted ORDER BY w.name, r.name
"""
_OPEN_WING = """
    INSERT INTO wings (id, name, description, created_at) VALUES (?, ?, ?, ?)
    ON CONFLICT (name) DO UPDATE SET deleted = 0, description = excluded.description WHERE deleted
    RETURNING id
"""
_OPEN_ROOM = """
    INSERT INTO rooms (id, name, description, created_at, wing)
    SELECT ?, ?, ?, ?, row FROM wings WHERE name = ?
    ON CONFLICT (wing, name) DO UPDATE SET deleted = 0, description = excluded.description WHERE deleted
    RETURNING id
"""
_ROOM_ROW = (
    "SELECT r.row FROM rooms r JOIN wings w ON w.row = r.wing WHERE w.name = ? AND r.name = ?"
)
_HIDE_ROOMS = """
    UPDATE rooms SET deleted = 1
    WHERE NOT deleted AND wing = (SELECT row FROM wings WHERE id = ?1) AND id = coalesce(?2, id)
    RETURNING row
"""


def open_room(db: apsw.Connection, wing: str, room: str) -> int:
    """The row of a room, which is created or brought back if need be."""
    _open(db, wing, room, None)
    return int(db.execute(_ROOM_ROW, (wing, room)).get)


def _open(db: apsw.Connection, wing: str, room: str | None, description: str | None) -> bool:
    id = db.execute(_OPEN_WING, (new_id(), wing, None if room else description, times.now())).get
    if id:
        announce(db, "wing", "created", id)
    if room and (
        id := db.execute(_OPEN_ROOM, (new_id(), room, description, times.now(), wing)).get
    ):
        announce(db, "room", "created", id)
    return id is not None


def _dated(row: Any) -> list[Any]:
    return [*row[:4], times.to_datetime(row[4]), *row[5:]]


class SqliteHierarchy:
    def __init__(self, database: Database) -> None:
        self._database = database

    def wings(self) -> list[Wing]:
        with self._database.reading() as db:
            return [Wing(*_dated(row)) for row in db.execute(_WINGS)]

    def rooms(self) -> list[Room]:
        with self._database.reading() as db:
            return [Room(*_dated(row)) for row in db.execute(_ROOMS)]

    def create(self, wing: str, room: str | None, description: str | None) -> bool:
        with self._database.writing() as db:
            return _open(db, wing, room, description)

    def delete(self, wing_id: str, room_id: str | None) -> Deleted:
        with self._database.writing() as db:
            rooms = column(db, _HIDE_ROOMS, (wing_id, room_id))
            values = (times.now(), as_json(rooms))
            db.execute(
                "UPDATE drawers SET valid_to = max(valid_from, ?1), updated_at = ?1"
                f" WHERE valid_to IS NULL AND room IN {EACH}",
                values,
            )
            drawers = db.changes()
            retire = f"""UPDATE documents SET status = 'retired', valid_from = max(valid_from, ?)
                WHERE status = 'filed' AND room IN {EACH} RETURNING row"""
            ask_again(db, column(db, retire, values))
            if room_id is None:
                db.execute("UPDATE wings SET deleted = 1 WHERE id = ?", (wing_id,))
            announce(db, "room" if room_id else "wing", "deleted", room_id or wing_id)
            return Deleted(int(room_id is None), len(rooms), drawers)
