"""The jobs of every process, with their progress and their controls."""

from typing import NamedTuple, get_args

from starlette.responses import Response

from memcastle.config.daemon_folder import DaemonFolder
from memcastle.model import limits
from memcastle.model.errors import InvalidInput, MemcastleError
from memcastle.model.job_kinds import JOB_KINDS, CheckpointJob, MineJob, RepairJob
from memcastle.model.jobs import FINISHED, PENDING, Job, JobStatus
from memcastle.web.routing import Pages
from memcastle.web.visit import Visit
from memcastle.wording import jobs as wording
from memcastle.wording.sources import access_lines

_JOBS_PER_PAGE = 30
_UNFINISHED = ("running", "queued", "paused")

pages = Pages()


class JobView(NamedTuple):
    """A job, with what its page or its row says of it."""

    job: Job
    is_stranded: bool
    """It is queued, and nothing on this machine would take it."""

    @property
    def title(self) -> str:
        return "repair, dry run" if self.job.kind.get("dry_run") else wording.job_title(self.job)

    @property
    def state(self) -> str:
        """Its status, or what it has been asked to do while it still runs."""
        if self.job.cancel_requested:
            return "cancelling"
        return "pausing" if self.job.pause_requested else self.job.status

    @property
    def actions(self) -> list[str]:
        """The names of the controls that fit it."""
        may_restart = _may_restart(self.job)
        fits = {
            "run": self.is_stranded and may_restart,
            "pause": self.job.status in PENDING and not wording.is_stopping(self.job),
            "resume": self.job.status == "paused" and may_restart,
            "retry": self.job.status == "failed" and may_restart,
            "cancel": self.job.status not in FINISHED and not self.job.cancel_requested,
        }
        return [action for action, does_fit in fits.items() if does_fit]


@pages.get("jobs")
def jobs(visit: Visit) -> Response:
    """Show the jobs that are under way, and then a page of those that have finished."""
    castle = visit.castle
    status = visit.query.optional("status")
    kind = visit.query.optional("kind")
    unfinished: dict[str, Job] = {}
    if status is None:
        for each_status in _UNFINISHED:
            unfinished |= {job.id: job for job in castle.jobs.list(each_status, kind, limits.RESULTS)}
    page = castle.jobs.list(status, kind, _JOBS_PER_PAGE, cursor=visit.query.optional("cursor"))
    listed = [job for job in page if status or job.status in FINISHED]
    for job in listed:
        unfinished.pop(job.id, None)  # It has finished in between.

    has_daemon = is_daemon_running(visit)
    return visit.render(
        "jobs.html",
        under_way=[_view(visit, job, has_daemon) for job in unfinished.values()],
        listed=[_view(visit, job, has_daemon) for job in listed],
        next_cursor=page.next_cursor,
        status=status,
        kind=kind,
        statuses=get_args(JobStatus),
        kinds=list(JOB_KINDS),
        has_daemon=has_daemon,
        wording=wording,
    )


@pages.get("jobs/{id}")
def job(visit: Visit) -> Response:
    """Show one job: how far it is, what it was asked, and what it did."""
    job = visit.castle.jobs.get(visit.path["id"])
    access = (job.result or {}).get("access")
    return visit.render(
        "job.html",
        view=_view(visit, job, is_daemon_running(visit)),
        job=job,
        waits_for_source=_waits_for_source(visit, job),
        is_palace_shared=visit.castle.config.settings.store.url is not None,
        touched=access_lines(access) if access else [],
        refused=access["refused"] if access else [],
        wording=wording,
    )


@pages.post("jobs/{id}/pause", writes=False)
def pause(visit: Visit) -> Response:
    """Pause a job. This only stops work, so the read-only mode allows it."""
    visit.castle.jobs.pause(visit.path["id"])
    return visit.back()


@pages.post("jobs/{id}/cancel", writes=False)
def cancel(visit: Visit) -> Response:
    """Cancel a job. This only stops work, so the read-only mode allows it."""
    visit.castle.jobs.cancel(visit.path["id"])
    return visit.back("What it has filed stays.")


@pages.post("jobs/{id}/resume")
def resume(visit: Visit) -> Response:
    """Have a paused job go on."""
    visit.see_through(visit.castle.jobs.resume(_job_to_restart(visit).id))
    return visit.back()


@pages.post("jobs/{id}/retry")
def retry(visit: Visit) -> Response:
    """Have a failed job go on from where it failed."""
    visit.see_through(visit.castle.jobs.retry(_job_to_restart(visit).id))
    return visit.back()


@pages.post("jobs/{id}/run")
def run_here(visit: Visit) -> Response:
    """Run a job that was queued elsewhere, and would wait for a daemon."""
    job = _job_to_restart(visit)
    if job.status != "queued":
        raise InvalidInput(
            "job::invalid_transition", f"the job is {job.status}, and no longer waits", "Reload the page."
        )
    visit.see_through(job)
    return visit.back()


def is_daemon_running(visit: Visit) -> bool:
    """Return whether this palace has a daemon, whether or not that serves these pages."""
    return DaemonFolder.of(visit.castle.config).live() is not None


def _may_restart(job: Job) -> bool:
    """Return whether the pages may have a job go on. A repair needs a new dry run, and a checkpoint keeps no text."""
    is_applied_repair = job.kind["type"] == RepairJob.type and not job.kind.get("dry_run")
    return not is_applied_repair and job.kind["type"] != CheckpointJob.type


def _job_to_restart(visit: Visit) -> Job:
    job = visit.castle.jobs.get(visit.path["id"])
    if not _may_restart(job):
        help = "Start a new one instead. A repair begins with its dry run, under Health."
        raise InvalidInput("job::invalid_transition", f"these pages do not restart a {job.kind['type']}", help)
    return job


def _view(visit: Visit, job: Job, has_daemon: bool) -> JobView:
    own_jobs = visit.site.own_jobs
    is_taken_care_of = has_daemon or (own_jobs is not None and own_jobs.is_asked_for(job.id))
    return JobView(job, is_stranded=job.status == "queued" and not is_taken_care_of)


def _waits_for_source(visit: Visit, job: Job) -> bool:
    """Return whether a job is a queued mine whose source cannot run on this machine."""
    if job.status != "queued" or job.kind["type"] != MineJob.type:
        return False
    try:
        return visit.castle.sources.show(job.kind["source"]).state != "enabled"
    except MemcastleError:  # It has been removed, or is damaged.
        return True
