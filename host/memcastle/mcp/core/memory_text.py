"""The core answers about memories: one with its links and history, a list of them, the digest, and what was changed."""

from collections.abc import Callable, Iterator, Sequence

from memcastle.mcp.core import framing
from memcastle.mcp.core.thread_text import way_on
from memcastle.mcp.paging import fitting_page
from memcastle.mcp.reading import Part, past_the_end, split_parts, write_position
from memcastle.mcp.remembering import Correct, Corrected
from memcastle.model import limits
from memcastle.model.digest import Digest
from memcastle.model.drawers import Drawer
from memcastle.model.memories import TWO_WAY_LINK_KINDS, Memory
from memcastle.model.paging import PagedList
from memcastle.services.castle import Castle

_PREVIEW_CHARS = 160
_DESCRIPTION_CHARS = 200
_ALIKE_SHOWN = 3
_ENTRY_CHARS = 80  # About the least that a memory takes in a list.


def memory_text(castle: Castle, drawer: Drawer, offset: int, max_chars: int) -> str:
    """Return as much of a memory as fits: its text from `offset`, and then its other versions and its links.

    Those count as one character each, so an offset past the text says which of them comes next.
    """
    text = drawer.content
    relations = list(_relations(castle, drawer))
    if offset >= len(text) + len(relations):
        raise past_the_end(drawer, offset)
    rest = Part(drawer, offset, text[offset : offset + max_chars + 1])
    first_relation = max(offset - len(text), 0)
    head = _head(castle, Memory.of(drawer), offset)

    def write(amount: int) -> str:
        shown, following = split_parts([rest], amount)
        listed = relations[first_relation:][: max(amount - len(rest.text), 0)]
        next_relation = first_relation + len(listed)
        if following is None and next_relation < len(relations):
            following = Part(drawer, len(text) + next_relation, "")
        page = framing.lines(head, framing.quote(shown[0].text))
        return "\n\n".join([page, *listed, way_on(castle, following)])

    most = len(rest.text) + len(relations) - first_relation
    return framing.fullest(write, min(most, max_chars), max_chars)


def _head(castle: Castle, memory: Memory, offset: int) -> str:
    label = "About, says an agent" if memory.has_foreign_description else "About"
    about = f"{label}: {framing.title(memory.description, _DESCRIPTION_CHARS)}" if memory.description else None
    return framing.lines(framing.CAUTION, _heading(castle, memory, offset), about, _ending(castle, memory))


def _heading(castle: Castle, memory: Memory, offset: int = 0) -> str:
    """Return a memory's id, with who wrote it and all that is said of it in a word or two."""
    drawer = memory.drawer
    return framing.heading(
        write_position(castle, drawer.id, offset),
        framing.byline(drawer),
        f"project {framing.name(drawer.project)}" if drawer.project else "every project",
        framing.marks(drawer),
        None if memory.importance is None else f"importance {memory.importance:g}",
    )


def _ending(castle: Castle, memory: Memory) -> str | None:
    """Return who closed a memory and why, and which version holds now, unless it is current itself."""
    if memory.state == "current":
        return None
    sentence = f"It was {memory.state}"
    if memory.ended_by:
        sentence += " by the user" if memory.ended_by == "user" else " by an agent"
    if memory.reason:
        sentence += f": {framing.title(memory.reason, _DESCRIPTION_CHARS)}"
    latest = castle.drawers.history(memory.id).versions[-1]
    if latest.valid_to is None:
        sentence += f". The current version is [{write_position(castle, latest.id)}]"
    return f"{sentence}."


def _relations(castle: Castle, drawer: Drawer) -> Iterator[str]:
    """Yield an entry for each link of a memory, and then for each of its other versions, newest first."""
    versions = list(castle.drawers.history(drawer.id).versions)
    version_ids = [version.id for version in versions]
    graph = castle.drawers.links(drawer.id, limit=limits.LINKED_DRAWERS)
    nodes = {node.id: node for node in graph.nodes}
    for edge in graph.edges:
        is_outgoing = edge.start == drawer.id
        other_id = edge.end if is_outgoing else edge.start
        kind = framing.name(edge.kind)
        if other_id is None:
            yield f"Link: this {kind} {framing.title(edge.target or '')}, which is not in the palace"
        elif other_id not in version_ids:
            reads_from_here = is_outgoing or edge.kind in TWO_WAY_LINK_KINDS
            yield _entry(castle, nodes[other_id], f"Link: this {kind} " if reads_from_here else f"Link: {kind} this: ")
    place = version_ids.index(drawer.id)
    for version in reversed(versions[place + 1 :]):
        yield _entry(castle, version, "Later version: ")
    for version in reversed(versions[:place]):
        yield _entry(castle, version, "Earlier version: ")


def _entry(castle: Castle, drawer: Drawer, lead: str) -> str:
    project = framing.other_project(drawer.project, castle.project)
    heading = framing.heading(write_position(castle, drawer.id), framing.byline(drawer), project, framing.marks(drawer))
    return framing.lines(lead + heading, framing.quote(drawer.preview(_PREVIEW_CHARS)))


def memories_text(castle: Castle, read_page: Callable[[int], PagedList[Memory]], max_chars: int) -> str:
    """Return as many memories as fit. `read_page(n)` gives the first `n` of them, and the cursor that follows those."""

    def write(memories: Sequence[Memory], cursor: str | None) -> str:
        entries = [
            framing.lines(_heading(castle, memory), framing.quote(memory.drawer.preview(_PREVIEW_CHARS)))
            for memory in memories
        ]
        return framing.lines(f"Newest first. {framing.HOW_TO_OPEN} {framing.CAUTION}", *entries, framing.older(cursor))

    page = fitting_page(read_page, max_chars // _ENTRY_CHARS, lambda *page: framing.fits(write(*page), max_chars))
    return write(page, page.next_cursor) if page else "Nothing is remembered yet."


def digest_text(digest: Digest, max_chars: int) -> str:
    """Return as much of a digest as fits, and how to list what it leaves out."""
    if digest.is_empty:
        where = f" in project {framing.name(digest.project)}" if digest.project else ""
        return f"Nothing is remembered{where} yet. memcastle_search looks in every project."
    whole = digest.markdown()

    def write(chars: int) -> str:
        is_cut = chars < len(whole) or digest.omitted
        more = 'For the rest: memcastle_timeline, with kind="memory" or kind="conversation".' if is_cut else None
        if more and (digest.facts or digest.conflicts):
            more += " For facts: memcastle_entity."
        return framing.lines(f"{framing.HOW_TO_OPEN} {framing.CAUTION}", framing.quote(digest.markdown(chars)), more)

    return framing.fullest(write, len(whole), max_chars)


def remembered_text(castle: Castle, memory: Memory) -> str:
    """Return the receipt for a new memory, with any that say nearly the same, so that the agent can supersede those."""
    similar = castle.drawers.duplicates(memory.id).similar
    alike = (castle.drawers.get(duplicate.drawer) for duplicate in similar[:_ALIKE_SHOWN])
    entries = [_entry(castle, drawer, "Much like: ") for drawer in alike if drawer.source.origin is None]
    advice = "If the new one replaces it, supersede it with memcastle_correct." if entries else None
    return framing.lines(f"Saved: {_heading(castle, memory)}", *entries, advice)


def corrected_text(castle: Castle, asked: Correct, corrected: Corrected) -> str:
    """Return what a correction did, and the memory as it now is."""
    outcomes = {
        "supersede": "Superseded. The old version stays in history. This now holds",
        "retract": "Retracted. It leaves search and the digest, and stays in history",
        "link": "Linked" if corrected.links_changed else "They were linked so already",
        "unlink": "Unlinked" if corrected.links_changed else "There was no such link",
    }
    memory = corrected.memory
    preview = framing.quote(memory.drawer.preview(_PREVIEW_CHARS))
    return framing.lines(f"{outcomes.get(asked.action, 'Changed')}: {_heading(castle, memory)}", preview)
