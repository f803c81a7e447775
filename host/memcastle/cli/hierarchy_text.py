"""The text that the `wing`, `room` and `drawer` commands share."""

from collections.abc import Iterable, Sequence

from memcastle.cli.terminal import terminal
from memcastle.cli.text import Line, bold, table
from memcastle.model.drawers import Deleted, Room
from memcastle.model.text import count


def room_table(rooms: Sequence[Room]) -> Iterable[Line]:
    """Return a table of rooms, with how many drawers each holds."""
    rows = [(bold(room_path(room)), f"{room.drawers:,}", room.description or "") for room in rooms]
    return table(rows, ("ROOM", "DRAWERS", ""), if_empty="There are no rooms yet.")


def confirm_deleting(what: str, drawers: int, yes: bool) -> None:
    """Raise unless the user agrees to delete a wing or a room with that many drawers."""
    terminal.confirm(f"Delete {what}, with {count(drawers, 'drawer')}?", yes)


def deleted_lines(what: str, deleted: Deleted) -> list[Line]:
    """Return the lines that say what was deleted, and that history keeps its drawers."""
    return [f"Deleted {what}. History keeps {count(deleted.drawers, 'drawer')}; only `memcastle forget` erases."]


def room_path(room: Room) -> str:
    """Return a room's name as commands take it: `WING/ROOM`."""
    return f"{room.wing_name}/{room.name}"
