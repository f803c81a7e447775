"""`memcastle extract`: find the entities and facts in drawers."""

from collections.abc import Iterator
from typing import Annotated

import typer

from memcastle.cli.daemon_client import mention_daemon
from memcastle.cli.options import Detach
from memcastle.cli.progress import ProgressDisplay
from memcastle.cli.terminal import terminal
from memcastle.cli.text import Line, bold, dim, good, warn
from memcastle.model.extraction import BUILT_IN
from memcastle.model.jobs import Job
from memcastle.model.text import count


def extract(
    wing: Annotated[str | None, typer.Option(metavar="NAME", help="Only this wing.")] = None,
    project: Annotated[str | None, typer.Option(metavar="NAME", help="Only this project.")] = None,
    refresh: Annotated[
        bool, typer.Option("--refresh", help="Delete what was extracted before, and read the drawers again.")
    ] = False,
    detach: Detach = False,
) -> None:
    """Find the people, projects, tools and facts in what is stored.

    It needs no model, and no text leaves this machine unless `extraction.provider` names a server or a command.
    Ctrl-C is safe, and the daemon does this by itself.
    """
    with ProgressDisplay("Extracting") as display:
        job = terminal.castle.extract(wing=wing, project=project, refresh=refresh, detach=detach, observer=display)
    terminal.answer(job, lambda: _outcome_lines(job))
    mention_daemon(job)


def _outcome_lines(job: Job) -> Iterator[Line]:
    result = job.result
    if not (result and job.completed_at and job.started_at):
        yield ["Queued as job ", bold(job.id)]
        return
    if result["drawers"]:
        seconds = (job.completed_at - job.started_at).total_seconds()
        yield [good("Read"), " ", bold(count(result["drawers"], "drawer")), dim(f" in {seconds:.1f} s")]
        for extractor, drawers in result["extractors"].items():
            if extractor != BUILT_IN:
                yield f"  {drawers:,} of them with {extractor}"
        yield f"  Found {count(result['entities'], 'mention')} and {count(result['relations'], 'fact')}"
        yield dim("  `memcastle entity list` shows who and what is mentioned.")
    elif not result["failed"]:
        yield "No drawer is waiting to be read."
    if result["failed"]:
        yield warn(f"{count(result['failed'], 'drawer')} could not be read. Run this again to try once more.")
