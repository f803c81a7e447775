"""Run a search with this castle's palace, mode and embeddings."""

from functools import partial

from memcastle.model.queries import Filter, Hits
from memcastle.search import filters, retrieval
from memcastle.services.context import Context, read_limit


def search(context: Context, query: str, scope: Filter, limit: int, ranking: str, expand: bool) -> Hits:
    limit, ranking = read_limit(limit, 10), retrieval.read_ranking(ranking)
    palace, scope = context.readable_palace(), filters.checked(scope)
    if ranking == "auto" and not context.config.settings.embeddings.is_on:
        ranking = "lexical"
    embed = partial(context.queries.embed, context.config, palace.vectors)
    hits = retrieval.search(palace, embed, query, scope, limit, ranking)
    return retrieval.expanded(palace, hits, scope, limit) if expand else hits
