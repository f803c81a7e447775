"""`memcastle drawer`: read and write single drawers."""

from collections.abc import Iterator, Sequence
from typing import Annotated

import typer

from memcastle.cli import editor, text_input
from memcastle.cli.hierarchy_text import deleted_lines
from memcastle.cli.options import Cursor, File, Limit, Yes
from memcastle.cli.terminal import terminal, usage
from memcastle.cli.text import Line, abbreviate_home, bold, dim, local_time, table
from memcastle.model.drawers import Drawer
from memcastle.model.errors import InvalidInput, invalid
from memcastle.model.extraction import OTHER
from memcastle.model.text import shorten

app = typer.Typer(help="Read, write and edit single drawers, and see their history.")

Path = Annotated[str, typer.Argument(metavar="ID | WING/ROOM/NAME")]
Content = Annotated[str | None, typer.Option(metavar="TEXT", help="The text; otherwise --file or standard input.")]

_LIST_LABEL_WIDTH = 42
_QUESTION_LABEL_WIDTH = 60


@app.command("list")
def list_drawers(
    room: Annotated[str | None, typer.Option(metavar="WING/ROOM", help="Only this room.")] = None,
    limit: Limit = 50,
    cursor: Cursor = None,
) -> None:
    """List current drawers, newest first."""
    drawers = terminal.castle.drawers.list(room, limit, cursor=cursor)
    rows = [(dim(drawer.id), _label(drawer, _LIST_LABEL_WIDTH)) for drawer in drawers]
    terminal.answer([drawer.brief() for drawer in drawers], lambda: table(rows, if_empty="There are no drawers."))
    terminal.mention_next_page(drawers, limit, cursor)


@app.command()
def show(path: Path) -> None:
    """Show a drawer whole."""
    drawer = terminal.castle.drawers.get(path)
    terminal.answer(drawer, lambda: _drawer_lines(drawer, drawer.id))


@app.command()
def history(path: Path) -> None:
    """Show every version of a drawer, oldest first."""
    found = terminal.castle.drawers.history(path)
    terminal.answer(found, lambda: _history_lines(found.versions))


@app.command()
def duplicates(path: Path) -> None:
    """List the drawers that have its text, or nearly, with the evidence."""
    found = terminal.castle.drawers.duplicates(path)
    rows = [(dim(other.drawer), other.kind, f"{other.similarity:.0%}", other.side) for other in found.similar]
    terminal.answer(found, lambda: table(rows, if_empty="It has no duplicates."))


@app.command()
def create(
    path: Annotated[str, typer.Argument(metavar="WING/ROOM[/NAME]")],
    content: Content = None,
    file: File = None,
    tag: Annotated[list[str] | None, typer.Option(metavar="TAG", help="May be repeated.")] = None,
) -> None:
    """Write a drawer, creating its wing and room if need be."""
    written = terminal.castle.drawers.create(path, _given_text(content, file), tag or ())
    verb = "Created drawer" if written.created else "That text is already in drawer"
    terminal.answer(written, lambda: [f"{verb} {written.drawer.id}"])


@app.command()
def edit(path: Path) -> None:
    """Correct a note in $VISUAL or $EDITOR. The old text stays in history."""
    drawers = terminal.castle.drawers
    drawer = drawers.get_editable(path)
    id = _shown(drawer.id)
    without_editor = f"run `memcastle drawer supersede {id} --file FILE`"
    if not terminal.can_ask:
        raise InvalidInput("cli::no_terminal", "an editor needs a terminal", f"In a script, {without_editor}.")

    replacement = None
    with editor.draft(drawer.content, without_editor=without_editor) as text:
        if not text.strip():
            raise invalid(
                "the text is empty, so the note was left as it was", f"`memcastle drawer delete {id}` deletes it."
            )
        if not _is_same_text(text, drawer.content):
            replacement = drawers.supersede(drawer.id, text).replacement
    if replacement:
        message = f"Saved as drawer {_shown(replacement.id)}. History keeps {id}."
    else:
        message = "Nothing was changed."
    terminal.answer({"changed": replacement is not None, "drawer": replacement or drawer}, lambda: [message])


@app.command()
def supersede(
    path: Path,
    content: Content = None,
    file: File = None,
    invalidate: Annotated[bool, typer.Option("--invalidate", help="End it without a replacement.")] = False,
) -> None:
    """Replace a drawer's text. The old text stays in history."""
    if invalidate and (content is not None or file is not None):
        raise usage("--invalidate takes no text", command="memcastle drawer supersede")
    result = terminal.castle.drawers.supersede(path, None if invalidate else _given_text(content, file))
    outcome = f"Replaced by drawer {result.replacement.id}" if result.replacement else "It is no longer current"
    terminal.answer(result, lambda: [f"{outcome}. History keeps {result.superseded.id}."])


@app.command()
def mention(
    path: Path,
    name: Annotated[str, typer.Option("--name", metavar="NAME", help="An entity that is new is created.")],
    kind: Annotated[str, typer.Option("--kind", metavar="KIND", help="Such as person, project or place.")] = OTHER,
) -> None:
    """Record that a drawer mentions an entity."""
    drawer = terminal.castle.drawers.get(path)
    result = terminal.castle.graph.entities.add_mention(drawer.id, name, kind)
    verb = "now mentions" if result.created else "already mentions"
    entity = result.entity
    terminal.answer(result, lambda: [f"Drawer {_shown(drawer.id)} {verb} {entity.name} ({entity.kind})."])


@app.command()
def delete(path: Path, yes: Yes = False) -> None:
    """Take a drawer out of search. It stays in history."""
    drawer = terminal.castle.drawers.get(path)
    terminal.confirm(f"Delete the drawer {_label(drawer, _QUESTION_LABEL_WIDTH)!r}?", yes)
    deleted = terminal.castle.drawers.delete(drawer.id)
    terminal.answer(deleted, lambda: deleted_lines(drawer.id, deleted))


def _given_text(content: str | None, file: str | None) -> str:
    """Return the text from `--content`, from `--file` or from a pipe."""
    has_both = content is not None and file is not None
    has_none = content is None and not file and not text_input.is_piped()
    if has_both or has_none:
        raise usage("give the text with one of --content, --file and a pipe", command="memcastle drawer")
    if content is not None:
        return content
    return text_input.read_file(file or "-")


def _is_same_text(edited: str, original: str) -> bool:
    """Return whether two texts differ only as an editor makes them: in their line ends, and in space at the end."""
    return edited.rstrip().splitlines() == original.rstrip().splitlines()


def _shown(id: str) -> str:
    return terminal.castle.drawers.shown_id(id)


def _label(drawer: Drawer, width: int) -> str:
    return shorten(drawer.name or drawer.preview(), width)


def _history_lines(versions: Sequence[Drawer]) -> Iterator[Line]:
    for version in versions:
        yield from _drawer_lines(version, _shown(version.id))
        yield ""


def _drawer_lines(drawer: Drawer, id: str) -> Iterator[Line]:
    place = "/".join(name for name in (drawer.wing_name, drawer.room_name, drawer.name) if name)
    yield [bold(place), dim(f"  {id}")]
    until = f"until {local_time(drawer.valid_to)}" if drawer.valid_to else "and current"
    rows = [
        ("From", abbreviate_home(drawer.source.uri or drawer.source.kind)),
        ("Valid", f"since {local_time(drawer.valid_from)} {until}"),
        ("Tags", ", ".join(drawer.tags)),
    ]
    yield from table((dim(label), value) for label, value in rows if value)
    yield ""
    yield drawer.content.rstrip()
