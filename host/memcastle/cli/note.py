"""`memcastle note`."""

from typing import Annotated

import typer

from memcastle.cli import text_input
from memcastle.cli.options import TAKES_ANY_TEXT, File, free_text
from memcastle.cli.terminal import terminal, usage
from memcastle.model.errors import MemcastleError

SETTINGS = TAKES_ANY_TEXT


def note(
    words: Annotated[list[str] | None, typer.Argument(metavar="[TEXT]...")] = None,
    file: File = None,
    edit: Annotated[bool, typer.Option("--edit", help="Open $VISUAL or $EDITOR, starting with the words.")] = False,
    wing: Annotated[
        str | None, typer.Option(metavar="NAME", help="Default: the project's, or this folder's name.")
    ] = None,
    room: Annotated[str | None, typer.Option(metavar="NAME", help="Default: the project's, or `notes`.")] = None,
) -> None:
    """Save a note, exactly as you type it.

    Without words or --file, the text comes from a pipe, or else from your editor.
    """
    text, castle = free_text(words, "note"), terminal.castle
    if file is not None and (words or edit):
        raise usage("--file goes with neither words nor --edit", command="memcastle note")
    edited = edit or not (words or file or text_input.is_piped())
    if edited:
        text = text_input.edit(text)
    elif not words:
        text = text_input.read_file(file or "-")
    try:
        written = castle.note(text, wing=wing, room=room)
    except MemcastleError:
        if edited and text:
            terminal.tell("This is what you wrote:", "", text, "")
        raise
    drawer = written.drawer
    verb = "Saved note" if written.created else "Already saved as note"
    terminal.answer(written, lambda: [f"{verb} {drawer.id} in {drawer.wing_name}/{drawer.room_name}"])
