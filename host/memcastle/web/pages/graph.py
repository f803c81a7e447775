"""The graph: find an entity, see its neighbourhood as a picture, and read each fact's evidence."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from markupsafe import Markup
from starlette.responses import Response

from memcastle.model import limits
from memcastle.model.drawers import happened_at
from memcastle.model.entities import Companion, Entity, Mention
from memcastle.model.errors import NotFound
from memcastle.model.extraction import KINDS
from memcastle.model.facts import Fact, Neighbourhood
from memcastle.model.occurrences import occurrences
from memcastle.web.graph_layout import as_outline, in_columns
from memcastle.web.graph_tree import Tie, tie_of_companion, tie_of_fact, tree_of
from memcastle.web.markup import with_highlights, without_marks
from memcastle.web.routing import Pages
from memcastle.web.visit import Visit
from memcastle.wording.facts import WHY_PREFERRED, link_text

_ENTITIES_PER_PAGE = 48
_FACTS_PER_PAGE = 20
_MENTIONS_PER_PAGE = 10
_CONFLICTS_SHOWN = 6
_RIVALS_SHOWN = 5
_FILLED_TO = 10  # A picture with fewer ties is filled up with the entity's companions.
_CHARS_BEFORE = 70
_CHARS_AFTER = 170

pages = Pages()


class StatedFact(NamedTuple):
    """A fact, with what its row says besides."""

    fact: Fact
    rivals: Sequence[Fact]
    why_preferred: str | None
    remarks: list[str]
    """How it was corrected or linked, and why."""
    mark: str
    """The words to mark in its evidence."""


class Excerpt(NamedTuple):
    """A mention, with the words around the name and the name's offset in the drawer."""

    mention: Mention
    html: Markup
    offset: int | None


@pages.get("graph")
def overview(visit: Visit) -> Response:
    """Show a page of entities and, unless they are narrowed, the open conflicts and what is unread."""
    graph = visit.castle.graph
    name = visit.query.optional("name")
    kind = visit.query.optional("kind")
    cursor = visit.query.optional("cursor")
    sort = visit.query.optional("sort") or "mentions"
    entities = graph.entities.list(name=name, kind=kind, sort=sort, limit=_ENTITIES_PER_PAGE, cursor=cursor)
    is_narrowed = bool(name or kind)
    is_front = not is_narrowed and not cursor
    conflicts = graph.facts.list(conflicts=True, limit=_CONFLICTS_SHOWN) if is_front else []
    return visit.render(
        "graph.html",
        entities=entities,
        kinds=KINDS,
        is_narrowed=is_narrowed,
        conflicts=conflicts,
        extraction=_extraction(visit) if is_front or not entities else None,
    )


def _extraction(visit: Visit) -> dict[str, Any]:
    """Return what is unread, and the latest job that was to read it."""
    jobs = visit.castle.jobs.list(kind="extract", limit=1)
    return {"unread": visit.castle.graph.unread(), "job": next(iter(jobs), None)}


@pages.post("graph/extract")
def extract(visit: Visit) -> Response:
    """Queue the reading of the unread drawers."""
    visit.see_through(visit.castle.extract(detach=True))
    return visit.done(visit.url("graph"), "The drawers are being read. Entities appear here as they are found.")


@pages.get("graph/facts")
def facts(visit: Visit) -> Response:
    """Show a page of the facts that hold, or of those that conflict."""
    only_conflicts = visit.query.flag("conflicts")
    cursor = visit.query.optional("cursor")
    found = visit.castle.graph.facts.list(conflicts=only_conflicts, limit=_FACTS_PER_PAGE, cursor=cursor)
    stated = [_stated(visit, fact) for fact in found]
    return visit.render("facts.html", facts=stated, next_cursor=found.next_cursor, only_conflicts=only_conflicts)


@pages.get("graph/entity/{id}")
def entity(visit: Visit) -> Response:
    """Show an entity's neighbourhood as a picture, and under it the same in words."""
    graph = visit.castle.graph
    centre = graph.entities.get(visit.path["id"])
    hops = visit.query.number("hops")
    hops = 1 if hops is None else hops
    around = graph.neighbourhood(centre.id, depth=hops, limit=limits.WEB_GRAPH_ENTITIES)
    companions = graph.entities.companions(centre.id)
    ties = _ties(centre, around, companions)
    tree = tree_of(centre, ties)
    own_facts = graph.facts.list(
        centre.id, include_historical=True, limit=_FACTS_PER_PAGE, cursor=visit.query.optional("facts")
    )
    mentions = graph.entities.mentions(centre.id, limit=_MENTIONS_PER_PAGE, cursor=visit.query.optional("mentions"))
    drawn = around.edges[: limits.WEB_GRAPH_FACTS]
    further = [fact for fact in drawn if centre.id not in (fact.subject.id, fact.object.id)]
    return visit.render(
        "entity.html",
        entity=centre,
        hops=hops,
        most_hops=limits.ENTITY_DEPTH,
        pictures={"columns": in_columns(tree), "outline": as_outline(tree)} if ties else {},
        tie_kinds={tie.kind for tie in ties},
        entity_kinds=sorted({branch.entity.kind for branch in tree.walk()}),
        is_cut=around.truncated or len(drawn) < len(around.edges),
        facts=[_stated(visit, fact) for fact in own_facts],
        next_facts=own_facts.next_cursor,
        further=[_stated(visit, fact) for fact in further],
        excerpts=[_excerpt(mention) for mention in mentions],
        next_mentions=mentions.next_cursor,
        companions=companions,
        companion_drawers=limits.COMPANION_DRAWERS,
        candidates=graph.entities.candidates(centre.id),
        happened_at=happened_at,
    )


def _ties(centre: Entity, around: Neighbourhood, companions: Sequence[Companion]) -> list[Tie]:
    """Return what the picture shows. The facts come in the order of the walk, so the first ones hang together."""
    ties = [tie_of_fact(fact) for fact in around.edges[: limits.WEB_GRAPH_FACTS]]
    reached = {node.id for node in around.nodes}
    others = [companion for companion in companions if companion.entity.id not in reached]
    room = max(_FILLED_TO - len(ties), 0)
    return ties + [tie_of_companion(centre, companion) for companion in others[:room]]


def _stated(visit: Visit, fact: Fact) -> StatedFact:
    lifecycle = fact.lifecycle
    remarks = [
        link_text(link, fact) for link in lifecycle.links if link.origin == "explicit" or link.kind == "supersedes"
    ]
    why_preferred = WHY_PREFERRED[lifecycle.basis] if lifecycle.preferred and lifecycle.basis else None
    quote = fact.evidence.quote if fact.evidence else ""
    # The whole quotation would mark each `in` and `the` of the thread.
    names = [end.name for end in (fact.subject, fact.object) if end.name.lower() in quote.lower()]
    return StatedFact(fact, _rivals(visit, fact), why_preferred, remarks, " ".join(names) or quote)


def _rivals(visit: Visit, fact: Fact) -> Sequence[Fact]:
    if fact.lifecycle.state != "conflicting":
        return []
    try:
        return visit.castle.graph.facts.rivals(fact.id)[:_RIVALS_SHOWN]
    except NotFound:  # It has just been forgotten.
        return []


def _excerpt(mention: Mention) -> Excerpt:
    """Quote a drawer around a name, or from its start if only its metadata has the name."""
    content = mention.drawer.content
    found = next(occurrences(mention.name, content), None)
    name_start, name_end = found.span() if found else (0, 0)
    before = content[max(name_start - _CHARS_BEFORE, 0) : name_start]
    after = content[name_end : name_end + _CHARS_AFTER]
    if name_start > _CHARS_BEFORE:
        before = "… " + before.split(" ", 1)[-1]  # Its first word may be cut.
    if name_end + _CHARS_AFTER < len(content):
        after = after.rsplit(" ", 1)[0] + " …"
    text = " ".join((before + content[name_start:name_end] + after).split())
    html = with_highlights(text, [match.span() for match in occurrences(mention.name, text)])
    return Excerpt(mention, without_marks(html), found.start() if found else None)
