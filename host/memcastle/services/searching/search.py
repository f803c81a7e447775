"""Run a search with this castle's palace, mode and embeddings."""

from collections.abc import Sequence
from typing import NamedTuple

from memcastle.config.profiles import choose_profile
from memcastle.embedding.queries import QueryVector
from memcastle.model.drawers import thread_of
from memcastle.model.errors import MemcastleError
from memcastle.model.frozen import replace
from memcastle.model.paging import SearchPosition, read_cursor
from memcastle.model.queries import Filter, Hits
from memcastle.model.text import count, storable
from memcastle.palace.backend import Backend
from memcastle.palace.optional import READING, check_filter, in_one_read
from memcastle.search import filters, retrieval
from memcastle.search.query import check_query
from memcastle.search.request import SearchRequest
from memcastle.services.context import Context, read_limit
from memcastle.services.thread_overview import overview_of


class _Choice(NamedTuple):
    """The ranking to use, the query's vector if that needs one, and notices of what limits it."""

    ranking: str
    meaning: QueryVector | None = None
    notices: Sequence[str] = ()


def search(context: Context, request: SearchRequest) -> Hits:
    """Check a request, and return its page of hits."""
    where = request.to_filter(context.working_folder, context.config.folders.home)
    limit = read_limit(request.limit, SearchRequest.limit)
    ranking = retrieval.read_choice(request.ranking, "ranking", retrieval.RANKINGS)
    sort = retrieval.read_choice(request.sort, "sort", retrieval.SORTS)
    position = read_cursor(request.cursor, SearchPosition) if request.cursor else SearchPosition(limit, 0)
    palace = context.readable_palace()
    where = filters.checked(where)
    check_query(request.query)
    check_filter(palace, where)
    preferences = context.config.preferences

    choice = _choose_ranking(context, request, ranking, where)
    preferred = filters.checked(Filter(project=request.prefer_project)).project
    asked = retrieval.Asked(
        request.query, where, limit, choice.ranking, choice.meaning, sort, position, preferred, preferences
    )
    hits = retrieval.search(palace, asked)
    hits.notices = [*choice.notices, *hits.notices]
    if not hits and where != Filter():
        from memcastle.search.empty_filters import explain_empty_filters  # Only an empty answer needs it.

        hits.notices = list(explain_empty_filters(palace, where)) or hits.notices
    if request.expand:
        from memcastle.services.searching.expansion import expand  # Other searches start sooner without the graph.

        hits = expand(palace, hits, where, limit)
    in_one_read(palace, lambda: _add_subjects(palace, hits))
    return hits


def _add_subjects(palace: Backend, hits: Hits) -> None:
    """Give each hit in a conversation, an issue or a PDF the subject of its thread, if the backend can read threads."""
    if READING.find(palace) is None:
        return
    subjects: dict[tuple[str, ...], str | None] = {}
    for place, hit in enumerate(hits):
        if hit.drawer.source.origin is None or (hit.drawer.source.kind == "file" and not hit.page):
            continue
        thread = thread_of(hit.drawer)
        if thread not in subjects:
            overview = overview_of(palace, hit.drawer)
            subjects[thread] = overview.thread.subject if overview else None
        hits[place] = replace(hit, subject=subjects[thread])


def _choose_ranking(context: Context, request: SearchRequest, ranking: str, where: Filter) -> _Choice:
    """Embed the query if the ranking needs that. `auto` is `hybrid` if it can be, and otherwise never fails."""
    profile = choose_profile(context.config.settings.embeddings, request.profile)
    if ranking in ("lexical", "static"):
        return _Choice(ranking)
    vectors = context.palace.vectors
    without_vectors = "static" if profile.is_on else "lexical"
    # Nobody has to embed. But whoever names a profile is told why it cannot be used.
    if ranking == "auto" and not request.profile and not (profile.is_on and vectors.spaces()):
        return _Choice(without_vectors)
    try:
        meaning = context.queries.embed(context.config, profile, vectors, storable(request.query))
    except MemcastleError as error:
        if ranking != "auto":
            raise
        return _Choice(without_vectors, notices=[f"ranked without embeddings: {error.message}. {error.help}"])

    notices = []
    _, unembedded = vectors.missing(meaning.space, where, 1)
    if unembedded:
        outcome = "left out" if ranking == "semantic" else "ranked by words"
        notices.append(f"{count(unembedded, 'drawer')} without vectors {outcome}. Run `memcastle embed{profile.flag}`.")
    return _Choice("hybrid" if ranking == "auto" else ranking, meaning, notices)
