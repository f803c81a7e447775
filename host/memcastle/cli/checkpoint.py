"""`memcastle checkpoint`: save an agent's items from JSON."""

from typing import Annotated

import typer

from memcastle.cli import text_input
from memcastle.cli.terminal import terminal, usage
from memcastle.model.text import count


def checkpoint(
    payload: Annotated[
        str | None, typer.Option(metavar="FILE", help="Read the JSON from here, and not from a pipe.")
    ] = None,
    emergency: Annotated[bool, typer.Option("--emergency", help="Mark it as a last-moment save.")] = False,
) -> None:
    """Save what an agent has learnt.

    \b
      echo '{"items": [{"destination": "project", "content": "We use SQLite."}]}' | memcastle checkpoint

    The destinations are preference, project, diary and general.
    """
    if payload is None and not text_input.is_piped():
        raise usage("pipe the JSON in, or name it with --payload", command="memcastle checkpoint")
    castle = terminal.castle_here
    text = text_input.read_file(payload or "-")
    job = castle.checkpoint(text, emergency=emergency)
    result = job.result or {}
    duplicates = f", of which {result['duplicates']} were there already" if result["duplicates"] else ""
    terminal.answer(job, lambda: [f"Saved {count(result['items'], 'item')}{duplicates}."])
