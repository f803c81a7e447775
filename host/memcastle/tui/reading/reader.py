"""The widget in which a thread is read. It fetches more of the thread as the user nears either end of what it has."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial

from rich.text import Text
from textual import work
from textual.binding import Binding
from textual.geometry import Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from memcastle.model.errors import MemcastleError
from memcastle.services.reading.threads import Threads
from memcastle.tui.calls import in_thread
from memcastle.tui.reading.layout import Line, Look, Marks
from memcastle.tui.reading.window import Window
from memcastle.tui.text import error_text, wrap

_UNSEEN_WIDTH = 80  # While a narrow terminal hides the reader, it has no width of its own.
_SCREENS_READ_AHEAD = 2


class Reader(ScrollView, can_focus=True):
    """Shows a thread or, in its place, a remark."""

    BINDINGS = [
        Binding("j,down", "scroll_rows(1)", show=False),
        Binding("k,up", "scroll_rows(-1)", show=False),
        Binding("space,pagedown", "scroll_pages(1)", show=False),
        Binding("b,pageup", "scroll_pages(-1)", show=False),
        Binding("g,home", "start", show=False),
        Binding("G", "end", "Start, end", key_display="g G"),
        Binding("end", "end", show=False),
        Binding("n", "match(1)", "Match"),
        Binding("N", "match(-1)", show=False),
        Binding("z", "fold", "Tools"),
        Binding("v", "verbatim", show=False),
    ]

    class Moved(Message):
        """Another thread is shown, or another part of it."""

    def __init__(self, threads: Threads) -> None:
        super().__init__()
        self.window: Window | None = None
        self._threads = threads
        self._opened: tuple[str, Marks] | None = None
        self._remark = Text()
        self._lines: list[Line] = []
        self._look = Look(_UNSEEN_WIDTH)
        self._changing = asyncio.Lock()
        self._match_row: int | None = None

    @property
    def part(self) -> int:
        """The number of the exchange, post or part at the top of the screen."""
        below = self._lines[self._top :]
        return next((line.part for line in below if line.part), 1)

    def open(self, reference: str, marks: Marks) -> None:
        """Show a thread at its hit, unless it is open already."""
        if self._opened != (reference, marks):
            self._opened = reference, marks
            self.workers.cancel_node(self)
            self._queue(partial(self._open, reference, marks))

    def remark(self, text: Text) -> None:
        """Show a text in place of a thread."""
        self.workers.cancel_node(self)
        self._opened = None
        self._show_remark(text)

    def read_again(self) -> None:
        """Bring the open thread up to date, and stay in the same place."""
        if self.window:
            self._queue(partial(self._change, Window.read_again))
        elif self._opened:
            self._queue(partial(self._open, *self._opened))

    def action_scroll_rows(self, rows: int) -> None:
        self._scroll_to_row(self._top + rows)

    def action_scroll_pages(self, pages: int) -> None:
        self._scroll_to_row(self._top + pages * max(self.size.height - 1, 1))

    def action_start(self) -> None:
        self._queue(partial(self._change, Window.at_start, lambda window: 0))

    def action_end(self) -> None:
        self._queue(partial(self._change, Window.at_end, lambda window: len(window.lines)))

    def action_match(self, step: int) -> None:
        """Go to the next or the previous row that has a word of the query, among those that have been fetched."""
        here = self._match_in_sight() or self._top
        rows = range(here + 1, len(self._lines)) if step > 0 else range(here - 1, -1, -1)
        found = next((row for row in rows if self._lines[row].has_match), None)
        if found is not None:
            self._match_row = found
            self._scroll_to_row(found - self.size.height // 3)

    def action_fold(self) -> None:
        self._set_look(replace(self._look, unfolds_tools=not self._look.unfolds_tools))

    def action_verbatim(self) -> None:
        self._set_look(replace(self._look, is_verbatim=not self._look.is_verbatim))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "match":
            return bool(self._opened and self._opened[1].words)
        if action == "fold":
            return self.window is not None and self.window.thread.kind == "transcript"
        return True

    def on_focus(self) -> None:
        self._queue(self._settle)

    def on_resize(self) -> None:
        width = self.scrollable_content_region.width - 1
        if width > 0:
            self._set_look(replace(self._look, width=width))

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        self.post_message(self.Moved())
        if not self._changing.locked() and self._wanted_change():
            self._queue(self._settle)

    def render_line(self, y: int) -> Strip:
        row = self._top + y
        text = self._lines[row].text if row < len(self._lines) else Text()
        line = Strip(text.render(self.app.console)).adjust_cell_length(self.size.width)
        return line.apply_style(self.rich_style)

    @property
    def _top(self) -> int:
        return self.scroll_offset.y

    def _set_look(self, look: Look) -> None:
        self._look = look
        if self.window is None:
            self._show_remark(self._remark)
        self._queue(self._settle)

    @work
    async def _queue(self, step: Callable[[], Awaitable[None]]) -> None:
        """Take a step after those that were asked for before it, so that each starts from the window of the last."""
        async with self._changing:
            try:
                await step()
                await self._settle()
            except MemcastleError as error:
                self._show_remark(error_text(error))

    async def _open(self, reference: str, marks: Marks) -> None:
        self._show_hit(await in_thread(Window.open, self._threads, reference, marks, self._look))

    async def _settle(self) -> None:
        while change := self._wanted_change():
            await self._change(change)

    def _wanted_change(self) -> Callable[[Window], Window] | None:
        """Return what the window needs next: a new layout, or more of the thread where the user is about to read."""
        window = self.window
        if window is None:
            return None
        if window.look != self._look:
            return partial(Window.with_look, look=self._look)
        # A glance beside the list needs no more than fills the screen.
        ahead = _SCREENS_READ_AHEAD * self.size.height if self.has_focus else 0
        if window.later and len(self._lines) - self._top - self.size.height <= ahead:
            return Window.with_later
        if window.earlier and self._top <= ahead:
            return Window.with_earlier
        return None

    async def _change(self, change: Callable[[Window], Window], top: Callable[[Window], int] | None = None) -> None:
        """Replace the window. Unless `top` gives the row to scroll to, the text that is being read stays in sight."""
        old = self.window
        if old is None:
            return
        new = await in_thread(change, old)
        match_row = self._match_in_sight()
        is_at_hit = bool(old.marks.snippet) and match_row == old.hit_row()
        if is_at_hit and new.look != old.look:
            self._show_hit(new)
            return
        anchor = self._top if match_row is None else match_row
        moved_to = _same_row(old.lines, anchor, new.lines)
        self._match_row = None if match_row is None else moved_to
        self._show(new, top(new) if top else moved_to - (anchor - self._top))

    def _match_in_sight(self) -> int | None:
        """Return the row of the match that the user last went to, if that is still on the screen."""
        rows_in_sight = range(self._top, self._top + max(self.size.height, 1))
        return self._match_row if self._match_row in rows_in_sight else None

    def _show_hit(self, window: Window) -> None:
        self._match_row = window.hit_row()
        self._show(window, self._match_row - self.size.height // 3)

    def _show(self, window: Window, top: int) -> None:
        self.window = window
        self._show_lines(window.lines, top)
        self.refresh_bindings()

    def _show_remark(self, text: Text) -> None:
        self.window = None
        self._remark = text
        self._show_lines([Line(Text.assemble("  ", row)) for row in wrap(text, self._look.width - 2)], 0)

    def _show_lines(self, lines: list[Line], top: int) -> None:
        self._lines = lines
        self.virtual_size = Size(0, len(lines))
        self._scroll_to_row(top)
        self.post_message(self.Moved())
        self.refresh()

    def _scroll_to_row(self, row: int) -> None:
        self.scroll_to(y=row, animate=False, force=True, immediate=True)


def _same_row(old: list[Line], row: int, new: list[Line]) -> int:
    """Return where a row of the old lines is among the new ones, or the same row if its text is gone."""
    block = next((line.block for line in old[row:] if line.block), None)
    old_rows = [place for place, line in enumerate(old) if line.block == block]
    new_rows = [place for place, line in enumerate(new) if line.block == block]
    if block is None or not new_rows:
        return row
    return new_rows[0] + (row - old_rows[0]) * len(new_rows) // len(old_rows)
