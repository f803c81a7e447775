"""`memcastle note`: save a note."""

from typing import Annotated

from memcastle.cli import text_input
from memcastle.cli.free_text import TAKES_ANY_TEXT
from memcastle.cli.options import File
from memcastle.cli.parameters import Argument, Option
from memcastle.cli.terminal import terminal, usage

CONTEXT_SETTINGS = TAKES_ANY_TEXT


def note(
    words: Annotated[list[str] | None, Argument(metavar="[TEXT]...")] = None,
    file: File = None,
    edit: Annotated[bool, Option("--edit", help="Open $VISUAL or $EDITOR, starting with the words.")] = False,
    wing: Annotated[str | None, Option(metavar="NAME", help="Default: the project's.")] = None,
    room: Annotated[str | None, Option(metavar="NAME", help="Default: the project's, or `notes`.")] = None,
) -> None:
    """Save a note, exactly as you type it.

    Without words or --file, the text comes from a pipe, or else from your editor.
    """
    text = " ".join(words or [])
    castle = terminal.castle  # A broken config fails now, before anything is typed into the editor.
    if file is not None and (words or edit):
        raise usage("--file goes with neither words nor --edit", command="memcastle note")
    if edit or not (words or file or text_input.is_piped()):
        from memcastle.cli import editor  # Most notes are typed on the command line.

        with editor.draft(text, without_editor="give the text as words") as edited:
            written = castle.note(edited, wing=wing, room=room)
    else:
        if not words:
            text = text_input.read_file(file or "-")
        written = castle.note(text, wing=wing, room=room)
    drawer = written.drawer
    verb = "Saved note" if written.created else "Already saved as note"
    id = castle.drawers.shown_id(drawer.id)
    terminal.answer(written, lambda: [f"{verb} {id} in {drawer.wing_name}/{drawer.room_name}"])
