"""`memcastle diary`: write and read an agent's diary."""

import textwrap
from collections.abc import Iterator, Sequence
from typing import Annotated

import typer

from memcastle.cli import text_input
from memcastle.cli.free_text import TAKES_ANY_TEXT
from memcastle.cli.options import Cursor, Limit
from memcastle.cli.terminal import terminal
from memcastle.cli.text import Line, dim, local_time
from memcastle.model.drawers import Drawer

app = typer.Typer(help="Write and read an agent's diary.")

Agent = Annotated[str, typer.Option(metavar="NAME", help="Whose diary it is.")]
Wing = Annotated[str, typer.Option(metavar="NAME", help="The wing that it is in.")]


@app.command(context_settings=TAKES_ANY_TEXT)
def write(
    agent_identity: Agent, wing: Wing, words: Annotated[list[str] | None, typer.Argument(metavar="[TEXT]...")] = None
) -> None:
    """Add an entry, from words or a pipe."""
    from_pipe = not words and text_input.is_piped()
    text = text_input.read_file("-") if from_pipe else " ".join(words or [])
    written = terminal.castle_here.diary.write(agent_identity, wing, text)
    verb = "Saved entry" if written.created else "Already saved as entry"
    terminal.answer(written, lambda: [f"{verb} {written.drawer.id} in {written.drawer.wing_name}/diary"])


@app.command()
def read(agent_identity: Agent, wing: Wing, limit: Limit = 20, cursor: Cursor = None) -> None:
    """Show the entries, newest first."""
    entries = terminal.castle.diary.read(agent_identity, wing, limit, cursor=cursor)
    terminal.answer(entries, lambda: entry_lines(entries) if entries else ["The diary is empty."])
    terminal.mention_next_page(entries, limit, cursor)


def entry_lines(drawers: Sequence[Drawer]) -> Iterator[Line]:
    """Yield each drawer's time and id, and under them its whole text."""
    for drawer in drawers:
        yield dim(f"{local_time(drawer.valid_from)}  {drawer.id}")
        yield textwrap.indent(drawer.content.rstrip(), "  ")
