"""What all views have in common: a list with a pane beside it, which follow the palace's changes."""

import time
from collections.abc import Awaitable, Callable
from typing import ClassVar

from rich.console import RenderableType
from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container, Vertical, VerticalScroll
from textual.message import Message
from textual.widget import Widget
from textual.widgets import Static

from memcastle.model.changes import Change
from memcastle.model.errors import MemcastleError
from memcastle.services.castle import Castle
from memcastle.tui.logged_jobs import LoggedJobs
from memcastle.tui.text import error_text
from memcastle.tui.widgets.picker import Picker, label_row

_REST_PER_READ = 3  # The rest after a read, as a multiple of the time that it took.
_MAX_REST_SECS = 5


class Said(Message):
    """Something to tell the user, on the line above the keys."""

    def __init__(self, text: Text) -> None:
        super().__init__()
        self.text = text


class View(Vertical):
    """A list, and a pane that shows what is chosen in it. Enter goes into the pane, and Esc comes back."""

    TITLE: ClassVar[str]
    FOLLOWS: ClassVar[tuple[str, ...]]
    """The kinds of change after which it is read again."""
    WRITING_ACTIONS: ClassVar[tuple[str, ...]] = ()
    """The actions that are offered only in the full mode."""

    BINDINGS = [Binding("escape,left", "back", "Back")]

    def __init__(self, castle: Castle, own_jobs: LoggedJobs, pane: Widget) -> None:
        super().__init__(id=self.TITLE.lower())
        self.castle = castle
        self.own_jobs = own_jobs
        self.picker = Picker()
        self.pane = pane
        self.is_stale = True
        self.is_loading = False
        self._rests_until = 0.0
        pane.add_class("pane")

    def compose(self) -> ComposeResult:
        with Container(classes="split"):
            yield self.picker
            yield self.pane

    async def load(self) -> None:
        """Read the palace, and fill the list."""
        raise NotImplementedError

    def follows(self, change: Change) -> bool:
        """Return whether the view is to be read again after a change."""
        return change.kind in self.FOLLOWS

    def show_chosen(self) -> None:
        """Fill the pane with what is chosen in the list, if anything is."""
        raise NotImplementedError

    def enter_pane(self) -> None:
        """Give the pane the keys."""
        self.give_keys(self.pane)

    def give_keys(self, widget: Widget) -> None:
        """Move the focus. `Widget.focus` would do it only later, when keys typed ahead have gone to the wrong place."""
        self.set_class(widget is self.pane or self.pane in widget.ancestors, "inside")
        self.screen.set_focus(widget, scroll_visible=False)

    def has_keys(self, widget: Widget) -> bool:
        """Return whether a widget has the focus. Unlike `Widget.has_focus`, it is right straight after `give_keys`."""
        return self.screen.focused is widget

    def enter(self) -> None:
        """Take the keys, as the view comes onto the screen."""
        self.action_back()
        self._rests_until = 0
        self.catch_up()

    def catch_up(self) -> None:
        """Read the palace again if it has changed.

        A mine changes it all the time, so a read that is under way ends first, and a slow one is followed by a rest.
        """
        if self.is_stale and not self.is_loading and time.monotonic() >= self._rests_until:
            self.reload()

    def reload(self, load: Callable[[], Awaitable[None]] | None = None, *, is_whole: bool = True) -> None:
        """Read the palace now, with `load` if that is given. The answer to any earlier read is dropped."""
        if is_whole:
            self.is_stale = False
        self.is_loading = True
        self._load_or_explain(load or self.load)

    @work
    async def attempt(self, action: Callable[[], Awaitable[None]]) -> None:
        """Do what a key asks for in the background, and tell the user if it fails."""
        try:
            await action()
        except MemcastleError as error:
            self.post_message(Said(error_text(error)))

    @work(exclusive=True, group="load")
    async def _load_or_explain(self, load: Callable[[], Awaitable[None]]) -> None:
        began = time.monotonic()
        try:
            await load()
        except MemcastleError as error:
            self.picker.show([label_row(error_text(error))])
        ended = time.monotonic()
        self._rests_until = ended + min(_REST_PER_READ * (ended - began), _MAX_REST_SECS)
        self.is_loading = False
        self.show_chosen()
        self.refresh_bindings()

    def action_back(self) -> None:
        self.give_keys(self.picker)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "back":
            return not self.has_keys(self.picker)
        return self.castle.mode == "full" or action not in self.WRITING_ACTIONS

    def on_descendant_focus(self) -> None:
        self.set_class(self.pane.has_focus_within or self.pane.has_focus, "inside")  # The mouse moves the focus too.

    def on_option_list_option_highlighted(self) -> None:
        self.show_chosen()
        self.refresh_bindings()

    def on_option_list_option_selected(self) -> None:
        self.enter_pane()


class Details(VerticalScroll):
    """A pane that shows one thing, and scrolls if that is long."""

    BINDINGS = [Binding("j", "scroll_down", show=False), Binding("k", "scroll_up", show=False)]

    def __init__(self) -> None:
        self._content = Static()
        super().__init__(self._content)

    def show(self, content: RenderableType) -> None:
        self._content.update(content)
