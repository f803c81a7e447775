"""`memcastle import`: add an export to the palace."""

import sys
from typing import Annotated

from memcastle.cli import text_input
from memcastle.cli.parameters import Argument
from memcastle.cli.progress import ProgressDisplay
from memcastle.cli.terminal import terminal, usage
from memcastle.model.text import count

_BUFFER_BYTES = 1 << 20  # Most lines of an export are longer than the default buffer.


def import_(file: Annotated[str | None, Argument(metavar="[FILE]")] = None) -> None:
    """Add what `memcastle export` wrote to the palace, from a file or a pipe.

    It is all or nothing, and whatever the palace has already stays as it is.
    """
    if file is None and not text_input.is_piped():
        raise usage("name an export, or pipe one in", command="memcastle import")
    export = sys.stdin.buffer if file is None or file == "-" else open(file, "rb", _BUFFER_BYTES)  # noqa: SIM115
    with export, ProgressDisplay("Importing"):
        imported = terminal.castle.import_(export)
    kept = f" The palace had {count(imported.kept, 'other')} already." if imported.kept else ""
    terminal.answer(imported, lambda: [f"Imported {count(imported.drawers, 'drawer')}.{kept}"])
    for warning in imported.warnings:
        terminal.warn(warning)
