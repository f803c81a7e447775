"""Run a search with this castle's palace, mode and embeddings."""

from functools import partial

from memcastle.config.profiles import choose_profile
from memcastle.model.paging import SearchPosition, read_cursor
from memcastle.model.queries import Filter, Hits
from memcastle.palace.optional import check_filter
from memcastle.search import filters, retrieval
from memcastle.search.request import SearchRequest
from memcastle.services.context import Context, read_limit


def search(context: Context, request: SearchRequest) -> Hits:
    """Check a request, and return its page of hits."""
    where = request.to_filter(context.working_folder, context.config.folders.home)
    limit = read_limit(request.limit, SearchRequest.limit)
    ranking = retrieval.read_ranking(request.ranking)
    position = read_cursor(request.cursor, SearchPosition) if request.cursor else SearchPosition(limit, 0)
    palace = context.readable_palace()
    where = filters.checked(where)
    check_filter(palace, where)

    profile = choose_profile(context.config.settings.embeddings, request.profile)
    if ranking == "auto" and not profile.is_on and not request.profile:  # Whoever names one is told that it is off.
        ranking = "lexical"
    embed = partial(context.queries.embed, context.config, profile, palace.vectors)
    hits = retrieval.search(palace, embed, request.query, where, limit, ranking, position)
    if not hits and where != Filter():
        from memcastle.search.empty_filters import explain_empty_filters  # Only an empty answer needs it.

        hits.notices = list(explain_empty_filters(palace, where)) or hits.notices
    if request.expand:
        return retrieval.with_linked_drawers(palace, hits, where, limit)
    return hits
