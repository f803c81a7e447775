"""`memcastle wake-up`: show where a project stands."""

import textwrap
from collections.abc import Iterator
from typing import Annotated

from memcastle.cli.diary import entry_lines
from memcastle.cli.parameters import Option
from memcastle.cli.terminal import terminal
from memcastle.cli.text import Line, bold, dim, line_width, local_time
from memcastle.services.memory.wake_up import WakeUp


def wake_up(
    agent_identity: Annotated[str | None, Option(metavar="NAME", help="Whose diary to read.")] = None,
    wing: Annotated[str | None, Option(metavar="NAME", help="The wing of the diary.")] = None,
    project: Annotated[str | None, Option(metavar="NAME", help="Default: the working directory's.")] = None,
    max_items: Annotated[int, Option(metavar="N", help="Of each kind.")] = 10,
    max_bytes: Annotated[int, Option(metavar="N", help="Of text, in all.")] = 8_192,
) -> None:
    """Show where a project stands.

    That is its newest checkpoints, notes and conversations and, with --agent-identity and --wing,
    the last diary entry.
    """
    found = terminal.castle_here.wake_up(
        agent_identity, wing=wing, project=project, max_items=max_items, max_bytes=max_bytes
    )
    terminal.answer(found, lambda: _wake_up_lines(found))
    for notice in found.notices:
        terminal.note(notice)


def _wake_up_lines(found: WakeUp) -> list[Line]:
    lines = list(_section_lines(found))
    if not lines:
        of_project = f" of the project {found.project}" if found.project else ""
        return [f"There is nothing to recall{of_project} yet."]
    return lines[1:]  # The first section needs no blank line above it.


def _section_lines(found: WakeUp) -> Iterator[Line]:
    """Yield each section that is not empty, after a blank line."""
    drawers_by_title = {
        "Diary": [found.diary] if found.diary else [],
        "Checkpoints": found.recent_highlights,
        "Notes": found.recent_notes,
    }
    for title, drawers in drawers_by_title.items():
        if drawers:
            yield ""
            yield bold(title)
            yield from entry_lines(drawers)
    if found.recent_conversations:
        yield ""
        yield bold("Conversations")
    for conversation in found.recent_conversations:
        yield dim(f"{local_time(conversation.at)}  {conversation.source}  {conversation.drawer}")
        yield from textwrap.wrap(conversation.preview, line_width(), initial_indent="  ", subsequent_indent="  ")
    if found.omitted:
        yield ""
        yield dim(f"{found.omitted} more would not fit into --max-bytes.")
