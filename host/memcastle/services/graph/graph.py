"""`castle.graph`: entities, the facts about them, and the neighbourhood of one."""

from memcastle.model import limits
from memcastle.model.claims import Claim, ClaimQuery
from memcastle.model.errors import invalid
from memcastle.model.extraction import BUILT_IN, Unread
from memcastle.model.facts import Neighbourhood
from memcastle.model.queries import Filter
from memcastle.services.context import Context, read_limit
from memcastle.services.graph.asserting import When
from memcastle.services.graph.entities import Entities
from memcastle.services.graph.facts import Facts, in_order_of_interest
from memcastle.services.graph.references import find_entity, graph_of
from memcastle.services.graph.weighing import as_facts, load_ledger, one_for_each_statement, read_time

_DEFAULT_NODES = 50


class EntityGraph:
    """Who and what the palace knows of. `Castle.extract` fills it from the drawers."""

    def __init__(self, context: Context) -> None:
        self._context = context

    @property
    def entities(self) -> Entities:
        """List and look up entities, give them aliases, and hide false ones."""
        return Entities(self._context)

    @property
    def facts(self) -> Facts:
        """List facts at any time, assert them, and correct them."""
        return Facts(self._context)

    def unread(self) -> Unread | None:
        """Return what `Castle.extract` has yet to read, or `None` if extraction is turned off. This changes nothing."""
        from memcastle.graph.providers.provider import extractor_names, where_text_is_sent

        graph = graph_of(self._context.readable_palace())
        settings = self._context.config.settings.extraction
        extractors = extractor_names(settings)
        if not extractors:
            return None
        drawers = max(graph.extractions.backlog(extractor, Filter()).unread for extractor in extractors)
        return Unread(drawers, None if extractors == [BUILT_IN] else where_text_is_sent(settings))

    def neighbourhood(
        self, entity: str | None = None, *, depth: int = 1, limit: int = _DEFAULT_NODES, as_of: When = None
    ) -> Neighbourhood:
        """Return up to `limit` entities within `depth` facts of one, either way, and the facts between them.

        Without `entity`, return those of the newest facts. Only facts that hold now, or `as_of` a time, count.
        """
        graph = graph_of(self._context.readable_palace())
        if not 1 <= depth <= limits.ENTITY_DEPTH:
            raise invalid(f"the depth {depth} is out of range", f"Give one from 1 to {limits.ENTITY_DEPTH}.")
        limit = read_limit(limit, _DEFAULT_NODES)
        at = read_time(as_of, "as-of")
        nodes = [] if entity is None else [find_entity(graph, entity).id]
        edges: dict[str, Claim] = {}
        truncated = False
        frontier = tuple(nodes)
        for _ in range(depth if nodes else 1):
            claims = graph.claims.matching(ClaimQuery(entities=frontier, is_open=as_of is None), limits.FACTS_WEIGHED)
            ledger = load_ledger(graph, claims, at)
            holding = one_for_each_statement(ledger, [claim for claim in claims if ledger.holds(claim)])
            known = len(nodes)
            for claim in in_order_of_interest(ledger, holding):
                new_ends = [id for id in dict.fromkeys((claim.subject.id, claim.object.id)) if id not in nodes]
                if len(nodes) + len(new_ends) > limit or len(edges) >= limits.LINKED_DRAWERS:
                    truncated = True
                else:
                    nodes += new_ends
                    edges[claim.id] = claim
            frontier = tuple(nodes[known:])
            if not frontier:
                break
        claims = list(edges.values())
        facts = as_facts(self._context, load_ledger(graph, claims, at), claims)
        return Neighbourhood(graph.entities.many(nodes), facts, truncated)
