"""`memcastle embed`: give drawers their vectors, or test a profile."""

from collections.abc import Iterator
from typing import Annotated

import typer

from memcastle.cli.daemon_client import mention_daemon
from memcastle.cli.options import Detach
from memcastle.cli.progress import ProgressDisplay
from memcastle.cli.terminal import terminal, usage
from memcastle.cli.text import Line, abbreviate_home, bold, dim, good
from memcastle.model.jobs import Job
from memcastle.model.text import count

_COMMAND = "memcastle embed"


def embed(
    action: Annotated[str | None, typer.Argument(metavar="[test]")] = None,
    profile: Annotated[str | None, typer.Option(metavar="NAME", help="Use this profile, not the default.")] = None,
    wing: Annotated[str | None, typer.Option(metavar="NAME", help="Only this wing.")] = None,
    refresh: Annotated[
        str,
        typer.Option(
            metavar="WHAT", help="missing; stale also deletes vectors that no profile uses; all starts this one again."
        ),
    ] = "missing",
    detach: Detach = False,
    text: Annotated[str | None, typer.Option("--text", metavar="TEXT", help="What `embed test` is to embed.")] = None,
) -> None:
    """Store a language model's vectors for search. It is optional.

    The first run fetches a model of 23 MB. Ctrl-C is safe, and the daemon does this by itself. `embed test` has the
    provider embed one text, checks the answer, and stores nothing.
    """
    if action is not None:
        if action.lower() != "test":
            raise usage("`embed` takes no word but `test`", "Choose a profile with --profile. ", command=_COMMAND)
        if wing or detach or refresh != "missing":
            raise usage("`embed test` takes only --profile and --text", command=_COMMAND)
        _test(profile, text)
        return
    if text is not None:
        raise usage("--text goes with `embed test`", command=_COMMAND)
    with ProgressDisplay("Embedding") as display:
        job = terminal.castle.embed(profile=profile, wing=wing, refresh=refresh, detach=detach, observer=display)
    terminal.answer(job, lambda: _outcome_lines(job))
    mention_daemon(job)


def _test(profile: str | None, text: str | None) -> None:
    test = terminal.castle.embed_test(text, profile=profile, observer=ProgressDisplay())
    answer = f"{abbreviate_home(test.model)} gave a vector of {count(test.dimensions, 'dimension')}"
    line: Line = [good("✓ "), "The profile ", bold(test.profile), f" works: {answer}", dim(f" in {test.seconds:.2f} s")]
    terminal.answer(test, lambda: [line])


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
