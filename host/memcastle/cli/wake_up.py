"""`memcastle wake-up`."""

import textwrap
from collections.abc import Iterator
from typing import Annotated

import typer

from memcastle.cli.diary import entry_lines
from memcastle.cli.terminal import terminal
from memcastle.cli.text import Line, bold, dim, line_width, local_time
from memcastle.services.memory.wake_up import WakeUp


def wake_up(
    agent_identity: Annotated[str | None, typer.Option(metavar="NAME", help="Whose diary to read.")] = None,
    wing: Annotated[str | None, typer.Option(metavar="NAME", help="The wing of the diary.")] = None,
    project: Annotated[str | None, typer.Option(metavar="NAME", help="Default: the working directory's.")] = None,
    max_items: Annotated[int, typer.Option(metavar="N", help="Of each kind.")] = 10,
    max_bytes: Annotated[int, typer.Option(metavar="N", help="Of text, in all.")] = 8_192,
) -> None:
    """Show where a project stands.

    That is its newest checkpoints, notes and conversations and, with --agent-identity and --wing,
    the last diary entry.
    """
    found = terminal.castle_here.wake_up(
        agent_identity, wing=wing, project=project, max_items=max_items, max_bytes=max_bytes
    )
    of = f" of the project {found.project}" if found.project else ""
    terminal.answer(found, lambda: [*_lines(found)][1:] or [f"There is nothing to recall{of} yet."])


def _lines(found: WakeUp) -> Iterator[Line]:
    written = {
        "Diary": [found.diary] if found.diary else [],
        "Checkpoints": found.recent_highlights,
        "Notes": found.recent_notes,
    }
    for title, drawers in written.items():
        if drawers:
            yield from ("", bold(title), *entry_lines(drawers))
    if found.recent_conversations:
        yield from ("", bold("Conversations"))
    for each in found.recent_conversations:
        yield dim(f"{local_time(each.at)}  {each.source}  {each.drawer}")
        yield from textwrap.wrap(each.preview, line_width(), initial_indent="  ", subsequent_indent="  ")
    if found.omitted:
        yield from ("", dim(f"{found.omitted} more would not fit into --max-bytes."))
