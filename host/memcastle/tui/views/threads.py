"""What the search and the timeline share: the thread beside the list, the filters, and more rows as they are needed."""

from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

from rich.text import Text
from textual.binding import Binding
from textual.containers import Vertical
from textual.widgets import Static

from memcastle.model import limits
from memcastle.model.reading import Thread
from memcastle.model.times import local_minute
from memcastle.services.castle import Castle
from memcastle.tui.calls import in_thread
from memcastle.tui.logged_jobs import LoggedJobs
from memcastle.tui.reading.layout import Marks
from memcastle.tui.reading.reader import Reader
from memcastle.tui.text import GOOD, WARNING, clip, dotted, one_line, spread
from memcastle.tui.views.first_mine import FirstMine
from memcastle.tui.views.starting import ask_for_run
from memcastle.tui.views.view import View
from memcastle.tui.widgets.dialogs import Prompt
from memcastle.wording.common import abbreviate_home
from memcastle.wording.threads import OPEN_STATES, size_of, unit_of

_ROWS_READ_AHEAD = 12


class Opening(NamedTuple):
    """The value of a row that opens a thread."""

    reference: str
    marks: Marks = Marks()


class ThreadsView(View):
    """A list of threads or hits, with the chosen one's thread beside it."""

    FOLLOWS = ("drawer", "wing", "room")
    LIST_ACTIONS: ClassVar[tuple[str, ...]] = ("narrow",)
    """The actions that change the list, and are not offered while a thread is being read."""

    BINDINGS = [
        Binding("p", "narrow('project')", "Project"),
        Binding("w", "narrow('wing')", "Wing"),
        Binding("J", "neighbour(1)", show=False),
        Binding("K", "neighbour(-1)", show=False),
    ]

    def __init__(self, castle: Castle, own_jobs: LoggedJobs) -> None:
        self.reader = Reader(castle.threads)
        self._heading = Static(classes="heading")
        super().__init__(castle, own_jobs, Vertical(self._heading, self.reader))
        self.add_class("threads")
        self.filters: dict[str, Any] = {}
        """The keywords of `Castle.search` that narrow the list."""
        self.next_cursor: str | None = None

    async def load_list(self, *, keep_place: bool) -> None:
        """Fill the list from its start: with one page or, to keep the user's place, with as much as it had."""
        raise NotImplementedError

    async def load_more(self) -> None:
        """Add the page at `next_cursor` to the list."""
        raise NotImplementedError

    async def load(self) -> None:
        await self.load_list(keep_place=True)
        self.reader.read_again()

    def start_over(self) -> None:
        """Fill the list anew, since something else is now asked for."""
        self.next_cursor = None
        self.reload(lambda: self.load_list(keep_place=False))

    def filter_labels(self) -> list[str]:
        """Return the filters in force, for a line above the list."""
        return [f"{name.removeprefix('happened_')} {value}" for name, value in self.filters.items()]

    def show_chosen(self) -> None:
        if not self.has_keys(self.reader):  # A change of the list does not take away what is being read.
            self._open_chosen()
        is_near_end = len(self.picker.rows) - (self.picker.highlighted or 0) <= _ROWS_READ_AHEAD
        if is_near_end and self.next_cursor and self.picker.chosen and not self.is_loading:
            self.reload(self.load_more, is_whole=False)

    def enter_pane(self) -> None:
        chosen = self.picker.chosen
        if isinstance(chosen, FirstMine):
            ask_for_run(self, chosen.words)
        elif chosen:
            self._open_chosen()
            self.give_keys(self.reader)

    def action_back(self) -> None:
        super().action_back()
        self._open_chosen()

    def action_neighbour(self, step: int) -> None:
        """Go to the next or the previous row, without leaving the thread for the list."""
        if step > 0:
            self.picker.action_cursor_down()
        else:
            self.picker.action_cursor_up()
        self._open_chosen()

    def action_narrow(self, name: str) -> None:
        """Ask for a project or a wing."""

        async def ask() -> None:
            names = await in_thread(self._names_of, name)
            hint = "→ takes the suggestion. Leave it empty for all."
            self.ask_for_filter(name, f"Only this {name}", hint, names)

        self.attempt(ask)

    def ask_for_filter(self, name: str, title: str, hint: str, suggestions: Sequence[str] = ()) -> None:
        """Ask for the value of a filter. A value that the palace refuses stays in the prompt."""

        async def accept(value: str) -> None:
            if value:
                await in_thread(self.castle.threads.timeline, limit=1, cursor=None, **{name: value})
                self.filters[name] = value
            else:
                self.filters.pop(name, None)
            self.start_over()

        prompt = Prompt(title, hint, accept, text=self.filters.get(name, ""), suggestions=suggestions)
        self.app.push_screen(prompt)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action in self.LIST_ACTIONS:
            return not self.has_keys(self.reader)
        return super().check_action(action, parameters)

    def on_reader_moved(self) -> None:
        window = self.reader.window
        self._heading.visible = window is not None  # It keeps its room, or the hit could be pushed out of sight.
        if window is None:
            return
        width = self.reader.size.width - 3
        thread = window.thread
        position = f"{unit_of(thread)} {self.reader.part:,} of {window.parts:,}" if window.parts > 1 else ""
        lines = [
            clip(one_line(thread.subject, "bold"), width),
            spread(_about(thread), Text(position, "dim"), width),
            clip(one_line(abbreviate_home(thread.uri or thread.short_id), "dim"), width),
        ]
        self._heading.update(Text("\n").join(lines))

    def _open_chosen(self) -> None:
        chosen = self.picker.chosen
        if isinstance(chosen, Opening):
            self.reader.open(*chosen)
        else:
            self.reader.remark(chosen.explanation if chosen else Text())

    def _names_of(self, name: str) -> list[str]:
        """Return the names to suggest for a filter."""
        if name == "wing":
            return [wing.name for wing in self.castle.wings.list()]
        return [project.name for project in self.castle.summary.projects(limit=limits.RESULTS)]


def _about(thread: Thread) -> Text:
    """Return a thread's state, project, source, time and labels."""
    size = size_of(thread) if thread.drawers == 1 else None
    details = dotted(
        [thread.project, thread.source or thread.kind, local_minute(thread.first_at), size, *thread.labels]
    )
    if not thread.state:
        return details
    state = one_line(thread.state, GOOD if thread.state in OPEN_STATES else WARNING)
    return Text.assemble(state, (" · ", "dim"), details)
