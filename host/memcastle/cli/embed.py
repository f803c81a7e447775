"""`memcastle embed`: give drawers their vectors."""

from collections.abc import Iterator
from typing import Annotated

import typer

from memcastle.cli.daemon_client import mention_daemon
from memcastle.cli.options import Detach
from memcastle.cli.progress import ProgressDisplay
from memcastle.cli.terminal import terminal
from memcastle.cli.text import Line, bold, dim, good
from memcastle.model.jobs import Job
from memcastle.model.text import count


def embed(
    wing: Annotated[str | None, typer.Option(metavar="NAME", help="Only this wing.")] = None,
    refresh: Annotated[
        str, typer.Option(metavar="WHAT", help="missing; stale also deletes other models' vectors; all starts again.")
    ] = "missing",
    detach: Detach = False,
) -> None:
    """Give drawers vectors, so that search goes by meaning too.

    The first run fetches a model of 23 MB. Ctrl-C is safe, and the daemon does this by itself.
    """
    with ProgressDisplay("Embedding") as display:
        job = terminal.castle.embed(wing=wing, refresh=refresh, detach=detach, observer=display)
    terminal.answer(job, lambda: _outcome_lines(job))
    mention_daemon(job)


def _outcome_lines(job: Job) -> Iterator[Line]:
    result = job.result
    if not (result and job.completed_at and job.started_at):
        yield ["Queued as job ", bold(job.id)]
    elif result["drawers"]:
        seconds = (job.completed_at - job.started_at).total_seconds()
        yield [good("Embedded"), " ", bold(count(result["drawers"], "drawer")), dim(f" in {seconds:.1f} s")]
        yield f"  {count(result['passages'], 'passage')}, {result['embedded']:,} of them new to {result['model']}"
    else:
        yield "No drawer is waiting to be embedded."
