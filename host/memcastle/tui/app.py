"""The application: it holds the views, follows the palace's changes, and has the keys that act everywhere."""

import asyncio
from collections.abc import Sequence
from typing import NamedTuple

from rich.text import Text
from textual import work
from textual.app import App, ComposeResult
from textual.binding import Binding
from textual.filter import LineFilter
from textual.screen import ModalScreen
from textual.timer import Timer
from textual.widgets import ContentSwitcher, Footer, Input, Static

from memcastle.model.changes import Change
from memcastle.model.errors import MemcastleError
from memcastle.model.jobs import Job
from memcastle.model.text import count
from memcastle.services.castle import Castle
from memcastle.tui.calls import in_thread
from memcastle.tui.help import help_text
from memcastle.tui.logged_jobs import LoggedJobs
from memcastle.tui.text import BAD, GOOD, WARNING, InertFilter, error_text, one_line
from memcastle.tui.views.job_rows import outcome_text, status_text
from memcastle.tui.views.jobs import JobsView
from memcastle.tui.views.maintenance import MaintenanceView
from memcastle.tui.views.readiness import ReadinessView
from memcastle.tui.views.search import SearchView
from memcastle.tui.views.starting import Started
from memcastle.tui.views.timeline import TimelineView
from memcastle.tui.views.view import Said, View
from memcastle.tui.widgets.dialogs import Notice, Question
from memcastle.tui.widgets.top_bar import TopBar
from memcastle.wording.jobs import job_title

_POLL_SECS = 0.4
_SLOW_ANSWER_SECS = 3
_MESSAGE_SECS = 12
_AGEING_SECS = 20
_INERT_FILTER = InertFilter()


class _News(NamedTuple):
    """What one look at the palace has found."""

    changes: list[Change]
    position: int
    has_daemon: bool
    ended: list[Job]
    """The jobs that were asked for here, and have just completed or failed."""


class CastleApp(App[None]):
    """The terminal interface of one castle. Whoever runs it closes `own_jobs` afterwards."""

    TITLE = "memcastle"
    CSS_PATH = "app.tcss"
    AUTO_FOCUS = "Input, VerticalScroll"
    ENABLE_COMMAND_PALETTE = False
    HORIZONTAL_BREAKPOINTS = [(0, "narrow"), (76, "medium"), (120, "wide")]
    BINDINGS = [
        *(Binding(str(index + 1), f"show_view({index})", show=False) for index in range(5)),
        Binding("tab", "next_view(1)", "Next view", show=False, priority=True),
        Binding("shift+tab", "next_view(-1)", show=False, priority=True),
        Binding("slash", "search", "Search", priority=True),
        Binding("r", "read_again", show=False),
        Binding("question_mark", "help", "Help"),
        Binding("f1", "help", show=False),
        Binding("q", "ask_to_quit", "Quit"),
        Binding("ctrl+c", "quit_from_box", "Quit", priority=True),
        Binding("ctrl+c", "quit", show=False, priority=True),
        Binding("ctrl+z", "suspend_process", show=False),
    ]

    def __init__(self, castle: Castle, own_jobs: LoggedJobs) -> None:
        super().__init__(ansi_color=True)
        self.theme = "ansi-dark"  # With app.tcss, it uses only the terminal's own colours and background.
        self.animation_level = "none"
        self._castle = castle
        self._own_jobs = own_jobs
        self._message_timer: Timer | None = None
        self._has_daemon = False

    def compose(self) -> ComposeResult:
        self._search = SearchView(self._castle, self._own_jobs)
        self._jobs = JobsView(self._castle, self._own_jobs)
        self._maintenance = MaintenanceView(self._castle, self._own_jobs)
        self._views: list[View] = [
            self._search,
            TimelineView(self._castle, self._own_jobs),
            self._jobs,
            ReadinessView(self._castle, self._own_jobs),
            self._maintenance,
        ]
        self._bar = TopBar([view.TITLE for view in self._views])
        self._trouble = Static(id="trouble")
        self._switcher = ContentSwitcher(*self._views, initial=self._search.id)
        self._message = Static(id="message")
        yield from (self._bar, self._trouble, self._switcher, self._message, Footer(compact=True))

    @property
    def view(self) -> View:
        """The view that is on the screen."""
        return self._views[self._bar.current]

    def on_mount(self) -> None:
        self._follow_changes()
        self.app_resume_signal.subscribe(self, lambda app: app.screen.refresh(layout=True))  # After Ctrl-Z and `fg`.
        self.set_interval(_AGEING_SECS, self._age_jobs)

    def get_line_filters(self) -> Sequence[LineFilter]:
        return [_INERT_FILTER, *super().get_line_filters()]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "quit_from_box":
            return isinstance(self.focused, Input)
        if action == "search" and isinstance(self.focused, Input):
            return False
        return action not in ("search", "next_view") or not isinstance(self.screen, ModalScreen)

    def action_show_view(self, index: int) -> None:
        self._bar.current = index
        self._switcher.current = self.view.id
        self.view.enter()

    def action_next_view(self, step: int) -> None:
        self.action_show_view((self._bar.current + step) % len(self._views))

    def action_search(self) -> None:
        self.action_show_view(self._views.index(self._search))
        self._search.give_keys(self._search.box)
        self._search.box.select_all()

    def action_read_again(self) -> None:
        for view in self._views:
            view.is_stale = True
        self.view.reload()

    def action_help(self) -> None:
        self.push_screen(Notice(help_text()))

    def action_quit_from_box(self) -> None:
        """Quit. It is an action of its own so that the footer names Ctrl-C only where `q` is text."""
        self.exit()

    @work(exclusive=True, group="quit")
    async def action_ask_to_quit(self) -> None:
        """Quit, but first ask if that would stop a job."""
        try:
            jobs = await asyncio.wait_for(in_thread(self._own_jobs.under_way), _SLOW_ANSWER_SECS)
        except (MemcastleError, TimeoutError):
            jobs = []
        if not jobs or await self.push_screen_wait(self._quit_question(jobs)):
            self.exit()

    def on_said(self, said: Said) -> None:
        self._message.update(said.text)
        self._message.display = True
        if self._message_timer:
            self._message_timer.stop()
        self._message_timer = self.set_timer(_MESSAGE_SECS, lambda: self._message.set_styles(display="none"))

    def on_started(self, started: Started) -> None:
        """Show a new run among the jobs. Maintenance shows its own."""
        if started.job.kind["type"] == "mine":
            self.action_show_view(self._views.index(self._jobs))
            self._jobs.choose(started.job)

    @work
    async def _follow_changes(self) -> None:
        """Read again what any process has changed, and show whether the palace can be reached."""
        if self._castle.mode == "disabled":
            self._bar.state = Text("disabled", WARNING)
            self.view.catch_up()
            return
        position = None
        while True:
            waiting = self.set_timer(_SLOW_ANSWER_SECS, self._show_waiting)
            try:
                news = await in_thread(self._look_at_palace, position)
            except MemcastleError as error:
                position = None
                self._show_trouble(error)
            else:
                position = news.position
                self._take(news)
            waiting.stop()
            await asyncio.sleep(_POLL_SECS)

    def _look_at_palace(self, position: int | None) -> _News:
        changes, new_position = self._castle.changes(position)
        if position is None:  # At the start, or after the palace was away.
            changes = [Change("resync")]
        ended_ids = [change.id for change in changes if change.details.get("status") in ("completed", "failed")]
        ended = [self._castle.jobs.get(id) for id in ended_ids if id and self._own_jobs.is_asked_for(id)]
        return _News(changes, new_position, self._own_jobs.has_daemon(), ended)

    def _take(self, news: _News) -> None:
        self._has_daemon = news.has_daemon
        self._trouble.display = False
        mode = ("read-only · ", WARNING) if self._castle.mode == "read_only" else ""
        self._bar.state = Text.assemble(
            mode, ("daemon" if news.has_daemon else "no daemon", "dim"), " ", ("● live", GOOD)
        )
        for view in self._views:
            if any(change.kind == "resync" or view.follows(change) for change in news.changes):
                view.is_stale = True
        self.view.catch_up()
        for job in news.ended:
            self.post_message(Said(Text.assemble(status_text(job), one_line(job_title(job)), "  ", outcome_text(job))))

    def _age_jobs(self) -> None:
        """Have the jobs read again, so that it stays true how long ago each was."""
        self._jobs.is_stale = True
        self._maintenance.is_stale = True

    def _show_waiting(self) -> None:
        self._bar.state = Text("○ no answer yet", WARNING)

    def _show_trouble(self, error: MemcastleError) -> None:
        self._bar.state = Text("✗ unreachable", BAD)
        self._trouble.update(Text.assemble(error_text(error), " Trying again…"))
        self._trouble.display = True

    def _quit_question(self, jobs: Sequence[Job]) -> Question:
        if self._has_daemon:
            outcome = "The daemon takes the work over."
        else:
            outcome = "No daemon is running, so the work is paused: u in Jobs resumes it."
        lines = [job_title(job) + ("" if job.background else ", which is cancelled") for job in jobs]
        if any(job.background for job in jobs):
            lines += ["", f"What was filed stays. {outcome}"]
        return Question(f"Quit, and stop {count(len(jobs), 'job')}?", "\n".join(lines))
