"""The jobs of every process, with their controls."""

from collections.abc import Callable
from functools import partial

from rich.text import Text
from textual.binding import Binding

from memcastle.model import limits
from memcastle.model.jobs import FINISHED, PENDING, Job
from memcastle.services.castle import Castle
from memcastle.tui.calls import in_thread
from memcastle.tui.logged_jobs import LoggedJobs
from memcastle.tui.views.job_rows import job_details, job_row
from memcastle.tui.views.starting import ask_for_run
from memcastle.tui.views.view import Details, View
from memcastle.tui.widgets.dialogs import Question
from memcastle.tui.widgets.picker import label_row
from memcastle.wording.jobs import job_title

_FINISHED_JOBS_SHOWN = 50


class JobsView(View):
    """Lists the jobs that have not finished, and then the newest that have."""

    TITLE = "Jobs"
    FOLLOWS = ("job",)
    WRITING_ACTIONS = ("new_run", "resume", "retry")
    BINDINGS = [
        Binding("n", "new_run", "New run"),
        Binding("p", "pause", "Pause"),
        Binding("u", "resume", "Resume"),
        Binding("c,f", "cancel", "Cancel"),
        Binding("t", "retry", "Retry"),
    ]

    def __init__(self, castle: Castle, own_jobs: LoggedJobs) -> None:
        self._details = Details()
        super().__init__(castle, own_jobs, self._details)
        self._has_daemon = False
        self._id_to_choose: str | None = None

    def choose(self, job: Job) -> None:
        """Bring a job into the list, and choose it."""
        self._id_to_choose = job.id
        self.reload()

    async def load(self) -> None:
        jobs = await in_thread(self._read_jobs)
        self._has_daemon = await in_thread(self.own_jobs.has_daemon)
        hint = " Press n to start a run." if self.castle.mode == "full" else ""
        rows = list(map(job_row, jobs)) or [label_row(Text(f"There are no jobs.{hint}"))]
        self.picker.show(rows, choose=self._id_to_choose)
        self._id_to_choose = None
        if any(job.status in PENDING for job in jobs):
            self.is_stale = True  # Its time runs on, and a process that dies announces nothing.

    def show_chosen(self) -> None:
        job = self.picker.chosen
        if job is None:
            self._details.show(Text())
            return
        waits = None
        if self._is_stranded(job):
            waits = "for a daemon or a worker" + (", or press u to run it here" if self.castle.mode == "full" else "")
        self._details.show(job_details(job, [("Waits", waits)], self.own_jobs.log_of(job)))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if not super().check_action(action, parameters):
            return False
        if action not in ("pause", "resume", "cancel", "retry"):
            return True
        job: Job | None = self.picker.chosen
        if job is None:
            return False
        fits = {
            "pause": job.status in PENDING and not (job.pause_requested or job.cancel_requested),
            "resume": job.status == "paused" or self._is_stranded(job),
            "cancel": job.status not in FINISHED and not job.cancel_requested,
            "retry": job.status == "failed",
        }
        return fits[action]

    def action_new_run(self) -> None:
        ask_for_run(self)

    def action_pause(self) -> None:
        self.attempt(partial(self._steer, self.castle.jobs.pause, self.picker.chosen))

    def action_resume(self) -> None:
        job = self.picker.chosen
        # A queued job needs no change, only someone to run it.
        change = self.castle.jobs.get if job.status == "queued" else self.castle.jobs.resume
        self.attempt(partial(self._steer, change, job))

    def action_retry(self) -> None:
        self.attempt(partial(self._steer, self.castle.jobs.retry, self.picker.chosen))

    def action_cancel(self) -> None:
        job = self.picker.chosen

        async def ask_and_cancel() -> None:
            question = Question(
                f"Cancel {job_title(job)}?", "It stops at once, even if its source hangs. What it has filed stays."
            )
            if await self.app.push_screen_wait(question):
                await self._steer(self.castle.jobs.cancel, job)

        self.attempt(ask_and_cancel)

    async def _steer(self, change: Callable[[str], Job], job: Job) -> None:
        """Change a job, and see that it runs if that has queued it."""
        changed = await in_thread(change, job.id)
        if changed.status == "queued":
            await in_thread(self.own_jobs.adopt, changed)
        self.reload()

    def _is_stranded(self, job: Job) -> bool:
        """Return whether a job is queued with nothing on this machine to run it."""
        return job.status == "queued" and not self._has_daemon and not self.own_jobs.is_asked_for(job.id)

    def _read_jobs(self) -> list[Job]:
        jobs: dict[str, Job] = {}
        for status in ("running", "queued", "paused"):
            jobs |= {job.id: job for job in self.castle.jobs.list(status, limit=limits.RESULTS)}
        jobs |= {job.id: job for job in self.castle.jobs.list(limit=_FINISHED_JOBS_SHOWN)}
        return sorted(jobs.values(), key=lambda job: (job.status not in FINISHED, job.created_at), reverse=True)
