"""`memcastle wing`: manage wings."""

from typing import Annotated

import typer

from memcastle.cli.hierarchy_text import confirm_deleting, deleted_lines, room_table
from memcastle.cli.options import Description, Yes
from memcastle.cli.terminal import terminal
from memcastle.cli.text import bold, table

app = typer.Typer(help="List, show, create and delete wings, the top level of the palace.")

Wing = Annotated[str, typer.Argument(metavar="WING")]


@app.command("list")
def list_wings() -> None:
    """List the wings."""
    wings = terminal.castle.wings.list()
    rows = [(bold(wing.name), f"{wing.rooms:,}", f"{wing.drawers:,}", wing.description or "") for wing in wings]
    terminal.answer(wings, lambda: table(rows, ("WING", "ROOMS", "DRAWERS", ""), if_empty="There are no wings yet."))


@app.command()
def show(wing: Wing) -> None:
    """Show a wing and its rooms."""
    found = terminal.castle.wings.get(wing)
    rooms = terminal.castle.rooms.list(found.id)
    terminal.answer(
        {"wing": found, "rooms": rooms},
        lambda: [[bold(found.name), f"  {found.description or ''}"], *room_table(rooms)],
    )


@app.command()
def create(wing: Wing, description: Description = None) -> None:
    """Create a wing."""
    saved, created = terminal.castle.wings.create(wing, description)
    message = f"Created the wing {saved.name}" if created else f"The wing {saved.name} exists already"
    terminal.answer({"created": created, **saved.to_json()}, lambda: [message])


@app.command()
def delete(wing: Wing, yes: Yes = False) -> None:
    """Delete a wing and its rooms. Their drawers stay in history."""
    found = terminal.castle.wings.get(wing)
    confirm_deleting(f"the wing {found.name}", found.drawers, yes)
    deleted = terminal.castle.wings.delete(found.id)
    terminal.answer(deleted, lambda: deleted_lines(found.name, deleted))
