"""`memcastle note`: save a note."""

from typing import Annotated

import typer

from memcastle.cli import text_input
from memcastle.cli.free_text import TAKES_ANY_TEXT
from memcastle.cli.options import File
from memcastle.cli.terminal import terminal, usage
from memcastle.model.errors import MemcastleError

CONTEXT_SETTINGS = TAKES_ANY_TEXT


def note(
    words: Annotated[list[str] | None, typer.Argument(metavar="[TEXT]...")] = None,
    file: File = None,
    edit: Annotated[bool, typer.Option("--edit", help="Open $VISUAL or $EDITOR, starting with the words.")] = False,
    wing: Annotated[str | None, typer.Option(metavar="NAME", help="Default: the project's.")] = None,
    room: Annotated[str | None, typer.Option(metavar="NAME", help="Default: the project's, or `notes`.")] = None,
) -> None:
    """Save a note, exactly as you type it.

    Without words or --file, the text comes from a pipe, or else from your editor.
    """
    text = " ".join(words or [])
    castle = terminal.castle  # A broken config fails now, before anything is typed into the editor.
    if file is not None and (words or edit):
        raise usage("--file goes with neither words nor --edit", command="memcastle note")
    uses_editor = edit or not (words or file or text_input.is_piped())
    if uses_editor:
        text = text_input.edit(text)
    elif not words:
        text = text_input.read_file(file or "-")
    try:
        written = castle.note(text, wing=wing, room=room)
    except MemcastleError:
        if uses_editor and text:  # The editor's file is gone, so this is the only copy.
            terminal.tell("This is what you wrote:", "", text, "")
        raise
    drawer = written.drawer
    verb = "Saved note" if written.created else "Already saved as note"
    terminal.answer(written, lambda: [f"{verb} {drawer.id} in {drawer.wing_name}/{drawer.room_name}"])
