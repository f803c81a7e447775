"""Make hits of ranked candidates, and of the drawers that they link to."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from memcastle.model.drawers import Drawer
from memcastle.model.links import Edge
from memcastle.model.queries import Filter, Hit, Hits
from memcastle.palace.backend import Backend
from memcastle.search.file_lines import excerpt_at, line_number
from memcastle.search.fusion import Candidate
from memcastle.search.lexical import Scorer
from memcastle.search.query import Query
from memcastle.search.snippets import Snippets

_SPARE_NEIGHBOURS = 40  # Fetched beyond the limit, since some links dangle or lead to text that is shown already.
_LINKED_SCORE_FACTOR = 0.5  # A linked drawer scores so much of the lowest hit's score, at most.
_STRONG_LEXICAL_SCORE = 0.5  # From this score on, a snippet shows the words, however near a passage is.
_COPIES_SHOWN = 5


def make_hit(palace: Backend, candidate: Candidate, snippets: Snippets, where: Filter, ranking: str) -> Hit:
    """Return a ranked candidate as a hit, with its signals, its snippet and its copies."""
    drawer = candidate.drawer
    evidence = {"lexical": candidate.lexical, "static": candidate.static, "hints": candidate.lift}
    signals = {name: round(value, 4) for name, value in evidence.items() if value and ranking != "semantic"}
    if candidate.passages:
        signals["semantic"] = round(candidate.cosine, 4)

    # The snippet shows whichever had more to do with it: its words, or its nearest passage.
    is_by_words = not candidate.passages or signals.get("lexical", -1) >= min(candidate.cosine, _STRONG_LEXICAL_SCORE)
    start = None if is_by_words else candidate.passages[0].start
    offset, snippet, highlights = snippets.of(drawer, start, candidate.nearest_words)

    # The drawer counts among its own copies.
    copies, total = palace.drawers.copies(drawer.content_hash, where, _COPIES_SHOWN + 1)
    others = [copy for copy in copies if copy.id != drawer.id][:_COPIES_SHOWN]
    hit = Hit(drawer, candidate.score, snippet, highlights, signals, others, max(total - 1, 0), offset=offset)
    if drawer.source.kind != "file":
        return hit
    excerpt = excerpt_at(drawer, offset, snippets)
    line = excerpt.line_numbers[excerpt.lines_before] if excerpt else line_number(drawer, offset)
    return replace(hit, line=line, excerpt=excerpt)


def with_linked_drawers(palace: Backend, hits: Hits, where: Filter, limit: int) -> Hits:
    """Return the hits, and then up to `limit` drawers one link away, taken from each hit in turn."""
    links = [link for hit in hits for link in _links_of(palace, hit, where, _SPARE_NEIGHBOURS + limit)]
    links.sort(key=lambda link: link.turn)

    seen = {hit.drawer.content_hash for hit in hits}
    snippets = Snippets(Scorer(Query(), [], 0))
    linked: list[Hit] = []
    for _, hit, edge, drawer in links:
        if len(linked) < limit and drawer.content_hash not in seen:
            seen.add(drawer.content_hash)
            score = min(other.score for other in hits) * _LINKED_SCORE_FACTOR
            _, snippet, highlights = snippets.of(drawer)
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
