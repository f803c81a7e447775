"""`memcastle room`: manage the rooms of a wing."""

from typing import Annotated

import typer

from memcastle.cli.hierarchy_text import confirm_deleting, deleted_lines, room_path, room_table
from memcastle.cli.options import Description, Yes
from memcastle.cli.terminal import terminal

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
    message = f"Created the room {room_path(room)}" if created else f"The room {room_path(room)} exists already"
    terminal.answer({"created": created, **room.to_json()}, lambda: [message])


@app.command()
def delete(path: Path, yes: Yes = False) -> None:
    """Delete a room. Its drawers stay in history."""
    room = terminal.castle.rooms.get(path)
    confirm_deleting(f"the room {room_path(room)}", room.drawers, yes)
    deleted = terminal.castle.rooms.delete(room.id)
    terminal.answer(deleted, lambda: deleted_lines(room_path(room), deleted))
