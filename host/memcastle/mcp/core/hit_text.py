"""The answer of a core search."""

from collections.abc import Callable

from memcastle.mcp.core import framing
from memcastle.mcp.reading import write_position
from memcastle.model.drawers import title_of
from memcastle.model.queries import Hit, Hits
from memcastle.model.text import shorten
from memcastle.services.castle import Castle

_WHOLE_CHARS = 400  # A written text or a file's lines are shown as they are up to this length, and else by a snippet.
_NEAR_START_CHARS = 1_500  # A match up to here is on the first page of its drawer.
_LEAD_CHARS = 600  # Reading a later one starts up to so much before it.


def hits_text(
    castle: Castle, hits: Hits, project: str | None, cursor_after: Callable[[int], str], max_chars: int
) -> str:
    """Return as many hits as fit. `cursor_after(n)` is the cursor of the page that follows the first `n` of them."""
    notes = framing.notes(hits.notices)
    if not hits:
        return framing.lines("Nothing matches. Try other words, or fewer filters.", notes)
    entries = [_entry(castle, hit, project) for hit in hits]

    def write(count: int) -> str:
        has_more = count < len(hits) or hits.next_cursor
        more = f'More hits: search again with cursor="{cursor_after(count)}".' if has_more else None
        head = framing.lines(f"Best first. {framing.HOW_TO_OPEN} {framing.CAUTION}", notes)
        return "\n\n".join(filter(None, [head, *entries[:count], more]))

    return framing.fullest(write, len(entries), max_chars)


def _entry(castle: Castle, hit: Hit, project: str | None) -> str:
    drawer = hit.drawer
    position = write_position(castle, drawer.id, _reading_start(hit))
    heading = framing.heading(
        position,
        framing.byline(drawer),
        framing.other_project(drawer.project, project),
        _place(hit),
        framing.marks(drawer),
    )
    return framing.lines(heading, framing.quote(_shown_text(hit)))


def _place(hit: Hit) -> str | None:
    """Return the file, the conversation or the issue that a hit is part of, if it was mined."""
    drawer = hit.drawer
    if drawer.source.origin is None:
        return None
    if drawer.source.kind == "file" and hit.location:
        return framing.address(hit.location)
    return framing.title(hit.subject or title_of(drawer) or drawer.source.origin.source)


def _shown_text(hit: Hit) -> str:
    if hit.drawer.source.origin is None and _is_short(hit.drawer.content):
        return hit.drawer.content
    if hit.excerpt and _is_short(hit.excerpt.text):
        return hit.excerpt.text
    return shorten(hit.snippet, _WHOLE_CHARS)


def _is_short(text: str) -> bool:
    return len(text) <= _WHOLE_CHARS and len(framing.quote(text)) <= _WHOLE_CHARS


def _reading_start(hit: Hit) -> int:
    """Return the offset from which a page shows a hit's match with some of what leads up to it."""
    if hit.offset <= _NEAR_START_CHARS:
        return 0
    earliest = hit.offset - _LEAD_CHARS
    return hit.drawer.content.find("\n", earliest, hit.offset) + 1 or earliest
