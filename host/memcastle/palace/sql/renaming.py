"""Put the names of rooms and drawers through a rule, and keep them valid and distinct."""

from collections.abc import Callable
from typing import NamedTuple

from memcastle.model.names import name_from, name_problem
from memcastle.palace.sql.dialect import Session

Rename = Callable[[str], str]

# What people typed is left as it is: the names of their drawers, and of the rooms that hold nothing else.
_IS_NOT_TYPED = "(document IS NOT NULL OR coalesce(job_id, agent) IS NOT NULL)"
_DRAWER_NAMES = f"SELECT row, name FROM drawers WHERE name IS NOT NULL AND {_IS_NOT_TYPED}"
_IS_FOR_NOTES = f"""
    SELECT EXISTS (SELECT 1 FROM drawers WHERE room = :room)
        AND NOT EXISTS (SELECT 1 FROM drawers WHERE room = :room AND {_IS_NOT_TYPED})
"""

# Give a drawer a name, or none if a current drawer of its room has that one.
_NAME_DRAWER = """
    UPDATE drawers SET name = CASE WHEN valid_to IS NULL AND EXISTS (
        SELECT 1 FROM drawers other WHERE other.room = drawers.room AND other.name = :name AND other.valid_to IS NULL
    ) THEN NULL ELSE :name END WHERE row = :row
"""


class NewName(NamedTuple):
    """The row of a room or a drawer, and what it is to be called."""

    row: int
    name: str | None


def drawer_name(name: str | None, rename: Rename) -> str | None:
    """Return what a drawer's name becomes, which is none if it would not be valid."""
    if name is None:
        return None
    renamed = rename(name)
    return None if renamed != name and name_problem(renamed, "drawer") else renamed


def new_drawer_names(db: Session, rename: Rename) -> list[NewName]:
    """Return the names of drawers that change."""
    names = ((row, name, drawer_name(name, rename)) for row, name in db.rows(_DRAWER_NAMES))
    return [NewName(row, new) for row, old, new in names if new != old]


def rename_drawers(db: Session, names: list[NewName]) -> None:
    """Give drawers their new names. Of those that come to share one, only the first keeps it."""
    for row, name in names:
        if name is None:
            db.run("UPDATE drawers SET name = NULL WHERE row = :row", row=row)
        else:
            db.run(_NAME_DRAWER, row=row, name=name)


def new_room_names(db: Session, rename: Rename) -> list[NewName]:
    """Return the names of rooms that change."""
    names = []
    for row, name in db.rows("SELECT row, name FROM rooms ORDER BY row"):
        renamed = rename(name)
        if renamed != name and not db.value(_IS_FOR_NOTES, room=row):
            names.append(NewName(row, name_from(renamed, "documents")))
    return names


def rename_rooms(db: Session, names: list[NewName]) -> None:
    """Give rooms their new names. Rooms that come to share one are merged, as mining again would merge them."""
    for row, name in names:
        same_name = "SELECT row FROM rooms WHERE name = :name AND wing = (SELECT wing FROM rooms WHERE row = :row)"
        other = db.value(same_name, row=row, name=name)
        if other is None:
            db.run("UPDATE rooms SET name = :name WHERE row = :row", row=row, name=name)
        else:
            _merge_room(db, row, into=other)


def _merge_room(db: Session, room: int, into: int) -> None:
    taken = "SELECT name FROM drawers WHERE room = :into AND valid_to IS NULL AND name IS NOT NULL"
    statements = (
        f"UPDATE drawers SET name = NULL WHERE room = :room AND valid_to IS NULL AND name IN ({taken})",
        "UPDATE drawers SET room = :into WHERE room = :room",
        "UPDATE documents SET room = :into WHERE room = :room",
        # A deleted room must not hide the drawers that it gains.
        "UPDATE rooms SET deleted = (SELECT deleted FROM rooms WHERE row = :room) WHERE row = :into AND deleted",
    )
    for statement in statements:
        db.run(statement, room=room, into=into)
    db.run("DELETE FROM rooms WHERE row = :room", room=room)
