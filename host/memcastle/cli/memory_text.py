"""Lay out memories for a terminal."""

from collections.abc import Iterator, Sequence

from memcastle.cli.terminal import terminal
from memcastle.cli.text import Line, Part, accent, bold, bullet, dim, facts, line_width, local_time, warn
from memcastle.model.links import Graph
from memcastle.model.memories import Memory

_PREVIEW_LINES = 2
_LINK_LABEL_CHARS = 60


def list_lines(memories: Sequence[Memory]) -> Iterator[Line]:
    """Yield each memory as a heading, with the start of its text under it."""
    if not memories:
        yield "There are no such memories. `memcastle memory add` saves one."
    for memory in memories:
        drawer = memory.drawer
        details = [memory.author, local_time(drawer.valid_from), drawer.project or "every project"]
        yield [*_heading(memory), dim("  " + " · ".join(details))]
        preview = drawer.preview(_PREVIEW_LINES * line_width() - 20)
        yield bullet(preview, mark=" ")


def memory_lines(memory: Memory, graph: Graph) -> Iterator[Line]:
    """Yield all that is known of a memory, its text, and its links."""
    drawer = memory.drawer
    about = f"{memory.description} (says an agent)" if memory.has_foreign_description else memory.description
    yield _heading(memory)
    yield from facts(
        ("About", about),
        ("Written", f"{local_time(drawer.valid_from)} by {memory.author}"),
        ("Project", drawer.project or "every project"),
        ("Importance", None if memory.importance is None else f"{memory.importance:g}"),
        ("Tags", ", ".join(drawer.tags)),
        (memory.state.capitalize(), _ending(memory)),
    )
    yield ""
    yield drawer.content.rstrip()
    if graph.edges:
        yield ""
        yield from _link_lines(memory, graph)


def _heading(memory: Memory) -> list[Part]:
    parts: list[Part] = [bold(terminal.castle.drawers.shown_id(memory.id))]
    if memory.drawer.name:
        parts.append(bold(f"  {memory.drawer.name}"))
    if memory.type:
        parts.append(accent(f"  {memory.type}"))
    if memory.state != "current":
        parts.append(warn(f"  {memory.state}"))
    elif memory.pinned:
        parts.append(warn("  pinned" if memory.pinned_by == "user" else "  pinned by an agent"))
    return parts


def _ending(memory: Memory) -> str | None:
    """Return when a memory was closed, by whom and why, or `None` while it is current."""
    if memory.state == "current":
        return None
    text = local_time(memory.drawer.valid_to)
    if memory.ended_by:
        text += " by the user" if memory.ended_by == "user" else " by an agent"
    return f"{text}: {memory.reason}" if memory.reason else text


def _link_lines(memory: Memory, graph: Graph) -> Iterator[Line]:
    drawers = {drawer.id: drawer for drawer in graph.nodes}
    for edge in graph.edges:
        is_outgoing = edge.start == memory.id
        arrow = accent(f"{edge.kind} → " if is_outgoing else f"← {edge.kind} ")
        other_id = edge.end if is_outgoing else edge.start
        if other_id is None:
            yield [arrow, warn(f"{edge.target} (not in the palace)")]
        else:
            other = drawers[other_id]
            id = bold(terminal.castle.drawers.shown_id(other.id))
            state = warn(f"  {Memory.of(other).state}") if other.valid_to else ""
            yield [arrow, id, state, f"  {other.preview(_LINK_LABEL_CHARS)}"]
