"""One search: read the question, gather candidates, rank them, and make hits of the best."""

from collections.abc import Iterator
from typing import NamedTuple

from memcastle.embedding.queries import QueryVector
from memcastle.model import limits, times
from memcastle.model.drawers import happened_at
from memcastle.model.errors import invalid
from memcastle.model.frozen import replace
from memcastle.model.paging import SearchPosition, write_cursor
from memcastle.model.preferences import Preferences
from memcastle.model.queries import Filter, Hits, unique_by
from memcastle.model.text import storable
from memcastle.palace.backend import Backend
from memcastle.palace.optional import in_one_read
from memcastle.search import fusion
from memcastle.search.authority import Authority
from memcastle.search.candidates import Gatherer
from memcastle.search.doubts import doubts
from memcastle.search.fusion import Candidate
from memcastle.search.hints import focused, read_hints
from memcastle.search.hits import make_hit
from memcastle.search.lookup import look_up
from memcastle.search.query import parse_query, unquoted_error
from memcastle.search.snippets import Snippets
from memcastle.search.spread import spread

RANKINGS = ("auto", "lexical", "static", "semantic", "hybrid")
SORTS = ("relevance", "time")
_ORDERS = {
    "lexical": fusion.by_words,
    "static": fusion.by_words,
    "semantic": fusion.by_meaning,
    "hybrid": fusion.by_both,
}
_MIN_SHARE_OF_BEST_SCORE = 0.4  # In the order of time a weak hit could come first, so it is left out.
_TIME_NARROWING = 10  # Each step keeps about a tenth of the matches.


class Asked(NamedTuple):
    """A search, after its request has been checked."""

    text: str
    where: Filter
    limit: int
    ranking: str
    """Any but `auto`."""
    meaning: QueryVector | None
    """The query's vector, if the ranking goes by stored vectors."""
    sort: str
    position: SearchPosition
    preferred_project: str | None = None
    preferences: Preferences = Preferences()


class _Ranked(NamedTuple):
    """The candidates in their final order, as far as a page needs."""

    candidates: list[Candidate]
    may_go_on: bool
    """Whether a deeper search may rank more."""
    notices: list[str]


def read_choice(text: str, what: str, choices: tuple[str, ...]) -> str:
    """Return the ranking or the sort that a user typed, or raise `InvalidInput`."""
    choice = text.strip().lower()
    if choice not in choices:
        raise invalid(f"{text[:80]!r} is not a {what}", f"The {what}s are: {', '.join(choices)}.")
    return choice


def search(palace: Backend, asked: Asked) -> Hits:
    """Return a page of hits. A pasted error that finds nothing is searched for again without its double quotes."""
    hits = _search(palace, asked)
    unquoted = None if hits else unquoted_error(asked.text)
    if unquoted is None:
        return hits
    if asked.position.offset and _search(palace, _first_hit_of(asked)):  # Only this page is empty.
        return hits
    hits = _search(palace, asked._replace(text=unquoted))
    hits.notices.insert(0, "nothing has the quoted parts of this error, so they were searched for as plain words.")
    return hits


def _first_hit_of(asked: Asked) -> Asked:
    return asked._replace(limit=1, position=SearchPosition(1, 0))


def _search(palace: Backend, asked: Asked) -> Hits:
    query = parse_query(asked.text)
    hints = read_hints(storable(asked.text), query, times.now())
    ranking = asked.ranking
    looked_up = look_up(palace, focused(query, hints), asked.where, may_guess=ranking != "semantic")
    # In the order of time there are no near ties to decide.
    has_authority = asked.preferences.is_set and asked.sort != "time"
    authority = Authority(asked.preferences, asked.where) if has_authority else None
    gatherer = Gatherer(palace, looked_up, hints, asked.where, asked.meaning, asked.preferred_project, authority)

    start = max(asked.position.offset, 0)
    end = start + asked.limit
    if asked.sort == "time":
        ranked = _by_time(gatherer, ranking)
    else:
        ranked = _by_relevance(gatherer, ranking, asked.position.first_page, end)

    notices = [*looked_up.notices, *ranked.notices]
    if gatherer.gave_up_on_exact_form:
        notices.append(f"the exact form was looked for in {limits.SEARCH_DEPTH:,} matches only. Narrow the search.")
    if asked.sort != "time" and ranking != "semantic":
        notices += doubts(ranked.candidates, gatherer.scorer, looked_up.counts, hints)
    has_next_page = len(ranked.candidates) > end or ranked.may_go_on
    next_cursor = write_cursor(asked.position._replace(offset=end)) if has_next_page else None
    snippets = Snippets(gatherer.scorer)
    page = ranked.candidates[start:end]
    hits = in_one_read(palace, lambda: [make_hit(palace, found, snippets, asked.where, ranking) for found in page])
    if authority:
        hits = [replace(hit, preference=authority.of(hit.drawer)) for hit in hits]
    return Hits(hits, ranking, notices, next_cursor)


def _by_relevance(gatherer: Gatherer, ranking: str, first_page: int, wanted: int) -> _Ranked:
    """Rank at least `wanted` candidates, if there are so many.

    A deeper search has more candidates, and may order the first ones differently. So it deepens in fixed steps, and
    each step only appends to the one before: no page then repeats or skips a hit of another.
    """
    ranked: list[Candidate] = []
    for depth in _depths(first_page):
        best = spread(_best_first(gatherer, ranking, depth))
        ranked = unique_by([*ranked, *best[:depth]], _text_of)
        if len(best) < depth:
            return _Ranked(ranked, False, [])
        if len(ranked) >= wanted and depth < limits.SEARCH_DEPTH:
            return _Ranked(ranked, True, [])
    limit_notice = f"a search gives at most {limits.SEARCH_DEPTH:,} hits. Narrow it to reach the others."
    return _Ranked(ranked, False, [limit_notice] if len(ranked) <= wanted else [])


def _by_time(gatherer: Gatherer, ranking: str) -> _Ranked:
    """Put the good matches in order of time, newest first. While there are too many, leave out the older ones."""
    notices: list[str] = []
    while True:
        best = _best_first(gatherer, ranking, limits.SORTED_HITS)[: limits.SORTED_HITS]
        least_score = _MIN_SHARE_OF_BEST_SCORE * max(best[0].score, 0) if best else 0
        good = [candidate for candidate in best if candidate.score >= least_score]
        good.sort(key=lambda candidate: happened_at(candidate.drawer), reverse=True)
        if len(good) < limits.SORTED_HITS:
            return _Ranked(good, False, notices)
        oldest_kept = good[len(good) // _TIME_NARROWING]
        if not gatherer.leave_out_before(times.to_micros(happened_at(oldest_kept.drawer))):
            return _Ranked(
                good, False, [f"only the best {len(good):,} matches were sorted by time. Narrow the search."]
            )
        notices = ["there are many matches, and only the newest were sorted by time. Reach the others with --before."]


def _best_first(gatherer: Gatherer, ranking: str, depth: int) -> list[Candidate]:
    ranked = _ORDERS[ranking](gatherer.candidates(depth, ranking))
    if gatherer.preferred_project:
        ranked = fusion.preferring(gatherer.preferred_project, ranked)
    if gatherer.authority:
        ranked = gatherer.authority.reorder(ranked, by_cosine=ranking == "semantic")
    return unique_by(ranked, _text_of)


def _depths(first_page: int) -> Iterator[int]:
    """Yield how many hits each step of a search ranks: its first page, and then twice as many each time."""
    depth = min(max(first_page, 1), limits.RESULTS)
    while depth < limits.SEARCH_DEPTH:
        yield depth
        depth = max(2 * depth, limits.RESULTS)
    yield limits.SEARCH_DEPTH


def _text_of(candidate: Candidate) -> str:
    return candidate.drawer.content_hash
