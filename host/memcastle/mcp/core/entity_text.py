"""The core answers about the graph: an entity with its facts, a list of entities, and a fact's history."""

from collections.abc import Sequence
from functools import partial

from memcastle.mcp.core import framing
from memcastle.mcp.facts import EVERY_PROJECT, EntityList
from memcastle.mcp.paging import fitting_page
from memcastle.mcp.reading import write_position
from memcastle.model.entities import Entity, Mention
from memcastle.model.errors import has_code
from memcastle.model.facts import Fact
from memcastle.model.ids import short_id
from memcastle.model.paging import PagedList
from memcastle.model.text import count, one_line
from memcastle.services.castle import Castle

_NAME_CHARS = 80
_ALIAS_CHARS = 40
_ALIASES = 4
_LINKS = 3
_QUOTE_CHARS = 120
_LEAD_CHARS = 40  # What is shown before a name, of the drawer that mentions it.
_CHARS_PER_MENTION = 1_200  # Of the answer, so that most of it is left for facts.
_ENTITY_CHARS = 45  # About the least that each takes in a list.
_FACT_CHARS = 90
_HOW_TO_SETTLE = "To settle a conflict: memcastle_correct, supersede the outdated fact with other=the one that holds."


def entity_text(
    castle: Castle, entity: Entity, as_of: str | None, cursor: str | None, notice: str | None, max_chars: int
) -> str:
    """Return an entity, as many of its facts as fit and, on the first page, its newest mentions."""
    graph = castle.graph
    mentions = [] if cursor else graph.entities.mentions(entity.id, limit=max_chars // _CHARS_PER_MENTION)
    mention_lines = [_mention(castle, mention) for mention in mentions]
    when = f"as of {framing.name(as_of)}" if as_of else "now"

    def read_facts(limit: int) -> PagedList[Fact]:
        return graph.facts.list(entity.id, as_of=as_of, limit=limit, cursor=cursor)

    def write(facts: Sequence[Fact], next_cursor: str | None) -> str:
        has_conflict = any(fact.lifecycle.state == "conflicting" for fact in facts)
        return framing.lines(
            f"Open a fact or a mention with memcastle_read. {framing.CAUTION}",
            framing.notes([notice] if notice else []),
            f"Entity: {_entity(entity)}",
            f"Facts that hold {when}:" if facts else f"No fact holds {when}.",
            *(fact_text(castle, fact) for fact in facts),
            _HOW_TO_SETTLE if has_conflict else None,
            "Newest mentions (memcastle_search finds all):" if mentions else None,
            *mention_lines,
            _way_on(next_cursor),
        )

    page = fitting_page(read_facts, max_chars // _FACT_CHARS, lambda *page: framing.fits(write(*page), max_chars))
    return write(page, page.next_cursor)


def entities_text(castle: Castle, listed: EntityList, cursor: str | None, notice: str | None, max_chars: int) -> str:
    """Return why no single entity is shown, and as many of a list as fit."""
    scope = "Entities"
    if listed.name_part:
        scope = "Entities with that in their name"
    elif listed.project:
        scope = f'Entities of project {framing.name(listed.project)} (name="{EVERY_PROJECT}" lists all)'

    def write(entities: Sequence[Entity], next_cursor: str | None) -> str:
        lead = f"{scope}, most mentioned first. Give a name or an id as name. {framing.CAUTION}"
        return framing.lines(
            framing.notes([notice] if notice else []),
            _problem(listed),
            lead if entities else "No entities are known yet.",
            *map(_entity, entities),
            _way_on(next_cursor),
        )

    read_page = partial(listed.page, castle, cursor)
    page = fitting_page(read_page, max_chars // _ENTITY_CHARS, lambda *page: framing.fits(write(*page), max_chars))
    return write(page, page.next_cursor)


def history_text(castle: Castle, fact: Fact, max_chars: int) -> str:
    """Return a fact, and as many as fit of those that bear on it."""
    others = [other for other in reversed(castle.graph.facts.history(fact.id)) if other.id != fact.id]
    entries = [fact_text(castle, other) for other in [fact, *others]]

    def write(shown: int) -> str:
        end = f"Not shown: {len(entries) - shown} earlier." if shown < len(entries) else "End."
        lead = f"A fact, and then those that bear on it, newest first. {framing.CAUTION}"
        return framing.lines(lead, *entries[:shown], end)

    return framing.fullest(write, len(entries), max_chars)


def stated_text(castle: Castle, lead: str, fact: Fact) -> str:
    """Return the receipt for a fact that has been asserted or corrected."""
    advice = _HOW_TO_SETTLE if fact.lifecycle.state == "conflicting" else None
    return framing.lines(f"{lead}: {fact_text(castle, fact)}", advice)


def fact_text(castle: Castle, fact: Fact) -> str:
    """Return a fact on one line, and under it the words that it rests on."""
    subject, object = (framing.title(end.name, _NAME_CHARS) for end in (fact.subject, fact.object))
    heading = framing.heading(
        fact.short_id,
        f"{subject} {framing.name(fact.predicate)} {object}",
        fact.validity,
        f"{'asserted by' if fact.asserted_by else 'extracted from'} {framing.name(fact.author)}",
        framing.other_project(fact.project, castle.project),
        _standing(fact),
    )
    if fact.evidence is None:
        return heading
    source = f"evidence [{write_position(castle, fact.evidence.drawer)}]"
    return framing.lines(framing.joined([heading, source]), framing.quote(one_line(fact.evidence.quote, _QUOTE_CHARS)))


def _standing(fact: Fact) -> str | None:
    """Return what a fact conflicts with, or else how it has ended."""
    lifecycle = fact.lifecycle
    if lifecycle.state == "current":
        return None
    if lifecycle.state != "conflicting":
        reasons = [link.reason for link in lifecycle.links if link.origin == "explicit" and link.end == fact.id]
        reason = f", reason {framing.title(reasons[-1], _NAME_CHARS)}" if reasons and reasons[-1] else ""
        return lifecycle.state.upper() + reason
    ends = [id for link in lifecycle.links if link.kind == "contradicts" for id in (link.start, link.end)]
    rivals = [f"[{short_id(id)}]" for id in dict.fromkeys(ends) if id and id != fact.id]
    hint = f", likelier by {lifecycle.basis}" if lifecycle.preferred else ""
    return f"CONFLICT with {' '.join(rivals[:_LINKS]) or 'another fact'}{hint}"


def _entity(entity: Entity) -> str:
    aliases = ", ".join(framing.title(alias, _ALIAS_CHARS) for alias in entity.aliases[:_ALIASES])
    return framing.heading(
        entity.short_id,
        framing.title(entity.name, _NAME_CHARS),
        framing.name(entity.kind),
        count(entity.mentions, "mention"),
        f"also {aliases}" if aliases else None,
        "HIDDEN by the user" if entity.hidden else None,
    )


def _mention(castle: Castle, mention: Mention) -> str:
    drawer = mention.drawer
    start = max(drawer.content.find(mention.name) - _LEAD_CHARS, 0)
    words = one_line(drawer.content[start : start + 2 * _QUOTE_CHARS], _QUOTE_CHARS)
    project = framing.other_project(drawer.project, castle.project)
    heading = framing.heading(write_position(castle, drawer.id, start), framing.byline(drawer), project)
    return framing.lines(heading, framing.quote(f"…{words}" if start else words))


def _problem(listed: EntityList) -> str | None:
    """Return why a name did not do, with the entities that it may mean."""
    if listed.problem is None:
        return None
    _, *candidates = listed.problem.help.splitlines()
    lead = "No entity has that name."
    if has_code(listed.problem, "input::ambiguous"):
        lead = "Several entities have that name. Give the id of one:"
    elif candidates:
        lead += " These are like it:"
    return framing.lines(lead, *(framing.quote(one_line(candidate, _NAME_CHARS)) for candidate in candidates))


def _way_on(cursor: str | None) -> str:
    return f'More: call again with cursor="{cursor}".' if cursor else "End."
