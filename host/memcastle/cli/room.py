"""`memcastle room`."""

from collections.abc import Iterable, Sequence
from typing import Annotated

import typer

from memcastle.cli.options import Description, Yes
from memcastle.cli.terminal import terminal
from memcastle.cli.text import Line, bold, table
from memcastle.model.drawers import Deleted, Room
from memcastle.model.text import count

app = typer.Typer(help="List, show, create and delete the rooms of a wing.")

Path = Annotated[str, typer.Argument(metavar="WING/ROOM")]


@app.command("list")
def list_rooms(wing: Annotated[str | None, typer.Option(metavar="NAME", help="Only this wing.")] = None) -> None:
    """List the rooms."""
    rooms = terminal.castle.rooms.list(wing)
    terminal.answer(rooms, lambda: room_table(rooms))


@app.command()
def show(path: Path) -> None:
    """Show a room."""
    room = terminal.castle.rooms.get(path)
    terminal.answer(room, lambda: room_table([room]))


@app.command()
def create(path: Path, description: Description = None) -> None:
    """Create a room, and its wing if need be."""
    room, created = terminal.castle.rooms.create(path, description)
    said = f"Created the room {_path(room)}" if created else f"The room {_path(room)} exists already"
    terminal.answer({"created": created, **room.to_json()}, lambda: [said])


@app.command()
def delete(path: Path, yes: Yes = False) -> None:
    """Delete a room. Its drawers stay in history."""
    room = terminal.castle.rooms.get(path)
    confirm_deleting(f"the room {_path(room)}", room.drawers, yes)
    deleted = terminal.castle.rooms.delete(room.id)
    terminal.answer(deleted, lambda: deleted_lines(_path(room), deleted))


def room_table(rooms: Sequence[Room]) -> Iterable[Line]:
    rows = [(bold(_path(each)), f"{each.drawers:,}", each.description or "") for each in rooms]
    return table(rows, ("ROOM", "DRAWERS", "")) if rows else ["There are no rooms yet."]


def confirm_deleting(what: str, drawers: int, yes: bool) -> None:
    terminal.confirm(f"Delete {what}, with {count(drawers, 'drawer')}?", yes)


def deleted_lines(what: str, deleted: Deleted) -> list[Line]:
    return [f"Deleted {what}. History keeps {count(deleted.drawers, 'drawer')}; only `memcastle forget` erases."]


def _path(room: Room) -> str:
    return f"{room.wing_name}/{room.name}"
