"""`memcastle search`."""

import textwrap
from collections.abc import Iterator
from typing import Annotated, Any

import typer

from memcastle.cli.options import TAKES_ANY_TEXT, free_text
from memcastle.cli.search_flags import search_keywords, with_search_flags
from memcastle.cli.terminal import terminal
from memcastle.cli.text import Line, Part, Styled, abbreviate_home, bold, dim, line_width, local_time
from memcastle.model.errors import NotFound
from memcastle.model.queries import Hit
from memcastle.model.text import shorten

SETTINGS = TAKES_ANY_TEXT
_INDENT = "    "


@with_search_flags
def search(words: Annotated[list[str], typer.Argument(metavar="QUERY...")], **flags: Any) -> None:
    """Find drawers by their words and, once they are embedded, their meaning.

    Any text is a query. A phrase in double quotes must be there as it stands.
    """
    hits = terminal.castle.search(free_text(words, "search"), **search_keywords(flags))
    terminal.answer(hits, lambda: _lines(hits) if hits else ["Nothing matches."])
    if hits or not _explain_nothing(flags["wing"], flags["room"]):
        for notice in hits.notices:
            terminal.note(notice)
    terminal.mention_next_page(hits, flags["limit"], flags["cursor"])


def _explain_nothing(wing: str | None, room: str | None) -> bool:
    castle = terminal.castle
    if not castle.wings.list():
        terminal.tell("The palace is empty. Fill it with `memcastle mine PATH` or `memcastle note TEXT`.")
        return True
    try:
        if wing:
            castle.wings.get(wing)
        if room and not any(
            room in (each.id, each.name, f"{each.wing_name}/{each.name}") for each in castle.rooms.list()
        ):
            raise NotFound("palace::room_not_found", f"there is no room {room!r}", "See `memcastle room list`.")
    except NotFound as error:
        terminal.note(f"{error.message}. {error.help}")
        return True
    return False


def _lines(hits: list[Hit]) -> Iterator[Line]:
    width = line_width() - len(_INDENT)
    for number, hit in enumerate(hits, 1):
        drawer, origin = hit.drawer, hit.drawer.source.origin
        title = (origin and origin.title) or drawer.name or drawer.source.kind.capitalize()
        when = local_time(drawer.valid_from) + (f" until {local_time(drawer.valid_to)}" if drawer.valid_to else "")
        place = f"  {drawer.wing_name}/{drawer.room_name} · {when}"
        if number > 1:
            yield ""
        yield [f"{number:>2}. ", bold(shorten(" ".join(title.split()), max(30, width - len(place)))), dim(place)]
        if origin and drawer.source.uri:
            yield [_INDENT, Styled(abbreviate_home(drawer.source.uri), "36")]
        yield from _wrapped(hit, width)
        if hit.copies:
            names = ", ".join(abbreviate_home(each.uri or each.id) for each in hit.copies)
            yield [_INDENT, dim(shorten(f"{hit.copy_count:,} more with this text: {names}", width))]
        yield [_INDENT, dim(f"{drawer.id} · {_why(hit, hits)}")]


def _why(hit: Hit, hits: list[Hit]) -> str:
    if not (link := hit.link):
        return " ".join(f"{name} {value:.2f}" for name, value in hit.signals.items())
    names = {
        id: f"hit {number}"
        for number, each in enumerate(hits, 1)
        for id in (each.drawer.id, *(copy.id for copy in each.copies))
    } | {hit.drawer.id: "this"}
    return f"linked: {names[link.start]} {link.kind} {names[link.end or '']}"


def _wrapped(hit: Hit, width: int) -> Iterator[Line]:
    end = 0
    for text in textwrap.wrap(hit.snippet, width):
        at = hit.snippet.index(text, end)
        end = at + len(text)
        line: list[Part] = [_INDENT]
        for left, right in hit.highlights:
            if (left := max(left, at)) < (right := min(right, end)):
                line += (hit.snippet[at:left], Styled(hit.snippet[left:right], "1;33"))
                at = right
        yield [*line, hit.snippet[at:end]]
