"""`memcastle search`: find drawers, and show the hits."""

import textwrap
from collections.abc import Iterator
from typing import Annotated, Any

import typer

from memcastle.cli.free_text import TAKES_ANY_TEXT
from memcastle.cli.search_flags import search_keywords, with_search_flags
from memcastle.cli.terminal import terminal
from memcastle.cli.text import Line, Part, abbreviate_home, accent, bold, dim, highlight, line_width, local_time
from memcastle.model.drawers import Drawer
from memcastle.model.queries import Hit
from memcastle.model.text import shorten

CONTEXT_SETTINGS = TAKES_ANY_TEXT
_INDENT = "    "
_MIN_TITLE_WIDTH = 30


@with_search_flags
def search(words: Annotated[list[str], typer.Argument(metavar="QUERY...")], **flags: Any) -> None:
    """Find drawers by their words and, once they are embedded, their meaning.

    Any text is a query. A phrase in double quotes must be there as it stands.
    """
    hits = terminal.castle.search(" ".join(words), **search_keywords(flags))
    terminal.answer(hits, lambda: _hit_lines(hits) if hits else ["Nothing matches."])
    if not hits and not terminal.castle.wings.list():
        terminal.tell("The palace is empty. Fill it with `memcastle mine PATH` or `memcastle note TEXT`.")
    else:
        for notice in hits.notices:
            terminal.note(notice)
    terminal.mention_next_page(hits, flags["limit"], flags["cursor"])


def _hit_lines(hits: list[Hit]) -> Iterator[Line]:
    width = line_width() - len(_INDENT)
    for number, hit in enumerate(hits, 1):
        drawer = hit.drawer
        if number > 1:
            yield ""
        yield _heading(number, drawer, width)
        if drawer.source.origin and drawer.source.uri:
            yield [_INDENT, accent(abbreviate_home(drawer.source.uri))]
        yield from _snippet_lines(hit, width)
        if hit.copies:
            names = ", ".join(abbreviate_home(copy.uri or copy.id) for copy in hit.copies)
            yield [_INDENT, dim(shorten(f"{hit.copy_count:,} more with this text: {names}", width))]
        yield [_INDENT, dim(f"{drawer.id} · {_why_found(hit, hits)}")]


def _heading(number: int, drawer: Drawer, width: int) -> Line:
    """Return a hit's number, title, room and date. The title is cut to leave room for the rest."""
    origin = drawer.source.origin
    document_title = origin.title if origin else None
    title = document_title or drawer.name or drawer.source.kind.capitalize()
    one_line_title = " ".join(title.split())
    when = local_time(drawer.valid_from)
    if drawer.valid_to:
        when += f" until {local_time(drawer.valid_to)}"
    place = f"  {drawer.wing_name}/{drawer.room_name} · {when}"
    title_width = max(_MIN_TITLE_WIDTH, width - len(place))
    return [f"{number:>2}. ", bold(shorten(one_line_title, title_width)), dim(place)]


def _why_found(hit: Hit, hits: list[Hit]) -> str:
    """Return a hit's signals or, if it did not match itself, how it is linked to another of the hits."""
    link = hit.link
    if link is None:
        return " ".join(f"{name} {value:.2f}" for name, value in hit.signals.items())
    names = {}
    for number, other in enumerate(hits, 1):
        names[other.drawer.id] = f"hit {number}"
        for copy in other.copies:
            names[copy.id] = f"hit {number}"
    names[hit.drawer.id] = "this"
    return f"linked: {names[link.start]} {link.kind} {names[link.end or '']}"


def _snippet_lines(hit: Hit, width: int) -> Iterator[Line]:
    """Yield a hit's snippet, wrapped, with the words that matched highlighted."""
    snippet = hit.snippet
    line_end = 0
    for text in textwrap.wrap(snippet, width):
        # Highlights are offsets into the snippet, so find where this line lies in it.
        position = snippet.index(text, line_end)
        line_end = position + len(text)
        line: list[Part] = [_INDENT]
        for match_start, match_end in hit.highlights:
            start = max(match_start, position)
            end = min(match_end, line_end)
            if start < end:
                line += [snippet[position:start], highlight(snippet[start:end])]
                position = end
        line.append(snippet[position:line_end])
        yield line
