"""`memcastle job`."""

from collections.abc import Iterator
from typing import Annotated

import typer

from memcastle.cli import job_text
from memcastle.cli.daemon_client import mention_daemon
from memcastle.cli.options import Cursor, Limit, Yes
from memcastle.cli.terminal import terminal
from memcastle.cli.text import Line, abbreviate_home, dim, table, time_ago
from memcastle.model.jobs import ACKNOWLEDGED, FINISHED, Job
from memcastle.model.text import shorten

app = typer.Typer(help="See, pause, resume, cancel and retry jobs.")

Id = Annotated[str, typer.Argument(metavar="ID")]

_STOP_SECS = 5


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

    def lines() -> Iterator[Line]:
        rows = [
            (
                dim(job.id),
                job_text.status(job),
                time_ago(job.created_at),
                shorten(" ".join(map(abbreviate_home, job.title.split(" ", 1))), 48),
            )
            for job in jobs
        ]
        yield from table(rows, ("ID", "STATUS", "CREATED", "JOB"), if_empty="There are no jobs.")

    terminal.answer(jobs, lines)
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
    terminal.answer(job, lambda: job_text.details(job))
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
    if (job := terminal.castle.jobs.get(id)).status not in FINISHED:
        terminal.confirm(f"Cancel `{job.title}`?", yes)
    _acknowledge("cancel", terminal.castle.jobs.cancel(id))


@app.command()
def retry(id: Id) -> None:
    """Queue a failed job again. It goes on from where it stopped."""
    _acknowledge("retry", terminal.castle.jobs.retry(id))


def _acknowledge(action: str, job: Job) -> None:
    if job.pause_requested or job.cancel_requested:
        job = terminal.castle.jobs.wait(job.id, _STOP_SECS)
    state = "has been asked to stop" if job.pause_requested or job.cancel_requested else f"is {job.status}"
    terminal.answer({"status": ACKNOWLEDGED[action], "job": job}, lambda: [f"The job {state}."])
    mention_daemon(job)
