"""The search page."""

from collections.abc import Sequence
from dataclasses import dataclass

from markupsafe import Markup
from starlette.responses import Response

from memcastle.api.common import status_of
from memcastle.model.drawers import happened_at, thread_of, title_of
from memcastle.model.errors import InvalidInput, MemcastleError, NotFound
from memcastle.model.queries import Hit, Hits
from memcastle.web.blocks import MARKDOWN_ENDINGS
from memcastle.web.highlighting import language_of_file
from memcastle.web.markup import with_highlights
from memcastle.web.narrowing import choices_in, read_filters
from memcastle.web.routing import Pages
from memcastle.web.visit import Visit

_MOST_MARKED_WORDS = 12
_PROSE_ENDINGS = (*MARKDOWN_ENDINGS, "rst", "txt")

pages = Pages()


@dataclass(frozen=True)
class Found:
    """The hits of one thread, best first."""

    title: str
    hits: list[Hit]


@pages.get("search")
def search(visit: Visit) -> Response:
    """Show a page of hits. A field that is wrong is explained beside the form, so that nothing typed is lost."""
    hits = None
    error: MemcastleError | None = None
    try:
        hits = _search(visit)
    except (InvalidInput, NotFound) as refusal:
        error = refusal
    return visit.render(
        "search.html",
        status_of(error) if error else 200,
        hits=hits,
        threads=_by_thread(hits or []),
        error=error,
        choices=choices_in(visit.castle),
        is_narrowed=bool(read_filters(visit.query)),
        happened_at=happened_at,
        matched_words=_matched_words,
        code_lines=_code_lines,
    )


def _search(visit: Visit) -> Hits | None:
    query = visit.query
    words = query.optional("q")
    if words is None:
        return None
    return visit.castle.search(
        words,
        ranking=query.optional("ranking") or "auto",
        sort=query.optional("sort") or "relevance",
        include_historical=query.flag("history"),
        expand=query.flag("expand"),
        cursor=query.optional("cursor"),
        **read_filters(query),
    )


def _by_thread(hits: Sequence[Hit]) -> list[Found]:
    """Group hits by thread. Each thread stands where its best hit does."""
    threads: dict[tuple[str, ...], Found] = {}
    for hit in hits:
        drawer = hit.drawer
        title = hit.subject or title_of(drawer) or drawer.label
        threads.setdefault(thread_of(drawer), Found(title, [])).hits.append(hit)
    return list(threads.values())


def _code_lines(hit: Hit) -> list[tuple[int | None, Markup]]:
    """Return the numbered lines around a hit in code. Prose has none, since it reads better as a snippet."""
    excerpt = hit.excerpt
    if excerpt is None or language_of_file(hit.drawer.source.uri or "") in _PROSE_ENDINGS:
        return []
    lines = []
    start = 0
    for number, text in zip(excerpt.line_numbers, excerpt.text.split("\n"), strict=True):
        end = start + len(text)
        spans = [(first - start, last - start) for first, last in excerpt.highlights if start <= first < end]
        lines.append((number, with_highlights(text, spans)))
        start = end + len("\n")
    return lines


def _matched_words(hit: Hit) -> str:
    """Return the words that a hit has highlighted, so that its thread can show them too."""
    words = dict.fromkeys(hit.snippet[start:end].lower() for start, end in hit.highlights)
    return " ".join(list(words)[:_MOST_MARKED_WORDS])
