"""Find the drawers that mention the same entities as a search's hits, or entities that are one fact away."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from memcastle.model.claims import Claim
from memcastle.model.drawers import Drawer, happened_at, thread_of
from memcastle.model.entities import Entity
from memcastle.model.queries import Filter, Hit, unique_by
from memcastle.model.resolution import name_key
from memcastle.palace.backend import Backend
from memcastle.palace.graph_part import Entities
from memcastle.palace.optional import GRAPH
from memcastle.search.spread import HITS_PER_THREAD

_LEADING_HITS = 20
_MAX_LEADS = 16  # Of the hits' own entities, and as many again that are one fact away. Each costs a query.
_MAX_SUBJECTS = 32  # The entities whose facts are read.
_MENTIONS_PER_LEAD = 40
_NAMES_SHOWN = 5

_FACT_FACTOR = 0.4
"""What is left of an entity's weight beyond one of its facts."""
_MIN_HIT_SCORE = 0.01

# A hub is mentioned by more drawers than a share of the palace, within these bounds.
_HUB_SHARE = 0.1
_MIN_HUB_MENTIONS = 10
_MAX_HUB_MENTIONS = 200

CurrentFacts = Callable[[Sequence[str]], list[Claim]]
"""Gives the facts that hold now, and have an entity of these ids at either end."""


class _Lead(NamedTuple):
    """An entity whose mentions are worth looking at."""

    entity: Entity
    weight: float
    hit: Hit
    """The best hit that it comes from."""
    names: tuple[str, ...]
    """The names on the way from that hit, which end with its own."""


@dataclass(slots=True)
class Related:
    """A drawer that was reached through entities."""

    drawer: Drawer
    hit: Hit
    """The hit from which the weightiest of them comes."""
    weight: float = 0
    names: list[str] = field(default_factory=list)


def related_drawers(palace: Backend, hits: Sequence[Hit], where: Filter, current_facts: CurrentFacts) -> list[Related]:
    """Return the drawers that the hits' entities lead to, best first. A backend without a graph gives none.

    An entity weighs its hit's score divided by its number of mentions, and a drawer the sum of its entities.
    """
    graph = GRAPH.find(palace)
    if graph is None or not hits:
        return []
    leading = hits[:_LEADING_HITS]
    is_hub = _hub_test(palace, leading)
    own = _weightiest(_leads_of_hits(graph.entities, leading), is_hub)
    if not own:
        return []
    subjects = own[:_MAX_SUBJECTS]
    facts = current_facts([lead.entity.id for lead in subjects])
    own_ids = {lead.entity.id for lead in own}
    beyond = [lead for lead in _leads_of_facts(graph.entities, subjects, facts) if lead.entity.id not in own_ids]
    # A name that one current drawer has leads only back to its hit, unless closed drawers are searched too.
    reaches_closed = where.historical or where.valid is not None
    shared = [lead for lead in own if lead.entity.mentions > 1 or reaches_closed]
    leads = [*shared[:_MAX_LEADS], *_weightiest(beyond, is_hub)[:_MAX_LEADS]]

    hit_texts = {hit.drawer.content_hash for hit in hits}
    related = [found for found in _follow(graph.entities, leads, where) if found.drawer.content_hash not in hit_texts]
    related.sort(key=lambda found: (found.weight, happened_at(found.drawer), found.drawer.content_hash), reverse=True)
    return list(_few_of_each_thread(related))


def _hub_test(palace: Backend, hits: Sequence[Hit]) -> Callable[[Entity], bool]:
    """Return a test for the entities that connect everything: the commonest, and the hits' own projects."""
    _, drawers = palace.words.count([])
    most_mentions = min(max(_HUB_SHARE * drawers, _MIN_HUB_MENTIONS), _MAX_HUB_MENTIONS)
    projects = {name_key(hit.drawer.project) for hit in hits if hit.drawer.project}

    def is_hub(entity: Entity) -> bool:
        without_owner = entity.name.rpartition("/")[2]
        return entity.mentions > most_mentions or name_key(without_owner) in projects

    return is_hub


def _leads_of_hits(entities: Entities, hits: Sequence[Hit]) -> list[_Lead]:
    mentioned = entities.mentioned_in([hit.drawer.id for hit in hits])
    return [
        _Lead(entity, _weight(entity, hit), hit, (entity.name,))
        for hit in hits
        for entity in mentioned.get(hit.drawer.id, ())
    ]


def _leads_of_facts(entities: Entities, subjects: Sequence[_Lead], facts: Sequence[Claim]) -> Iterator[_Lead]:
    """Yield the other ends of some leads' facts. The commoner end of a fact decides its weight."""
    by_id = {lead.entity.id: lead for lead in subjects}
    ends = [(fact.subject.id, fact.object.id) for fact in facts]
    steps = [(by_id[near], far) for pair in ends for near, far in (pair, pair[::-1]) if near in by_id]
    others = {entity.id: entity for entity in entities.many(sorted({far for _, far in steps}))}
    for lead, far in steps:
        entity = others.get(far)
        if entity:
            weight = _FACT_FACTOR * min(lead.weight, _weight(entity, lead.hit))
            yield _Lead(entity, weight, lead.hit, (*lead.names, entity.name))


def _weight(entity: Entity, hit: Hit) -> float:
    """Return a hit's score divided by an entity's mentions. These count as at least two, the fewest that connect."""
    return max(hit.score, _MIN_HIT_SCORE) / max(entity.mentions, 2)


def _weightiest(leads: Sequence[_Lead], is_hub: Callable[[Entity], bool]) -> list[_Lead]:
    """Return the best lead to each entity that is no hub, best first."""
    best_first = sorted(leads, key=lambda lead: (-lead.weight, lead.names))
    return unique_by((lead for lead in best_first if not is_hub(lead.entity)), lambda lead: lead.entity.id)


def _follow(entities: Entities, leads: Sequence[_Lead], where: Filter) -> list[Related]:
    """Return the drawers that mention the leads, each with the sum of their weights."""
    related: dict[str, Related] = {}
    for lead in sorted(leads, key=lambda lead: -lead.weight):
        for mention in entities.mentions(lead.entity.id, where, 0, _MENTIONS_PER_LEAD):
            found = related.setdefault(mention.drawer.id, Related(mention.drawer, lead.hit))
            found.weight += lead.weight
            found.names = list(dict.fromkeys([*found.names, *lead.names]))[:_NAMES_SHOWN]
    return list(related.values())


def _few_of_each_thread(best_first: Sequence[Related]) -> Iterator[Related]:
    taken: Counter[tuple[str, ...]] = Counter()
    for found in best_first:
        thread = thread_of(found.drawer)
        taken[thread] += 1
        if taken[thread] <= HITS_PER_THREAD:
            yield found
