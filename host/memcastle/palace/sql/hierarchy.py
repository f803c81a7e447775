"""List, create and delete wings and rooms. A deleted one is only hidden, and comes back when its name is used."""

from memcastle.model import times
from memcastle.model.drawers import Deleted, Room, Wing
from memcastle.model.ids import new_id
from memcastle.palace.sql.dialect import PALACE_LOCK, Part, Session, reads, writes
from memcastle.palace.sql.future_dates import correct_rooms
from memcastle.palace.sql.rows import mark_for_refetch

# Every wing that is not deleted, with the palace's id and the wing's numbers of rooms and current drawers.
_WINGS = """
    SELECT w.id, (SELECT value FROM facts WHERE key = 'id'), w.name, w.description, w.created_at,
        (SELECT count(*) FROM rooms r WHERE r.wing = w.row AND NOT r.deleted),
        (SELECT count(*) FROM rooms r JOIN drawers d ON d.room = r.row
            WHERE r.wing = w.row AND d.valid_to IS NULL)
    FROM wings w WHERE NOT w.deleted ORDER BY w.name
"""

# Every room that is not deleted, with its wing and its number of current drawers.
_ROOMS = """
    SELECT r.id, w.id, r.name, r.description, r.created_at, w.name,
        (SELECT count(*) FROM drawers d WHERE d.room = r.row AND d.valid_to IS NULL)
    FROM rooms r JOIN wings w ON w.row = r.wing WHERE NOT r.deleted ORDER BY w.name, r.name
"""

# Create a wing, or bring back a deleted one. It returns no row if the wing is there already.
_OPEN_WING = """
    INSERT INTO wings (id, name, description, created_at) VALUES (:id, :wing, :description, :now)
    ON CONFLICT (name) DO UPDATE SET deleted = false, description = :description WHERE wings.deleted
    RETURNING id
"""

# The same for a room.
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

# Hide one room of a wing, or all of them if `:room` is NULL.
_HIDE_ROOMS = """
    UPDATE rooms SET deleted = true
    WHERE NOT deleted AND wing = (SELECT row FROM wings WHERE id = :wing) AND id = coalesce(:room, id)
    RETURNING row
"""

_CLOSE_DRAWERS_IN_ROOMS = """
    UPDATE drawers SET valid_to = greatest(valid_from, :now), updated_at = :now
    WHERE valid_to IS NULL AND room IN :rooms
"""

_RETIRE_DOCUMENTS_IN_ROOMS = """
    UPDATE documents SET status = 'retired', valid_from = greatest(valid_from, :now)
    WHERE status = 'filed' AND room IN :rooms RETURNING row
"""


def open_room(db: Session, wing: str, room: str) -> int:
    """Return the row of a room. The room and its wing are created or brought back if need be."""
    while True:
        row = db.value(_ROOM_ROW, wing=wing, room=room)
        if row:
            return int(row)
        _create_or_restore(db, wing, room, description=None)


def _create_or_restore(db: Session, wing: str, room: str | None, description: str | None) -> bool:
    """Make sure that a wing, or a room and its wing, is there. Return whether the one asked for is new."""
    now = times.now()
    wing_description = None if room else description
    wing_id = db.value(_OPEN_WING, id=new_id(), wing=wing, description=wing_description, now=now)
    if wing_id:
        db.announce("wing", "created", wing_id)
    if not room:
        return wing_id is not None
    room_id = db.value(_OPEN_ROOM, id=new_id(), wing=wing, room=room, description=description, now=now)
    if room_id:
        db.announce("room", "created", room_id)
    return room_id is not None


class SqlHierarchy(Part):
    """The `Hierarchy` part of the backend protocol."""

    @reads
    def wings(self, db: Session) -> list[Wing]:
        return [
            Wing(id, palace_id, name, description, times.to_datetime(created_at), rooms, drawers)
            for id, palace_id, name, description, created_at, rooms, drawers in db.rows(_WINGS)
        ]

    @reads
    def rooms(self, db: Session) -> list[Room]:
        return [
            Room(id, wing_id, name, description, times.to_datetime(created_at), wing_name, drawers)
            for id, wing_id, name, description, created_at, wing_name, drawers in db.rows(_ROOMS)
        ]

    @writes
    def create(self, db: Session, wing: str, room: str | None, description: str | None) -> bool:
        db.lock(PALACE_LOCK, shared=True)
        return _create_or_restore(db, wing, room, description)

    @writes
    def delete(self, db: Session, wing_id: str, room_id: str | None) -> Deleted:
        db.lock(PALACE_LOCK)
        rooms = db.column(_HIDE_ROOMS, wing=wing_id, room=room_id)
        now = times.now()
        correct_rooms(db, rooms, now)
        closed = db.run(_CLOSE_DRAWERS_IN_ROOMS, now=now, rooms=rooms)
        retired = db.column(_RETIRE_DOCUMENTS_IN_ROOMS, now=now, rooms=rooms)
        mark_for_refetch(db, retired)
        if room_id is None:
            db.run("UPDATE wings SET deleted = true WHERE id = :id", id=wing_id)
        db.announce("room" if room_id else "wing", "deleted", room_id or wing_id)
        return Deleted(wings=1 if room_id is None else 0, rooms=len(rooms), drawers=closed)
