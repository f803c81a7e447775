"""Readiness: whether the installation, its sources and its miners could work now."""

from functools import partial

from rich.text import Text
from textual.binding import Binding

from memcastle.automation.miners import Miner
from memcastle.catalog.entries import SourceInfo
from memcastle.model.changes import Change
from memcastle.model.jobs import FINISHED
from memcastle.services.castle import Castle
from memcastle.tui.calls import in_thread
from memcastle.tui.logged_jobs import LoggedJobs
from memcastle.tui.views.readiness_rows import readiness_rows
from memcastle.tui.views.signing_in import sign_in
from memcastle.tui.views.starting import ask_for_run, start_job
from memcastle.tui.views.view import Details, View
from memcastle.tui.widgets.picker import label_row


class ReadinessView(View):
    """Lists doctor's findings, the miners, the sources and the providers."""

    TITLE = "Readiness"
    FOLLOWS = ("trigger",)
    WRITING_ACTIONS = ("run_miner", "new_run")
    BINDINGS = [
        Binding("s", "sign_in", "Sign in"),
        Binding("m", "run_miner", "Run the miner"),
        Binding("n", "new_run", "New run"),
    ]

    def __init__(self, castle: Castle, own_jobs: LoggedJobs) -> None:
        self._details = Details()
        super().__init__(castle, own_jobs, self._details)

    def follows(self, change: Change) -> bool:
        return super().follows(change) or change.details.get("status") in FINISHED

    def enter(self) -> None:
        self.is_stale = True  # Sources, sign-ins and the config change outside the palace, which announces none of it.
        super().enter()

    async def load(self) -> None:
        if not self.picker.rows:
            self.picker.show([label_row(Text("Checking…", "dim"))])
        self.picker.show(await in_thread(readiness_rows, self.castle))

    def show_chosen(self) -> None:
        item = self.picker.chosen
        self._details.show(item.details if item else Text())

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        subject = self.picker.chosen.subject if self.picker.chosen else None
        fits = {
            "sign_in": isinstance(subject, SourceInfo) and bool(subject.auth),
            "new_run": isinstance(subject, SourceInfo),
            "run_miner": isinstance(subject, Miner),
        }
        return fits.get(action, True) and super().check_action(action, parameters)

    def action_sign_in(self) -> None:
        self.attempt(partial(sign_in, self, self.picker.chosen.subject))

    def action_run_miner(self) -> None:
        run = partial(self.castle.miners.run, self.picker.chosen.subject.name)
        self.attempt(partial(start_job, self, run))

    def action_new_run(self) -> None:
        ask_for_run(self, f"{self.picker.chosen.subject.name} ")
