"""Wings and rooms, for a terminal."""

from collections.abc import Iterable, Sequence

from memcastle.cli.terminal import terminal
from memcastle.cli.text import Line, bold, table
from memcastle.model.drawers import Deleted, Room
from memcastle.model.text import count


def room_table(rooms: Sequence[Room]) -> Iterable[Line]:
    rows = [(bold(room_path(each)), f"{each.drawers:,}", each.description or "") for each in rooms]
    return table(rows, ("ROOM", "DRAWERS", ""), if_empty="There are no rooms yet.")


def confirm_deleting(what: str, drawers: int, yes: bool) -> None:
    terminal.confirm(f"Delete {what}, with {count(drawers, 'drawer')}?", yes)


def deleted_lines(what: str, deleted: Deleted) -> list[Line]:
    return [f"Deleted {what}. History keeps {count(deleted.drawers, 'drawer')}; only `memcastle forget` erases."]


def room_path(room: Room) -> str:
    return f"{room.wing_name}/{room.name}"
