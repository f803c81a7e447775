"""Hold the part of a thread that is being read. However long the thread is, only a few stretches are in memory."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from rich.text import Text

from memcastle.model.reading import Thread, ThreadView, Turn
from memcastle.model.text import count
from memcastle.services.reading.threads import Threads
from memcastle.tui.reading.layout import Layout, Line, Look, Marks
from memcastle.tui.text import plain, wrap
from memcastle.wording.threads import unit_of

# These count exchanges or posts or, in a thread of one document, drawers.
_PARTS_AROUND_HIT = 3
_PARTS_PER_STRETCH = 12

_LINES_KEPT = 1_000  # Of those that were there before a stretch was added.

_WORD = re.compile(r"\w+")


@dataclass(frozen=True)
class _Stretch:
    """Some adjoining parts of a thread, as they were read and as they are shown."""

    start: int
    end: int
    turns: list[Turn]
    lines: list[Line]


@dataclass(frozen=True)
class Window:
    """A window onto a thread. Each method that returns another one blocks, and leaves this one as it is."""

    threads: Threads
    reference: str
    marks: Marks
    look: Look
    view: ThreadView
    """The latest answer of the palace, for what it says of the whole thread."""
    stretches: tuple[_Stretch, ...] = ()

    @classmethod
    def open(cls, threads: Threads, reference: str, marks: Marks, look: Look) -> Self:
        """Read what lies around the part that a reference names."""
        view = threads.read(reference, around=_PARTS_AROUND_HIT)
        window = cls(threads, reference, marks, look, view)
        return replace(window, stretches=(window._stretch_of(view),))

    @property
    def thread(self) -> Thread:
        return self.view.thread

    @property
    def parts(self) -> int:
        """How many parts the whole thread has."""
        return _parts_of(self.thread)

    @property
    def earlier(self) -> int:
        """How many parts lie before the window."""
        return self.stretches[0].start

    @property
    def later(self) -> int:
        """How many parts lie after the window."""
        return max(self.parts - self.stretches[-1].end, 0)

    @cached_property
    def lines(self) -> list[Line]:
        """All that the window shows, between lines that say what lies beyond it."""
        unit = unit_of(self.thread)
        lines = [line for stretch in self.stretches for line in stretch.lines]
        if self.earlier:
            lines.insert(0, Line(Text(f"  ⋮ {count(self.earlier, f'earlier {unit}')}", "dim")))
        if self.later:
            lines.append(Line(Text(f"  ⋮ {count(self.later, f'later {unit}')}", "dim")))
        elif self.view.resume:
            resume = Text.assemble(("To resume it: ", "dim"), plain(self.view.resume))
            lines += [Line(Text.assemble("  ", row)) for row in wrap(resume, self.look.width - 2)]
        return lines

    def hit_row(self) -> int:
        """Return the row of the hit that has the most of its snippet's words, or 0 if there is no hit."""
        wanted = set(_WORD.findall(self.marks.snippet.lower()))

        def likeness(row: int) -> tuple[bool, int]:
            line = self.lines[row]
            return line.has_match, len(wanted.intersection(_WORD.findall(line.text.plain.lower())))

        return max((row for row, line in enumerate(self.lines) if line.is_hit), key=likeness, default=0)

    def with_earlier(self) -> Self:
        """Return the window with one more stretch at its start."""
        window, stretch = self._read(max(self.earlier - _PARTS_PER_STRETCH, 0), self.earlier)
        return replace(window, stretches=(stretch, *_nearest(self.stretches)))

    def with_later(self) -> Self:
        """Return the window with one more stretch at its end."""
        end = self.stretches[-1].end
        window, stretch = self._read(end, end + _PARTS_PER_STRETCH)
        kept = _nearest(self.stretches[::-1])[::-1]
        return replace(window, stretches=(*kept, stretch))

    def at_start(self) -> Self:
        """Return a window that has the start of the thread."""
        return self._moved_to(0) if self.earlier else self

    def at_end(self) -> Self:
        """Return a window that has the end of the thread."""
        return self._moved_to(max(self.parts - _PARTS_PER_STRETCH, 0)) if self.later else self

    def with_look(self, look: Look) -> Self:
        """Return the same turns, laid out anew."""
        layout = Layout(self.thread, self.marks, look)
        stretches = [replace(old, lines=list(layout.lines(old.turns, old.start))) for old in self.stretches]
        return replace(self, look=look, stretches=tuple(stretches))

    def read_again(self) -> Self:
        """Return the same stretches as the palace has them now."""
        window = self
        stretches = []
        for old in self.stretches:
            window, stretch = window._read(old.start, old.end, old)
            stretches.append(stretch)
        if not all(stretch.turns for stretch in stretches):  # The thread has become shorter.
            return window._moved_to(max(window.parts - _PARTS_PER_STRETCH, 0))
        return replace(window, stretches=tuple(stretches))

    def _moved_to(self, start: int) -> Self:
        window, stretch = self._read(start, start + _PARTS_PER_STRETCH)
        return replace(window, stretches=(stretch,))

    def _read(self, start: int, end: int, known: _Stretch | None = None) -> tuple[Self, _Stretch]:
        """Return this window with what the palace now says of the thread, and a stretch of that."""
        view = self.threads.read(self.reference, start=start, count=max(end - start, 1))
        window = replace(self, view=view)
        return window, window._stretch_of(view, known)

    def _stretch_of(self, view: ThreadView, known: _Stretch | None = None) -> _Stretch:
        turns = list(view.turns)
        if known and known.turns == turns:
            return known
        lines = Layout(view.thread, self.marks, self.look).lines(turns, view.earlier)
        return _Stretch(view.earlier, _parts_of(view.thread) - view.later, turns, list(lines))


def _nearest(stretches: Sequence[_Stretch]) -> list[_Stretch]:
    """Return as many of the first stretches as it takes to have `_LINES_KEPT` lines."""
    kept = []
    lines = 0
    for stretch in stretches:
        if lines < _LINES_KEPT:
            kept.append(stretch)
        lines += len(stretch.lines)
    return kept


def _parts_of(thread: Thread) -> int:
    return thread.documents if thread.documents > 1 else thread.drawers
