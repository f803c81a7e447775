"""`memcastle job`: see and control jobs."""

from collections.abc import Iterator, Sequence
from typing import Annotated

import typer

from memcastle.cli.daemon_client import mention_daemon
from memcastle.cli.job_text import detail_lines, styled_status
from memcastle.cli.options import Cursor, Limit, Yes
from memcastle.cli.terminal import terminal
from memcastle.cli.text import Line, dim, table, time_ago
from memcastle.model.jobs import ACKNOWLEDGED, FINISHED, Job
from memcastle.model.text import shorten
from memcastle.wording.jobs import is_stopping, job_title

app = typer.Typer(help="See, pause, resume, cancel and retry jobs.")

Id = Annotated[str, typer.Argument(metavar="ID")]

_STOP_TIMEOUT_SECS = 5
_TITLE_WIDTH = 48


@app.command("list")
def list_jobs(
    status: Annotated[
        str | None,
        typer.Option("--status", metavar="STATUS", help="queued, running, paused, completed, failed or cancelled."),
    ] = None,
    limit: Limit = 50,
    cursor: Cursor = None,
) -> None:
    """List jobs, newest first."""
    jobs = terminal.castle.jobs.list(status, limit=limit, cursor=cursor)
    terminal.answer(jobs, lambda: _job_table(jobs))
    terminal.mention_next_page(jobs, limit, cursor)


@app.command()
def show(
    id: Id, wait: Annotated[bool, typer.Option("--wait", help="First wait while it is queued or running.")] = False
) -> None:
    """Show a job, with its progress or its result."""
    job = terminal.castle.jobs.get(id)
    if wait:
        mention_daemon(job)
        job = terminal.castle.jobs.wait(id)
    terminal.answer(job, lambda: detail_lines(job))
    if wait and job.status != "completed":
        raise typer.Exit(1)


@app.command()
def pause(id: Id) -> None:
    """Stop a job, so that it can be resumed."""
    _acknowledge("pause", terminal.castle.jobs.pause(id))


@app.command()
def resume(id: Id) -> None:
    """Queue a paused job again."""
    _acknowledge("resume", terminal.castle.jobs.resume(id))


@app.command()
def cancel(id: Id, yes: Yes = False) -> None:
    """End a job. What it has filed stays."""
    job = terminal.castle.jobs.get(id)
    if job.status not in FINISHED:
        terminal.confirm(f"Cancel `{job.title}`?", yes)
    _acknowledge("cancel", terminal.castle.jobs.cancel(id))


@app.command()
def retry(id: Id) -> None:
    """Queue a failed job again. It goes on from where it stopped."""
    _acknowledge("retry", terminal.castle.jobs.retry(id))


def _job_table(jobs: Sequence[Job]) -> Iterator[Line]:
    rows = [
        (dim(job.id), styled_status(job), time_ago(job.created_at), shorten(job_title(job), _TITLE_WIDTH))
        for job in jobs
    ]
    return table(rows, ("ID", "STATUS", "CREATED", "JOB"), if_empty="There are no jobs.")


def _acknowledge(action: str, job: Job) -> None:
    """Print a job's state after an action. A job that was asked to stop is first given a moment to do so."""
    if is_stopping(job):
        job = terminal.castle.jobs.wait(job.id, _STOP_TIMEOUT_SECS)
    state = "has been asked to stop" if is_stopping(job) else f"is {job.status}"
    terminal.answer({"status": ACKNOWLEDGED[action], "job": job}, lambda: [f"The job {state}."])
    mention_daemon(job)
