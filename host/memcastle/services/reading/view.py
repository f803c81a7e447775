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
from memcastle.services.context import Context
from memcastle.services.reading.references import Spot, find_spot
from memcastle.services.reading.resume import resume_command
from memcastle.services.thread_overview import overview_of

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

    def _read_drawers(self) -> Iterator[Drawer]:
        ids = self.drawer_ids()
        while batch := list(islice(ids, _DRAWERS_PER_READ)):
            yield from self.palace.drawers.many(batch)

    def _is_hit(self, drawer: Drawer) -> bool:
        if self.spot.names == "document":
            return document_of(drawer) == document_of(self.spot.drawer)
        return self.spot.names == "drawer" and drawer.id == self.spot.drawer.id


def read_thread(context: Context, reference: str, around: int | None) -> ThreadView:
    """Find the thread that a reference names, and return it whole, or `around` documents to either side of the hit."""
    palace = context.readable_palace()
    if around is not None and around < 0:
        raise invalid("`around` is negative", "Give 0 for the hit alone, or how many to add on either side.")
    spot = find_spot(context, reference)
    if spot.line is not None:
        spot = _at_line(palace, spot)
    overview = overview_of(palace, spot.drawer)
    if overview is None:
        raise _just_forgotten()
    thread = overview.thread
    if spot.names == "thread":
        thread = replace(thread, drawer=overview.first.id, short_id=overview.first.short_id)
    turns = _Turns(palace, spot)
    view = ThreadView(
        thread, resume_command(overview.first), has_hit=spot.names != "thread", earlier=0, later=0, turns=turns
    )
    if around is None:
        return view

    if thread.documents > 1:
        total = thread.documents
        centre = 0 if spot.names == "thread" else overview.documents_before
    else:
        total = thread.drawers
        centre = _place_among(turns.drawer_ids(), spot.drawer.id) if spot.names == "drawer" else 0
    start = max(centre - around, 0)
    end = min(centre + around + 1, total)
    if thread.documents > 1:
        turns = replace(turns, skip=start, documents=end - start)
    else:
        turns = replace(turns, drawers=slice(start, end))
    return replace(view, earlier=start, later=total - end, turns=turns)


def _place_among(ids: Iterator[str], wanted: str) -> int:
    return next((place for place, id in enumerate(ids) if id == wanted), 0)


def _at_line(palace: Backend, spot: Spot) -> Spot:
    """Return the drawer of a file in which a line starts. A thread without numbered lines is taken whole."""
    last_line = 0
    for turn in _Turns(palace, spot):
        if turn.line is None or spot.line is None:
            return spot
        last_line = turn.line + turn.text.removesuffix("\n").count("\n")
        if spot.line <= last_line:
            drawer = palace.drawers.get(turn.drawer)
            if drawer is None:
                raise _just_forgotten()
            return Spot(drawer, "drawer")
    help = "Leave the line out or, if the file has grown, mine it again."
    raise invalid(f"there is no line {spot.line}: the palace has {count(last_line, 'line')} of that file", help)


def _just_forgotten() -> NotFound:
    return NotFound("palace::thread_not_found", "that thread has just been forgotten", "See `memcastle timeline`.")
