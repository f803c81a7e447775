"""Maintenance: audit, a dry run of a repair, embedding and extraction, each with its latest result."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from rich.console import Group, RenderableType
from rich.text import Text
from textual.binding import Binding

from memcastle.model.jobs import PENDING, Job
from memcastle.services.castle import Castle
from memcastle.tui.calls import in_thread
from memcastle.tui.logged_jobs import LoggedJobs
from memcastle.tui.text import ACCENT, spread
from memcastle.tui.views.job_rows import job_details, outcome_text, status_text
from memcastle.tui.views.starting import start_job
from memcastle.tui.views.view import Details, View
from memcastle.tui.widgets.picker import Row


class _Task(NamedTuple):
    """A kind of job that is started here."""

    key: str
    title: str
    explanation: str


# By the type of their jobs.
_TASKS = {
    "audit": _Task("a", "Audit", "Checks the palace's indexes, hashes and vectors. It changes nothing."),
    "repair": _Task("d", "Repair, as a dry run", "Says what a repair would mend. `memcastle repair --apply` does it."),
    "embed": _Task("e", "Embed", "Stores vectors for search by meaning. The first run may fetch a model of 23 MB."),
    "extract": _Task("x", "Extract", "Finds the people, projects, tools and facts in what has not been read yet."),
}


class MaintenanceView(View):
    """Lists the tasks. The pane has the latest job of the chosen one, whichever process ran it."""

    TITLE = "Maintenance"
    FOLLOWS = ("job",)
    WRITING_ACTIONS = ("embed", "extract")
    BINDINGS = [
        Binding("a", "audit", "Audit"),
        Binding("d", "dry_run", "Dry run"),
        Binding("e", "embed", "Embed"),
        Binding("x", "extract", "Extract"),
    ]

    def __init__(self, castle: Castle, own_jobs: LoggedJobs) -> None:
        self._details = Details()
        super().__init__(castle, own_jobs, self._details)
        self._latest: dict[str, Job | None] = {}

    async def load(self) -> None:
        self._latest = await in_thread(self._read_latest)
        self._show_list()
        if any(job and job.status in PENDING for job in self._latest.values()):
            self.is_stale = True  # Its time runs on, and a process that dies announces nothing.

    def show_chosen(self) -> None:
        kind = self.picker.chosen
        parts: list[RenderableType] = []
        if kind:
            parts.append(Text(_TASKS[kind].explanation + "\n"))
            job = self._latest[kind]
            parts.append(job_details(job, log=self.own_jobs.log_of(job)) if job else Text("It has not run yet.", "dim"))
        self._details.show(Group(*parts))

    def action_audit(self) -> None:
        self._show_list(choose="audit")
        self.attempt(partial(self._check, self.castle.audit))

    def action_dry_run(self) -> None:
        self._show_list(choose="repair")
        self.attempt(partial(self._check, self.castle.repair))

    def action_embed(self) -> None:
        self._show_list(choose="embed")
        self.attempt(partial(start_job, self, self.castle.embed))

    def action_extract(self) -> None:
        self._show_list(choose="extract")
        self.attempt(partial(start_job, self, self.castle.extract))

    async def _check(self, run: Callable[[], Job]) -> None:
        await in_thread(self.own_jobs.check, run)
        self.reload()

    def _show_list(self, choose: str | None = None) -> None:
        if self._latest:
            self.picker.show([_task_row(kind, job) for kind, job in self._latest.items()], choose=choose)

    def _read_latest(self) -> dict[str, Job | None]:
        return {kind: next(iter(self.castle.jobs.list(kind=kind, limit=1)), None) for kind in _TASKS}


def _task_row(kind: str, job: Job | None) -> Row:
    task = _TASKS[kind]
    title = Text.assemble((task.key, f"bold {ACCENT}"), "  ", (task.title, "bold"))
    status = status_text(job) if job else Text()
    outcome = Text.assemble("   ", outcome_text(job) if job else ("not run yet", "dim"))
    return Row(lambda width: [spread(title, status, width), outcome], kind, key=kind)
