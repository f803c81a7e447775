"""A list to choose from, which keeps its place when it is filled again."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from rich.console import Console, ConsoleOptions, RenderResult
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual.binding import Binding
from textual.strip import Strip
from textual.widgets import OptionList
from textual.widgets.option_list import Option

from memcastle.tui.text import clip, wrap

_MARGIN = "  "
_CURSOR = Strip([Segment("▌", Style(color="cyan"))])


@dataclass(frozen=True)
class Row:
    """An entry of a list, which lays itself out for any width."""

    lay_out: Callable[[int], Iterable[Text]]
    """Returns its lines, given how many columns they may take."""
    value: Any = None
    """What it stands for. A row without one, such as a heading, cannot be chosen."""
    key: Hashable = None
    """What tells it from the other rows, and stays the same when its value changes."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        width = options.max_width - len(_MARGIN) - 1
        for line in self.lay_out(width):
            yield Text.assemble(_MARGIN, clip(line, width), no_wrap=True)


def label_row(text: Text) -> Row:
    """Return a heading or a remark."""
    return Row(lambda width: wrap(text, width))


BLANK_ROW = label_row(Text())


class Picker(OptionList):
    """A list of `Row`s. The chosen one has a bar in its margin, which shows in any palette and without colour."""

    BINDINGS = [
        Binding("j", "cursor_down", show=False),
        Binding("k", "cursor_up", show=False),
        Binding("enter", "select", "Open"),
        Binding("right", "select", show=False),
    ]

    def __init__(self) -> None:
        super().__init__(markup=False, compact=True)
        self.rows: list[Row] = []

    @property
    def chosen(self) -> Any:
        """The value of the chosen row, or `None` if there is none."""
        return None if self.highlighted is None else self.rows[self.highlighted].value

    def show(self, rows: Sequence[Row], *, keep_place: bool = True, choose: Hashable = None) -> None:
        """Replace the rows. The choice goes to the row with the key `choose`, or stays, or goes to the first."""
        index = self.highlighted if keep_place else None
        scroll_y = self.scroll_y if keep_place else 0
        if choose is None and index is not None:
            choose = self.rows[index].key
        self.rows = list(rows)
        self.set_options(map(_option_of, rows))
        self.scroll_to(y=scroll_y, animate=False, immediate=True)
        choosable = [place for place, row in enumerate(rows) if row.value is not None]
        same = [place for place in choosable if rows[place].key == choose]
        self.highlighted = min(same or choosable, key=lambda place: abs(place - (index or 0)), default=None)

    def extend(self, rows: Sequence[Row]) -> None:
        """Add rows at the end."""
        self.rows += rows
        self.add_options(map(_option_of, rows))

    def action_cursor_down(self) -> None:
        self._step(range((self.highlighted or 0) + 1, len(self.rows)))

    def action_cursor_up(self) -> None:
        self._step(range((self.highlighted or 0) - 1, -1, -1))

    def _step(self, places: range) -> None:
        """Choose the first of these rows that can be chosen. Unlike Textual's, the list does not wrap around."""
        choosable = (place for place in places if self.rows[place].value is not None)
        self.highlighted = next(choosable, self.highlighted)

    def scroll_to_highlight(self, top: bool = False) -> None:
        """Bring the chosen row into view and, if it is the first, the headings above it."""
        if all(row.value is None for row in self.rows[: self.highlighted]):
            self.scroll_to(y=0, animate=False, immediate=True)
        super().scroll_to_highlight(top)

    def render_line(self, y: int) -> Strip:
        line = super().render_line(y)
        first = next(iter(line), None)
        option = first.style.meta.get("option") if first and first.style else None
        if option is None or option != self.highlighted:
            return line
        return Strip.join([_CURSOR.apply_style(self.rich_style), line.crop(1)])


def _option_of(row: Row) -> Option:
    return Option(row, disabled=row.value is None)
