"""`memcastle search`."""

import textwrap
from collections.abc import Iterator
from typing import Annotated

import typer

from memcastle.cli.options import TAKES_ANY_TEXT, free_text
from memcastle.cli.terminal import terminal
from memcastle.cli.text import Line, Part, Styled, abbreviate_home, bold, dim, line_width, local_time
from memcastle.model.errors import NotFound
from memcastle.model.queries import Hit
from memcastle.model.text import shorten
from memcastle.search.filters import read_where

SETTINGS = TAKES_ANY_TEXT
_INDENT = "    "


def _only(help: str, metavar: str = "NAME") -> typer.models.OptionInfo:
    return typer.Option(metavar=metavar, help=help)  # type: ignore[no-any-return]


def search(
    words: Annotated[list[str], typer.Argument(metavar="QUERY...")],
    limit: Annotated[int, _only("How many hits, up to 200.", "N")] = 10,
    wing: Annotated[str | None, _only("Only this wing.")] = None,
    room: Annotated[str | None, _only("Only this room.")] = None,
    project: Annotated[str | None, _only("Only this project, whichever source it came from.")] = None,
    source: Annotated[str | None, _only("Only what this source mined.")] = None,
    source_kind: Annotated[str | None, _only("file, note, manual, transcript or other.", "KIND")] = None,
    tag: Annotated[list[str] | None, _only("Only drawers with this tag; may be repeated.", "TAG")] = None,
    as_of: Annotated[str | None, _only("Search what was current at this time.", "TIME")] = None,
    since: Annotated[
        str | None, typer.Option("--from", metavar="TIME", help="Search what was current at or after this time.")
    ] = None,
    until: Annotated[str | None, _only("Search what was current before this time.", "TIME")] = None,
    include_historical: Annotated[bool, typer.Option("--include-historical", help="Search replaced text too.")] = False,
    where: Annotated[
        list[str] | None, _only("Only with this metadata, such as state=open; may be repeated.", "KEY=VALUE")
    ] = None,
    ranking: Annotated[str, _only("auto, lexical, semantic or hybrid.", "HOW")] = "auto",
    expand: Annotated[bool, typer.Option("--expand", help="Add what the hits are linked to.")] = False,
) -> None:
    """Find drawers by their words and, once they are embedded, their meaning.

    Any text is a query. A phrase in double quotes must be there as it stands.
    """
    hits = terminal.castle.search(
        free_text(words, "search"),
        limit=limit,
        wing=wing,
        room=room,
        project=project,
        source=source,
        source_kind=source_kind,
        tags=tag or (),
        as_of=as_of,
        since=since,
        until=until,
        include_historical=include_historical,
        where=read_where(where or []),
        ranking=ranking,
        expand=expand,
    )
    terminal.answer(hits, lambda: _lines(hits) if hits else ["Nothing matches."])
    if hits or not _explain_nothing(wing, room):
        for notice in hits.notices:
            terminal.note(notice)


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
