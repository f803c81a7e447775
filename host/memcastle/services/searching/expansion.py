"""Expand a search's hits, with the graph's rules for which facts hold."""

from collections.abc import Sequence

from memcastle.model import times
from memcastle.model.claims import Claim, ClaimQuery
from memcastle.model.queries import Filter, Hits
from memcastle.palace.backend import Backend
from memcastle.search.expansion import expanded
from memcastle.services.graph.references import graph_of
from memcastle.services.graph.weighing import load_ledger

_MAX_FACTS = 200


def expand(palace: Backend, hits: Hits, where: Filter, limit: int) -> Hits:
    """Return the hits, and then up to `limit` drawers that links, shared entities and current facts lead to."""

    def current_facts(entity_ids: Sequence[str]) -> list[Claim]:
        graph = graph_of(palace)
        query = ClaimQuery(entities=tuple(entity_ids), project=where.project, is_open=True)
        claims = graph.claims.matching(query, _MAX_FACTS)
        ledger = load_ledger(graph, claims, times.now())
        return [claim for claim in claims if ledger.holds(claim)]

    return expanded(palace, hits, where, limit, current_facts)
