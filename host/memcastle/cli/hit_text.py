"""Show the hits of a search in a terminal, grouped by thread."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

from memcastle.cli.text import (
    Line,
    Part,
    abbreviate_home,
    accent,
    bold,
    dim,
    highlight,
    line_width,
    local_time,
    width_of,
)
from memcastle.cli.wrapping import TAB_COLUMNS, clip, split_to_fit
from memcastle.model.drawers import happened_at, thread_of, title_of
from memcastle.model.ids import SHORT_ID_DIGITS
from memcastle.model.queries import Excerpt, Hit

_INDENT = " " * (SHORT_ID_DIGITS + 4)  # Under the text that follows a short id.
_MIN_TITLE_WIDTH = 30

Span = tuple[int, int]
ShownId = Callable[[str], str]
"""Gives an id in the form that the palace accepts back."""


def hit_lines(hits: Sequence[Hit], shown_id: ShownId, *, keep_order: bool = False) -> Iterator[Line]:
    """Yield each thread's heading with its hits. It stands where its best hit does, unless `keep_order` is set."""
    first_places = {thread_of(hit.drawer): place for place, hit in reversed(list(enumerate(hits)))}
    ordered = hits if keep_order else sorted(hits, key=lambda hit: first_places[thread_of(hit.drawer)])
    for number, (_, of_thread) in enumerate(groupby(ordered, lambda hit: thread_of(hit.drawer))):
        first, *others = of_thread
        if number:
            yield ""
        yield from _heading(first)
        for hit in (first, *others):
            yield from _one_hit(hit, shown_id)


def _heading(hit: Hit) -> Iterator[Line]:
    """Yield a thread's title, project, source and time, and its address unless each hit has its own."""
    drawer = hit.drawer
    origin = drawer.source.origin
    title = " ".join((hit.subject or title_of(drawer) or drawer.name or drawer.source.kind.capitalize()).split())
    labels = [drawer.project, origin.source] if origin else [f"{drawer.wing_name}/{drawer.room_name}"]
    about = "  " + " · ".join(filter(None, [*labels, local_time(happened_at(drawer))]))
    yield [bold(clip(title, max(_MIN_TITLE_WIDTH, line_width() - width_of(about)))), dim(about)]
    if origin and drawer.source.uri and drawer.source.kind != "file":
        yield dim(abbreviate_home(drawer.source.uri))


def _one_hit(hit: Hit, shown_id: ShownId) -> Iterator[Line]:
    """Yield a hit's lines, with its short id before the first. A whole id has a line of its own."""
    width = line_width() - len(_INDENT)
    lines: list[list[Part]] = []
    if hit.drawer.source.kind == "file" and hit.location:
        lines.append([dim(abbreviate_home(hit.location))])
    lines += _excerpt_lines(hit.excerpt, width) if hit.excerpt else _snippet_lines(hit, width)
    lines += ([dim(clip(remark, width))] for remark in _remarks(hit, shown_id))
    id = shown_id(hit.drawer.id)
    if lines and len(id) == SHORT_ID_DIGITS:
        yield ["  ", accent(id), "  ", *lines.pop(0)]
    else:
        yield ["  ", accent(id)]
    for line in lines:
        yield [_INDENT, *line]


def _remarks(hit: Hit, shown_id: ShownId) -> Iterator[str]:
    """Yield what else there is to know of a hit: that it has ended, has copies, is preferred, or how it was reached."""
    if hit.drawer.valid_to:
        yield f"current until {local_time(hit.drawer.valid_to)}"
    if hit.copies:
        names = dict.fromkeys(abbreviate_home(copy.uri or shown_id(copy.id)) for copy in hit.copies)
        yield f"{hit.copy_count:,} more with this text: {', '.join(names)}"
    if hit.link:
        start, end = ("this" if id == hit.drawer.id else shown_id(id or "") for id in (hit.link.start, hit.link.end))
        yield f"linked: {start} {hit.link.kind} {end}"
    if hit.entities:
        yield f"via: {', '.join(hit.entities)}"
    preference = hit.preference
    if preference and preference.source and preference.rank:
        setting = " ".join(filter(None, [preference.source, preference.criterion]))
        yield f"{preference.level} preference: {setting}"


def _snippet_lines(hit: Hit, width: int) -> Iterator[list[Part]]:
    """Yield a hit's snippet, wrapped, with the words that matched highlighted."""
    start = 0
    for piece in split_to_fit(hit.snippet, width):
        if piece.strip():
            yield _highlighted(hit.snippet, (start, start + len(piece.rstrip())), hit.highlights)
        start += len(piece)


def _excerpt_lines(excerpt: Excerpt, width: int) -> Iterator[list[Part]]:
    """Yield a file's lines as they stand, after their numbers. One that is too long is wrapped."""
    labels = [str(number or "") for number in excerpt.line_numbers]
    digits = max(map(len, labels))
    start = 0
    for label, line in zip(labels, excerpt.text.split("\n"), strict=True):
        for row, piece in enumerate(split_to_fit(line, width - digits - len(" │ "))):
            margin = "" if row else label
            parts = _highlighted(excerpt.text, (start, start + len(piece.rstrip())), excerpt.highlights)
            yield [dim(f"{margin:>{digits}} │ "), *parts]
            start += len(piece)
        start += len("\n")


def _highlighted(text: str, shown: Span, highlights: Sequence[Span]) -> list[Part]:
    """Return the span `shown` of a text, with those of the highlights that lie in it."""
    position, line_end = shown
    parts: list[Part] = []
    for match_start, match_end in highlights:
        start = max(match_start, position)
        end = min(match_end, line_end)
        if start < end:
            parts += [_without_tabs(text[position:start]), highlight(text[start:end])]
            position = end
    return [*parts, _without_tabs(text[position:line_end])]


def _without_tabs(text: str) -> str:
    return text.replace("\t", " " * TAB_COLUMNS)
