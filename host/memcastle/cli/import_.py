"""`memcastle import`."""

import sys
from contextlib import nullcontext
from typing import Annotated

import typer

from memcastle.cli import typing_in
from memcastle.cli.progress import Watcher
from memcastle.cli.terminal import terminal, usage
from memcastle.model.text import count


def import_(file: Annotated[str | None, typer.Argument(metavar="[FILE]")] = None) -> None:
    """Add what `memcastle export` wrote to the palace, from a file or a pipe.

    It is all or nothing, and whatever the palace has already stays as it is.
    """
    if file is None and not typing_in.is_piped():
        raise usage("name an export, or pipe one in", command="memcastle import")
    with (
        nullcontext(sys.stdin.buffer) if file is None or file == "-" else open(file, "rb") as export,
        Watcher("Importing") as watcher,
    ):
        done = terminal.castle.import_(export)
    kept = f" The palace had {count(done.kept, 'other')} already." if done.kept else ""
    terminal.answer(done, lambda: [f"Imported {count(done.drawers, 'drawer')}.{kept}"])
    for warning in done.warnings:
        watcher.log("warning", warning)
