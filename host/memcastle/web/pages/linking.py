"""Link a drawer to another, which is found by its words, and take such links away."""

from contextlib import suppress
from typing import NamedTuple

from starlette.responses import Response

from memcastle.model.drawers import Drawer
from memcastle.model.errors import InvalidInput, NotFound
from memcastle.model.memories import CONTRADICTS, RELATED_TO
from memcastle.services.castle import Castle
from memcastle.web.routing import Pages
from memcastle.web.visit import Visit

_CANDIDATES = 10


class _Phrases(NamedTuple):
    """How a kind of link reads from the drawer at its start, and from the one at its end."""

    forwards: str
    backwards: str


_PHRASES = {
    RELATED_TO: _Phrases("Is related to", "Is related to"),
    "builds-on": _Phrases("Builds on", "Is built on by"),
    CONTRADICTS: _Phrases("Contradicts", "Contradicts"),
    "child-of": _Phrases("Is a child of", "Is the parent of"),
}


class _Link(NamedTuple):
    """A link that was made by hand, as it is seen from one of its ends."""

    kind: str
    phrase: str
    other: Drawer


pages = Pages()


@pages.get("memories/{id}/links")
def links(visit: Visit) -> Response:
    """Show the links that were made by hand, and drawers to link to."""
    memory = visit.castle.memories.get(visit.path["id"])
    candidates = []
    error = None
    try:
        candidates = _candidates(visit.castle, memory.drawer, visit.query.optional("q"))
    except InvalidInput as refusal:
        error = refusal
    return visit.render(
        "memory_links.html",
        memory=memory,
        links=_links_by_hand(visit.castle, memory.drawer),
        candidates=candidates,
        error=error,
        phrases=_PHRASES,
    )


@pages.post("memories/{id}/links")
def link(visit: Visit) -> Response:
    """Link the drawer to the one that was chosen."""
    is_new = visit.castle.memories.link(visit.path["id"], visit.form.text("other"), visit.form.text("kind"))
    return visit.done(visit.url("memories", visit.path["id"], "links"), "Linked." if is_new else "Already linked.")


@pages.post("memories/{id}/unlink")
def unlink(visit: Visit) -> Response:
    """Take one link away."""
    removed = visit.castle.memories.unlink(visit.path["id"], visit.form.text("other"), visit.form.optional("kind"))
    return visit.back("Unlinked." if removed else "These two have no such link.")


def _links_by_hand(castle: Castle, drawer: Drawer) -> list[_Link]:
    """Return the links that can be taken away, each as it reads from this drawer."""
    graph = castle.memories.links(drawer.id)
    nodes = {node.id: node for node in graph.nodes}
    found = []
    for edge in graph.edges:
        if edge.start == drawer.id and edge.end:
            found.append(_Link(edge.kind, _PHRASES[edge.kind].forwards, nodes[edge.end]))
        else:
            found.append(_Link(edge.kind, _PHRASES[edge.kind].backwards, nodes[edge.start]))
    return found


def _candidates(castle: Castle, drawer: Drawer, words: str | None) -> list[Drawer]:
    """Return the drawers that some words find or, without any, the newest memories."""
    if words is None:
        found = [memory.drawer for memory in castle.memories.list(all_projects=True, limit=_CANDIDATES)]
    else:
        found = _find(castle, words)
    return [other for other in found if other.id != drawer.id and other.valid_to is None]


def _find(castle: Castle, words: str) -> list[Drawer]:
    """Return the drawer with that id or name, then the hits. The last word may be only the start of one."""
    found = []
    with suppress(NotFound, InvalidInput):
        found.append(castle.memories.get(words).drawer)
    hits = castle.search(words, limit=_CANDIDATES) or castle.search(f"{words}*", limit=_CANDIDATES)
    found += [hit.drawer for hit in hits]
    return list({drawer.id: drawer for drawer in found}.values())
