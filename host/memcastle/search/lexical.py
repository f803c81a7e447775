"""Rank by words: BM25 over stems, with exact identifiers first."""

from memcastle.model.drawers import Drawer
from memcastle.model.queries import Filter, Hit
from memcastle.palace.backend import Drawers
from memcastle.search.query import parse_query
from memcastle.search.snippets import Snippets

_EXACT_POOL = 200


def search(drawers: Drawers, text: str, where: Filter, limit: int) -> list[Hit]:
    if (query := parse_query(text)) is None:
        return []
    match = query.strict
    found = drawers.search(match, where, max(limit, _EXACT_POOL) if query.exact else limit)
    if not found and query.loose != match:
        found = drawers.search(match := query.loose, where, limit)
    elif found and query.exact:
        best = found[0][1]
        found = [(drawer, score + best * _share(drawer, query.exact)) for drawer, score in found]
        found.sort(key=lambda pair: -pair[1])
    snippets = Snippets(match)
    return [Hit(drawer, score, *snippets.of(drawer.content)) for drawer, score in found[:limit]]


def _share(drawer: Drawer, identifiers: tuple[str, ...]) -> float:
    title = drawer.source.origin and drawer.source.origin.title
    text = f"{title or ''}\n{drawer.content}".lower()
    return sum(identifier in text for identifier in identifiers) / len(identifiers)
