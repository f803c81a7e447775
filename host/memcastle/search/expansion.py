"""Add to a page of hits the drawers that they link to, and those that share entities with them."""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from memcastle.model.drawers import Drawer
from memcastle.model.links import Edge
from memcastle.model.queries import Filter, Hit, Hits
from memcastle.palace.backend import Backend
from memcastle.search.lexical import Scorer
from memcastle.search.query import Query, parse_query
from memcastle.search.shared_entities import CurrentFacts, related_drawers
from memcastle.search.snippets import Snippets

_SPARE_NEIGHBOURS = 40  # Fetched beyond the limit, since some links dangle or lead to text that is shown already.
_ADDED_SCORE_FACTOR = 0.5  # An added drawer scores so much of the lowest hit's score.


class _Reached(NamedTuple):
    """A drawer, with the hit from which a link or some entities lead to it."""

    drawer: Drawer
    hit: Hit
    link: Edge | None = None
    entities: tuple[str, ...] = ()


def expanded(palace: Backend, hits: Hits, where: Filter, limit: int, current_facts: CurrentFacts) -> Hits:
    """Return the hits, and then up to `limit` more drawers: first by links, and then by entities."""
    seen = {hit.drawer.content_hash for hit in hits}
    score = min((hit.score for hit in hits), default=0) * _ADDED_SCORE_FACTOR
    added: list[Hit] = []
    for reached in chain(_by_links(palace, hits, where, limit), _by_entities(palace, hits, where, current_facts)):
        if reached.drawer.content_hash not in seen:
            seen.add(reached.drawer.content_hash)
            added.append(_as_hit(reached, score))
        if len(added) == limit:
            break
    return Hits([*hits, *added], hits.ranking, hits.notices, hits.next_cursor)


def _by_links(palace: Backend, hits: Hits, where: Filter, limit: int) -> list[_Reached]:
    """Return the drawers one link away from the hits and their copies, taken from each in turn."""
    turns = []
    for hit in hits:
        for drawer_id in (hit.drawer.id, *(copy.id for copy in hit.copies)):
            neighbours = palace.drawers.neighbours(drawer_id, where, _SPARE_NEIGHBOURS + limit)
            turns += [(turn, _Reached(drawer, hit, edge)) for turn, (edge, drawer) in enumerate(neighbours) if drawer]
    turns.sort(key=lambda pair: pair[0])
    return [reached for _, reached in turns]


def _by_entities(palace: Backend, hits: Hits, where: Filter, current_facts: CurrentFacts) -> Iterator[_Reached]:
    """Yield the drawers that entities lead to. As a generator, it costs nothing if links fill the page."""
    for found in related_drawers(palace, hits, where, current_facts):
        yield _Reached(found.drawer, found.hit, entities=tuple(found.names))


def _as_hit(reached: _Reached, score: float) -> Hit:
    """Return a drawer as a hit, whose snippet shows the names by which it was reached, if there are any."""
    names = " ".join(reached.entities).replace('"', " ")
    query = parse_query(names) if names.strip() else Query()
    offset, snippet, highlights = Snippets(Scorer(query, [0] * len(query.terms), 0)).of(reached.drawer)
    return Hit(
        reached.drawer,
        score,
        snippet,
        highlights,
        signals={"graph": reached.hit.score},
        link=reached.link,
        offset=offset if reached.entities else 0,
        entities=list(reached.entities),
    )
