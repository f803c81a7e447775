"""One search: gather candidates, rank them, and make hits of the best."""

from collections.abc import Callable, Iterator

from memcastle.embedding.queries import QueryVector
from memcastle.model import limits
from memcastle.model.drawers import Drawer
from memcastle.model.errors import MemcastleError, invalid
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
_POOL, _MEANING_POOL = 40, 20
_EXACT_POOL, _WIDEST_POOL = 200, 5_000
_COPIES_SHOWN = 5
_EXPANDED, _TELLING = 0.5, 0.5
_NOTHING = Query(Match((), ()), Match((), ()), (), frozenset())


def read_ranking(text: str) -> str:
    if (ranking := text.strip().lower()) not in RANKINGS:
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
    query = parse_query(text) or _NOTHING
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


def expanded(palace: Backend, hits: Hits, where: Filter, limit: int) -> Hits:
    """The hits, then up to `limit` drawers one link away, taken from each hit in turn."""
    seen, snippets = {hit.drawer.content_hash for hit in hits}, Snippets(_NOTHING.strict)
    around = [
        (turn, hit, edge, drawer)
        for hit in hits
        for id in (hit.drawer.id, *(each.id for each in hit.copies))
        for turn, (edge, drawer) in enumerate(palace.drawers.neighbours(id, where, _POOL + limit))
        if drawer
    ]
    more: list[Hit] = []
    for _, hit, edge, drawer in sorted(around, key=lambda each: each[0]):
        if len(more) < limit and drawer.content_hash not in seen:
            seen.add(drawer.content_hash)
            score = min(hits[-1].score, hit.score) * _EXPANDED
            more.append(Hit(drawer, score, *snippets.of(drawer.content), {"graph": hit.score}, link=edge))
    return Hits([*hits, *more], hits.ranking, hits.notices, hits.next_cursor)


def _candidates(
    palace: Backend, query: Query, meaning: QueryVector | None, where: Filter, limit: int, ranking: str
) -> tuple[Match, list[Candidate]]:
    pool = max(2 * limit, _EXACT_POOL if query.exact or query.strict.required else _POOL)
    drawers: list[Drawer] = []
    for match in dict.fromkeys((query.strict, query.loose)):
        counts, total = palace.words.count([*match.required, *match.optional])
        scorer = Scorer(query, match, counts, total)
        is_needed = any(counts) and (ranking != "semantic" or match.required)
        if is_needed and (drawers := palace.words.search(match, scorer.weights, where, pool)):
            break
    while len(drawers) == pool < _WIDEST_POOL and scorer.wants_more(drawers, limit):
        drawers = palace.words.search(match, scorer.weights, where, pool := min(5 * pool, _WIDEST_POOL))
    closeness = {}
    if meaning:
        near = palace.vectors.nearest(*meaning, where, max(limit, _MEANING_POOL))
        found = {each.id for each in drawers}
        drawers += palace.drawers.many([id for id in near if id not in found])
        closeness = palace.vectors.closeness(*meaning, [each.id for each in drawers])
    scores = scorer.scores(drawers)
    return match, [
        Candidate(each, scores[each.id], closeness.get(each.id, ())) for each in drawers if each.id in scores
    ]


def _hit(palace: Backend, found: Candidate, snippets: Snippets, where: Filter, ranking: str) -> Hit:
    drawer, signals = found.drawer, {}
    if found.lexical and ranking != "semantic":
        signals["lexical"] = round(found.lexical, 4)
    if found.passages:
        signals["semantic"] = round(found.cosine, 4)
    # The snippet shows whichever had more to do with it: its words, or its nearest passage.
    is_by_words = not found.passages or signals.get("lexical", -1) >= min(found.cosine, _TELLING)
    passage = None if is_by_words else found.passages[0].start
    copies, total = palace.drawers.copies(drawer.content_hash, where, _COPIES_SHOWN + 1)
    others = [each for each in copies if each.id != drawer.id][:_COPIES_SHOWN]
    return Hit(drawer, found.score, *snippets.of(drawer.content, passage), signals, others, max(total - 1, 0))
