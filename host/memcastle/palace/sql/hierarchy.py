"""Wings and rooms."""

from typing import Any

from memcastle.model import times
from memcastle.model.drawers import Deleted, Room, Wing
from memcastle.model.ids import new_id
from memcastle.palace.sql.dialect import PALACE, Part, Session, reads, writes
from memcastle.palace.sql.rows import mark_for_refetch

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
    INSERT INTO wings (id, name, description, created_at) VALUES (:id, :wing, :description, :now)
    ON CONFLICT (name) DO UPDATE SET deleted = false, description = :description WHERE wings.deleted
    RETURNING id
"""
_OPEN_ROOM = """
    INSERT INTO rooms (id, name, description, created_at, wing)
    VALUES (:id, :room, :description, :now, (SELECT row FROM wings WHERE name = :wing))
    ON CONFLICT (wing, name) DO UPDATE SET deleted = false, description = :description WHERE rooms.deleted
    RETURNING id
"""
_ROOM_ROW = """
    SELECT r.row FROM rooms r JOIN wings w ON w.row = r.wing
    WHERE w.name = :wing AND r.name = :room AND NOT r.deleted
"""
_HIDE_ROOMS = """
    UPDATE rooms SET deleted = true
    WHERE NOT deleted AND wing = (SELECT row FROM wings WHERE id = :wing) AND id = coalesce(:room, id)
    RETURNING row
"""
_CLOSE = """
    UPDATE drawers SET valid_to = greatest(valid_from, :now), updated_at = :now
    WHERE valid_to IS NULL AND room IN :rooms
"""
_RETIRE = """
    UPDATE documents SET status = 'retired', valid_from = greatest(valid_from, :now)
    WHERE status = 'filed' AND room IN :rooms RETURNING row
"""


def open_room(db: Session, wing: str, room: str) -> int:
    """The row of a room, which is created or brought back if need be."""
    while not (row := db.value(_ROOM_ROW, wing=wing, room=room)):
        _open(db, wing, room, None)
    return int(row)


def _open(db: Session, wing: str, room: str | None, description: str | None) -> bool:
    values = {"wing": wing, "now": times.now()}
    if id := db.value(_OPEN_WING, id=new_id(), description=None if room else description, **values):
        db.announce("wing", "created", id)
    if room and (id := db.value(_OPEN_ROOM, id=new_id(), room=room, description=description, **values)):
        db.announce("room", "created", id)
    return id is not None


def _dated(row: Any) -> list[Any]:
    return [*row[:4], times.to_datetime(row[4]), *row[5:]]


class SqlHierarchy(Part):
    @reads
    def wings(self, db: Session) -> list[Wing]:
        return [Wing(*_dated(row)) for row in db.rows(_WINGS)]

    @reads
    def rooms(self, db: Session) -> list[Room]:
        return [Room(*_dated(row)) for row in db.rows(_ROOMS)]

    @writes
    def create(self, db: Session, wing: str, room: str | None, description: str | None) -> bool:
        db.lock(PALACE, shared=True)
        return _open(db, wing, room, description)

    @writes
    def delete(self, db: Session, wing_id: str, room_id: str | None) -> Deleted:
        db.lock(PALACE)
        rooms, now = db.column(_HIDE_ROOMS, wing=wing_id, room=room_id), times.now()
        drawers = db.run(_CLOSE, now=now, rooms=rooms)
        mark_for_refetch(db, db.column(_RETIRE, now=now, rooms=rooms))
        if room_id is None:
            db.run("UPDATE wings SET deleted = true WHERE id = :id", id=wing_id)
        db.announce("room" if room_id else "wing", "deleted", room_id or wing_id)
        return Deleted(int(room_id is None), len(rooms), drawers)
