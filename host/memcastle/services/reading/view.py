"""Read a thread, or the part of it that lies around a hit, without holding its text in memory."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby, islice

from memcastle.model.drawers import Drawer, document_of
from memcastle.model.errors import NotFound, invalid
from memcastle.model.reading import ThreadView, Turn
from memcastle.model.text import count
from memcastle.model.turns import turns_of
from memcastle.palace.backend import Backend
from memcastle.palace.optional import READING
from memcastle.search.file_lines import read_file_of
from memcastle.services.context import Context
from memcastle.services.reading.references import Spot, find_spot
from memcastle.services.reading.resume import resume_command
from memcastle.services.thread_overview import Overview, overview_of

_DRAWERS_PER_READ = 100


@dataclass(frozen=True)
class _Turns:
    """The turns of a run of a thread's documents, which are read anew each time that they are iterated."""

    palace: Backend
    spot: Spot
    skip: int = 0
    documents: int | None = None
    drawers: slice | None = None
    """Which of their drawers to keep. The others are still read, since they say who speaks and on which line."""

    def __iter__(self) -> Iterator[Turn]:
        turns = turns_of(self._read_drawers(), self._is_hit)
        turns = self._numbered_by_file(turns)
        if self.drawers is None:
            yield from turns
            return
        by_drawer = groupby(turns, lambda turn: turn.drawer)
        for _, of_one_drawer in islice(by_drawer, self.drawers.start, self.drawers.stop):
            yield from of_one_drawer

    def drawer_ids(self) -> Iterator[str]:
        """Yield the ids of the documents' drawers, in order."""
        drawer = self.spot.drawer
        if drawer.source.origin is None:
            return iter([drawer.id])
        return READING.require(self.palace, "read a thread").drawer_ids(drawer.id, self.skip, self.documents)

    def _numbered_by_file(self, turns: Iterator[Turn]) -> Iterator[Turn]:
        """Give a file's turns the numbers that their lines have in it now, which are those that a search gives."""
        file = read_file_of(self.spot.drawer)
        for turn in turns:
            is_numbered = turn.line is not None or self.spot.line is not None
            if file and is_numbered and turn.valid_to is None and turn.uri == self.spot.drawer.source.uri:
                numbers = file.numbers(turn.text)
                yield turn if numbers == turn.numbers() else replace(turn, line_numbers=numbers)
            else:
                yield turn

    def _read_drawers(self) -> Iterator[Drawer]:
        ids = self.drawer_ids()
        while batch := list(islice(ids, _DRAWERS_PER_READ)):
            yield from self.palace.drawers.many(batch)

    def _is_hit(self, drawer: Drawer) -> bool:
        if self.spot.names == "document":
            return document_of(drawer) == document_of(self.spot.drawer)
        return self.spot.names == "drawer" and drawer.id == self.spot.drawer.id


def read_thread(context: Context, reference: str, around: int | None, to_end: bool = False) -> ThreadView:
    """Find the thread that a reference names, and return it whole, or `around` documents to either side of the hit."""
    context.readable_palace()
    if around is not None and around < 0:
        raise invalid("`around` is negative", "Give 0 for the hit alone, or how many to add on either side.")
    view, turns, overview = _whole_thread(context, reference)
    if around is None:
        return view
    spot = turns.spot
    if view.thread.documents > 1:
        centre = 0 if spot.names == "thread" else overview.documents_before
    else:
        centre = _place_among(turns.drawer_ids(), spot.drawer.id) if spot.names == "drawer" else 0
    return _cut(view, turns, max(centre - around, 0), None if to_end else centre + around + 1)


def read_stretch(context: Context, reference: str, start: int, number: int) -> ThreadView:
    """Find the thread that a reference names, and return a `number` of its documents from `start` on."""
    if start < 0 or number < 1:
        raise invalid("the stretch is out of range", "Start from 0 or more, and ask for at least 1.")
    view, turns, _ = _whole_thread(context, reference)
    return _cut(view, turns, start, start + number)


def _whole_thread(context: Context, reference: str) -> tuple[ThreadView, _Turns, Overview]:
    palace = context.readable_palace()
    spot = find_spot(context, reference)
    if spot.line is not None:
        spot = _at_line(palace, spot, spot.line)
    overview = overview_of(palace, spot.drawer)
    if overview is None:
        raise _just_forgotten()
    thread = overview.thread
    if spot.names == "thread":
        thread = replace(thread, drawer=overview.first.id, short_id=overview.first.short_id)
    turns = _Turns(palace, spot)
    view = ThreadView(
        thread,
        resume_command(overview.first),
        has_hit=spot.names != "thread",
        earlier=0,
        later=0,
        turns=turns,
        hit_line=spot.line,
    )
    return view, turns, overview


def _cut(view: ThreadView, turns: _Turns, start: int, end: int | None) -> ThreadView:
    """Keep the documents of a whole thread from `start` until `end`. In a thread of one, those count drawers."""
    thread = view.thread
    total = thread.documents if thread.documents > 1 else thread.drawers
    start = min(start, total)
    end = total if end is None else min(end, total)
    if thread.documents > 1:
        turns = replace(turns, skip=start, documents=end - start)
    else:
        turns = replace(turns, drawers=slice(start, end))
    return replace(view, earlier=start, later=total - end, turns=turns)


def _place_among(ids: Iterator[str], wanted: str) -> int:
    return next((place for place, id in enumerate(ids) if id == wanted), 0)


def _at_line(palace: Backend, spot: Spot, line: int) -> Spot:
    """Return the drawer of a file that has a line or, if that was left out, the nearest line before it.

    A thread without numbered lines is taken whole.
    """
    nearest = 0
    drawer_id = None
    for turn in _Turns(palace, spot):
        reached = max((number for number in turn.numbers() if number and number <= line), default=0)
        if reached > nearest:
            nearest = reached
            drawer_id = turn.drawer
        if nearest == line:
            break
    if nearest < line:
        file = read_file_of(spot.drawer)
        last_line = file.line_count() if file else nearest
        if 0 < last_line < line:
            raise invalid(f"there is no line {line}: that file has {count(last_line, 'line')}", "Leave the line out.")
    if drawer_id is None:
        return spot._replace(line=None)
    drawer = palace.drawers.get(drawer_id)
    if drawer is None:
        raise _just_forgotten()
    return Spot(drawer, "drawer", nearest)


def _just_forgotten() -> NotFound:
    return NotFound("palace::thread_not_found", "that thread has just been forgotten", "See `memcastle timeline`.")
