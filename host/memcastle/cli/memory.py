"""`memcastle memory`: write memories, and describe, pin, link, supersede and retract them."""

from typing import Annotated

import typer

from memcastle.cli import memory_text, text_input
from memcastle.cli.free_text import TAKES_ANY_TEXT
from memcastle.cli.options import Agent, Cursor, File, Limit, Reason
from memcastle.cli.terminal import terminal, usage
from memcastle.model.authors import author_of
from memcastle.model.memories import LINK_KINDS, RELATED_TO, TYPES, Memory
from memcastle.model.text import count
from memcastle.services.memory.annotating import read_link_kind
from memcastle.services.memory.memories import Memories

app = typer.Typer(help="Write memories, and pin, link, supersede and retract them.")

Reference = Annotated[str, typer.Argument(metavar="ID | NAME")]
Other = Annotated[str, typer.Argument(metavar="OTHER")]
Type = Annotated[str | None, typer.Option(metavar="WORD", help=f"Such as {', '.join(TYPES)}.")]
Description = Annotated[str | None, typer.Option(metavar="TEXT", help="One line that says what it is about.")]
Importance = Annotated[str | None, typer.Option(metavar="N", help="From 0 to 1, or low, normal, high or critical.")]
Project = Annotated[str | None, typer.Option(metavar="NAME", help="Default: the working directory's.")]


@app.command(context_settings=TAKES_ANY_TEXT)
def add(
    words: Annotated[list[str] | None, typer.Argument(metavar="[TEXT]...")] = None,
    file: File = None,
    type: Type = None,
    description: Description = None,
    importance: Importance = None,
    pin: Annotated[bool, typer.Option("--pin", help="Put it first in the digest, and never prune it.")] = False,
    name: Annotated[str | None, typer.Option("--name", metavar="NAME", help="Others link to it as [[NAME]].")] = None,
    tag: Annotated[list[str] | None, typer.Option(metavar="TAG", help="May be repeated.")] = None,
    project: Project = None,
    everywhere: Annotated[bool, typer.Option("--everywhere", help="It holds in every project.")] = False,
    agent: Agent = None,
) -> None:
    """Save a memory. The text comes from the words, from --file or from a pipe."""
    memory = _memories().remember(
        _given_text(" ".join(words or []), file, "add"),
        type=type,
        description=description,
        importance=importance,
        pinned=pin,
        name=name,
        tags=tag or (),
        project=project,
        everywhere=everywhere,
        agent=agent,
    )
    where = f"in {memory.drawer.project}" if memory.drawer.project else "for every project"
    terminal.answer(memory, lambda: [f"Remembered {_id(memory)} {where}."])


@app.command("list")
def list_memories(
    project: Project = None,
    all_projects: Annotated[bool, typer.Option("--all-projects", help="Those of every project.")] = False,
    type: Type = None,
    pinned: Annotated[bool, typer.Option("--pinned", help="Only pinned ones.")] = False,
    include_historical: Annotated[
        bool, typer.Option("--include-historical", help="Superseded and retracted ones too.")
    ] = False,
    limit: Limit = 50,
    cursor: Cursor = None,
) -> None:
    """List the memories of this project and of no project, newest first."""
    memories = _memories().list(
        project=project,
        all_projects=all_projects,
        type=type,
        pinned=pinned,
        include_historical=include_historical,
        limit=limit,
        cursor=cursor,
    )
    terminal.answer(memories, lambda: memory_text.list_lines(memories))
    terminal.mention_next_page(memories, limit, cursor)


@app.command()
def show(reference: Reference) -> None:
    """Show a memory whole, with its links."""
    memory = _memories().get(reference)
    graph = terminal.castle.drawers.links(memory.id)
    answer = memory.to_json() | {"links": graph.edges}
    terminal.answer(answer, lambda: memory_text.memory_lines(memory, graph))


@app.command("set")
def set_memory(
    reference: Reference,
    type: Type = None,
    description: Description = None,
    importance: Importance = None,
    agent: Agent = None,
) -> None:
    """Give a memory, or any drawer, a type, a description or an importance. An empty value clears one."""
    if type is None and description is None and importance is None:
        raise usage("give --type, --description or --importance", command="memcastle memory set")
    memory = _memories().set(reference, type=type, description=description, importance=importance, agent=agent)
    terminal.answer(memory, lambda: memory_text.list_lines([memory]))


@app.command()
def pin(reference: Reference, agent: Agent = None) -> None:
    """Put a memory, or any drawer, first in the digest, and never prune it."""
    memory = _memories().set(reference, pinned=True, agent=agent)
    terminal.answer(memory, lambda: [f"Pinned {_id(memory)}."])
    if not author_of(memory.drawer).is_own:
        terminal.note(
            f"it is by {memory.author}, so agents are not told it. To tell them, say it with `memory add --pin`."
        )


@app.command()
def unpin(reference: Reference, agent: Agent = None) -> None:
    """Take a memory's pin away."""
    memory = _memories().set(reference, pinned=False, agent=agent)
    terminal.answer(memory, lambda: [f"Unpinned {_id(memory)}."])


@app.command()
def supersede(
    reference: Reference,
    text: Annotated[str | None, typer.Argument(metavar="[TEXT]", help="The new text, in quotes.")] = None,
    file: File = None,
    by: Annotated[str | None, typer.Option(metavar="ID | NAME", help="The memory that holds instead.")] = None,
    description: Description = None,
    reason: Reason = None,
    agent: Agent = None,
) -> None:
    """Replace a memory with new text, or with another memory. The old text stays in history."""
    if by is not None and (text or file or description is not None):
        raise usage("--by takes no text", command="memcastle memory supersede")
    content = None if by is not None else _given_text(text, file, "supersede")
    memories = _memories()
    old = memories.get(reference)
    new = memories.supersede(old.id, content, by=by, description=description, reason=reason, agent=agent)
    terminal.answer(new, lambda: [f"Superseded by {_id(new)}. History keeps {_id(old)}."])
    if content and description is None and new.description:
        terminal.note(f"it keeps the description {new.description!r}. `memory set` changes that.")


@app.command()
def retract(reference: Reference, reason: Reason = None, agent: Agent = None) -> None:
    """Take back a memory that is wrong. It leaves search and the digest, and stays in history."""
    memory = _memories().retract(reference, reason=reason, agent=agent)
    id = _id(memory)
    terminal.answer(memory, lambda: [f"Retracted {id}. `memcastle memory restore {id}` brings it back."])


@app.command()
def restore(reference: Reference) -> None:
    """Make the text of a superseded or retracted memory current again."""
    memory = _memories().restore(reference)
    terminal.answer(memory, lambda: [f"It is current as {_id(memory)}."])


@app.command()
def link(
    reference: Reference,
    other: Other,
    kind: Annotated[str, typer.Option("--kind", metavar="KIND", help=f"{', '.join(LINK_KINDS)}.")] = RELATED_TO,
) -> None:
    """Link two memories. It reads as "ID KIND OTHER"."""
    is_new = _memories().link(reference, other, kind)
    verb = "Linked" if is_new else "Already linked"
    terminal.answer({"created": is_new}, lambda: [f"{verb}: {reference} {read_link_kind(kind)} {other}."])


@app.command()
def unlink(
    reference: Reference,
    other: Other,
    kind: Annotated[str | None, typer.Option("--kind", metavar="KIND", help="Default: every kind.")] = None,
) -> None:
    """Remove the links between two memories. A [[name]] goes when its text is superseded."""
    removed = _memories().unlink(reference, other, kind)
    terminal.answer({"removed": removed}, lambda: [f"Removed {count(removed, 'link')}."])


def _memories() -> Memories:
    return terminal.castle_here.memories


def _id(memory: Memory) -> str:
    return terminal.castle.drawers.shown_id(memory.id)


def _given_text(words: str | None, file: str | None, command: str) -> str:
    """Return the text from the words, from `--file` or from a pipe."""
    if words and file is None:
        return words
    if not words and (file or text_input.is_piped()):
        return text_input.read_file(file or "-")
    raise usage("give the text as words, with --file or through a pipe", command=f"memcastle memory {command}")
