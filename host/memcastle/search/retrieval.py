"""One search: gather candidates, rank them, and make hits of the best."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from memcastle.embedding.queries import QueryVector
from memcastle.model import limits
from memcastle.model.drawers import Drawer
from memcastle.model.errors import MemcastleError, invalid
from memcastle.model.links import Edge
from memcastle.model.paging import SearchPosition, write_cursor
from memcastle.model.queries import Filter, Hit, Hits, Match, unique_by
from memcastle.model.text import count, storable
from memcastle.palace.backend import Backend
from memcastle.search import fusion
from memcastle.search.fusion import Candidate
from memcastle.search.lexical import Scorer
from memcastle.search.query import Query, parse_query
from memcastle.search.snippets import Snippets

RANKINGS = ("auto", "lexical", "semantic", "hybrid")
_ORDERS = {"lexical": fusion.by_words, "semantic": fusion.by_meaning, "hybrid": fusion.by_both}

# A pool is how many candidates a backend is asked for.
_MIN_LEXICAL_POOL = 40
_MIN_EXACT_POOL = 200  # For a query with identifiers or quotes, which the index cannot match exactly.
_MAX_LEXICAL_POOL = 5_000
_POOL_GROWTH = 5
_MIN_SEMANTIC_POOL = 20

_SPARE_NEIGHBOURS = 40  # Fetched beyond the limit, since some links dangle or lead to text that is shown already.
_LINKED_SCORE_FACTOR = 0.5  # A linked drawer scores so much of the lowest hit's score, at most.
_STRONG_LEXICAL_SCORE = 0.5  # From this score on, a snippet shows the words, however near a passage is.
_COPIES_SHOWN = 5

_EMPTY_QUERY = Query(strict=Match((), ()), loose=Match((), ()), exact=(), names=frozenset())


def read_ranking(text: str) -> str:
    """Return the ranking that a user typed, or raise `InvalidInput`."""
    ranking = text.strip().lower()
    if ranking not in RANKINGS:
        raise invalid(f"{text[:80]!r} is not a ranking", f"The rankings are: {', '.join(RANKINGS)}.")
    return ranking


def search(
    palace: Backend,
    embed: Callable[[str], QueryVector],
    text: str,
    where: Filter,
    limit: int,
    ranking: str,
    position: SearchPosition,
) -> Hits:
    """Return `limit` hits from `position` on. The ranking `auto` goes by words alone if the query has no vector."""
    query = parse_query(text) or _EMPTY_QUERY
    meaning = None
    notices = []
    if ranking != "lexical":
        try:
            meaning = embed(storable(text))
        except MemcastleError as error:
            if ranking != "auto":
                raise
            notices.append(f"ranked by words alone: {error.message}. {error.help}")
    if ranking == "auto":
        ranking = "hybrid" if meaning else "lexical"
    if meaning and ranking == "semantic":
        _, unembedded = palace.vectors.missing(meaning.space, where, 1)
        if unembedded:
            notices.append(f"{count(unembedded, 'drawer')} without vectors left out. Run `memcastle embed`.")

    # A deeper search has more candidates, and may order the first ones differently. So it deepens in fixed steps,
    # and each step only appends to the one before: no page then repeats or skips a hit of another.
    start = max(position.offset, 0)
    end = start + limit
    ranked: list[Candidate] = []
    for depth in _depths(position.first_page):
        match, candidates = _candidates(palace, query, meaning, where, depth, ranking)
        best = unique_by(_ORDERS[ranking](candidates), _text_of)
        ranked = unique_by([*ranked, *best[:depth]], _text_of)
        is_exhausted = len(best) < depth
        if is_exhausted or len(ranked) >= end:
            break

    next_cursor = None
    if len(ranked) > end or (not is_exhausted and depth < limits.SEARCH_DEPTH):
        next_cursor = write_cursor(position._replace(offset=end))
    elif not is_exhausted:
        notices.append(f"a search gives at most {limits.SEARCH_DEPTH:,} hits. Narrow it to reach the others.")
    snippets = Snippets(match)
    hits = [_hit(palace, candidate, snippets, where, ranking) for candidate in ranked[start:end]]
    return Hits(hits, ranking, notices, next_cursor)


def _depths(first_page: int) -> Iterator[int]:
    """Yield how many hits each step of a search ranks: its first page, and then twice as many each time."""
    depth = min(max(first_page, 1), limits.RESULTS)
    while depth < limits.SEARCH_DEPTH:
        yield depth
        depth = max(2 * depth, limits.RESULTS)
    yield limits.SEARCH_DEPTH


def _text_of(candidate: Candidate) -> str:
    return candidate.drawer.content_hash


def with_linked_drawers(palace: Backend, hits: Hits, where: Filter, limit: int) -> Hits:
    """Return the hits, and then up to `limit` drawers one link away, taken from each hit in turn."""
    links = [link for hit in hits for link in _links_of(palace, hit, where, _SPARE_NEIGHBOURS + limit)]
    links.sort(key=lambda link: link.turn)

    seen = {hit.drawer.content_hash for hit in hits}
    snippets = Snippets(_EMPTY_QUERY.strict)
    linked: list[Hit] = []
    for _, hit, edge, drawer in links:
        if len(linked) < limit and drawer.content_hash not in seen:
            seen.add(drawer.content_hash)
            score = min(hits[-1].score, hit.score) * _LINKED_SCORE_FACTOR
            snippet, highlights = snippets.of(drawer.content)
            linked.append(Hit(drawer, score, snippet, highlights, signals={"graph": hit.score}, link=edge))
    return Hits([*hits, *linked], hits.ranking, hits.notices, hits.next_cursor)


class _Link(NamedTuple):
    turn: int
    """Its place among the links of the drawer that it comes from."""
    hit: Hit
    edge: Edge
    drawer: Drawer


def _links_of(palace: Backend, hit: Hit, where: Filter, limit: int) -> Iterator[_Link]:
    """Yield the links from a hit, and from its copies, that lead to a drawer."""
    copy_ids = [copy.id for copy in hit.copies]
    for drawer_id in (hit.drawer.id, *copy_ids):
        for turn, (edge, drawer) in enumerate(palace.drawers.neighbours(drawer_id, where, limit)):
            if drawer:
                yield _Link(turn, hit, edge, drawer)


def _candidates(
    palace: Backend, query: Query, meaning: QueryVector | None, where: Filter, limit: int, ranking: str
) -> tuple[Match, list[Candidate]]:
    """Return the match that was used, and the candidates for `limit` hits, in no order."""
    match, scorer, drawers = _find_by_words(palace, query, where, limit, ranking)
    closeness = {}
    if meaning:
        nearest_ids = palace.vectors.nearest(*meaning, where, max(limit, _MIN_SEMANTIC_POOL))
        found_ids = {drawer.id for drawer in drawers}
        drawers += palace.drawers.many([drawer_id for drawer_id in nearest_ids if drawer_id not in found_ids])
        closeness = palace.vectors.closeness(*meaning, [drawer.id for drawer in drawers])
    scores = scorer.scores(drawers)
    candidates = [
        Candidate(drawer, lexical=scores[drawer.id], passages=closeness.get(drawer.id, ()))
        for drawer in drawers
        if drawer.id in scores
    ]
    return match, candidates


def _find_by_words(
    palace: Backend, query: Query, where: Filter, limit: int, ranking: str
) -> tuple[Match, Scorer, list[Drawer]]:
    """Search the word index strictly or, failing that, loosely. Return the match, its scorer and the drawers."""
    min_pool = _MIN_EXACT_POOL if query.exact or query.strict.required else _MIN_LEXICAL_POOL
    pool = max(2 * limit, min_pool)
    drawers: list[Drawer] = []
    for match in dict.fromkeys((query.strict, query.loose)):  # The two are often equal.
        counts, total = palace.words.count([*match.required, *match.optional])
        scorer = Scorer(query, match, counts, total)
        # Even a search by meaning alone must have the quoted phrases.
        if any(counts) and (ranking != "semantic" or match.required):
            drawers = palace.words.search(match, scorer.weights, where, pool)
        if drawers:
            break
    while len(drawers) == pool and pool < _MAX_LEXICAL_POOL and scorer.wants_more(drawers, limit):
        pool = min(_POOL_GROWTH * pool, _MAX_LEXICAL_POOL)
        drawers = palace.words.search(match, scorer.weights, where, pool)
    return match, scorer, drawers


def _hit(palace: Backend, candidate: Candidate, snippets: Snippets, where: Filter, ranking: str) -> Hit:
    """Return a ranked candidate as a hit, with its signals, its snippet and its copies."""
    drawer = candidate.drawer
    signals = {}
    if candidate.lexical and ranking != "semantic":
        signals["lexical"] = round(candidate.lexical, 4)
    if candidate.passages:
        signals["semantic"] = round(candidate.cosine, 4)

    # The snippet shows whichever had more to do with it: its words, or its nearest passage.
    is_by_words = not candidate.passages or signals.get("lexical", -1) >= min(candidate.cosine, _STRONG_LEXICAL_SCORE)
    passage = None if is_by_words else candidate.passages[0].start
    snippet, highlights = snippets.of(drawer.content, passage)

    # The drawer counts among its own copies.
    copies, total = palace.drawers.copies(drawer.content_hash, where, _COPIES_SHOWN + 1)
    others = [copy for copy in copies if copy.id != drawer.id][:_COPIES_SHOWN]
    return Hit(drawer, candidate.score, snippet, highlights, signals, copies=others, copy_count=max(total - 1, 0))
