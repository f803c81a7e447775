"""`memcastle digest`: print a project's current state as Markdown."""

from collections.abc import Iterator
from typing import Annotated

import typer

from memcastle.cli.terminal import terminal
from memcastle.cli.text import Line, bold
from memcastle.model.text import count

_MIN_CHARS = 500


def digest(
    project: Annotated[str | None, typer.Option(metavar="NAME", help="Default: the working directory's.")] = None,
    max_chars: Annotated[
        int | None, typer.Option(metavar="N", min=_MIN_CHARS, help="Leave out what does not fit. A hook gives 4,000.")
    ] = None,
    everyone: Annotated[bool, typer.Option("--everyone", help="Quote other people too, as from issues.")] = False,
) -> None:
    """Print a project's current state as Markdown.

    It has the pinned memories, decisions, preferences, open contradictions and recent threads,
    and is what an agent is told as it starts. It is Markdown in a pipe too, unless --json is given.
    """
    found = terminal.castle_here.digest(project, everyone=everyone)
    terminal.report(found, _lines(found.markdown(max_chars)))
    if found.from_others:
        terminal.note(f"{count(found.from_others, 'passage')} by other people left out. Add --everyone to see all.")


def _lines(markdown: str) -> Iterator[Line]:
    for line in markdown.splitlines():
        yield bold(line) if line.startswith("#") else line
