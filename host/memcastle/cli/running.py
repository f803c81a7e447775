"""The steps that `mine`, `reconcile` and `miner` share: choose a source, run it, and show the job."""

from collections.abc import Callable, Iterable

from memcastle.cli.daemon_client import mention_daemon
from memcastle.cli.job_text import summary_lines
from memcastle.cli.progress import ProgressDisplay
from memcastle.cli.terminal import terminal
from memcastle.cli.text import Line, bold
from memcastle.model.errors import MemcastleError
from memcastle.model.jobs import Job


def offer_to_enable(source: str) -> None:
    """If the source is not enabled and a person is there to ask, show what it may do and offer to enable it."""
    if not terminal.can_ask:
        return
    info = terminal.castle.sources.show(source)
    if info.state in ("installed", "disabled"):
        from memcastle.cli.source_text import permission_lines  # Spares other runs its start-up time.

        terminal.tell(f"{source} is not enabled.", *permission_lines(info.allowed, info.warnings))
        if terminal.ask(f"Enable {source}?"):
            terminal.castle.sources.enable(source)


def run_and_show(title: str, run: Callable[[ProgressDisplay], Job], **extra_json: object) -> None:
    """Call `run` under a progress bar, and print the job that it returns, with `extra_json` added to its JSON.

    A job that fails is printed before its error is raised: always as JSON, and as text if it filed anything.
    """
    try:
        with ProgressDisplay(title) as display:
            job = run(display)
    except MemcastleError as error:
        failed = error.job
        if failed is not None:
            has_filed = failed.result and failed.result.get("documents")
            if terminal.wants_json or has_filed:
                terminal.answer(failed, lambda: summary_lines(failed))
        raise
    terminal.answer(job.to_json() | extra_json, lambda: outcome_lines(job))
    mention_daemon(job)


def outcome_lines(job: Job) -> Iterable[Line]:
    """Return the lines that say that a mine job was queued, or else what it did."""
    if job.status == "queued":
        return [["Queued as job ", bold(job.id)]]
    return summary_lines(job)
