"""What the commands that run a source share."""

import os
import re
from collections.abc import Callable, Iterable, Sequence

from memcastle.catalog.entries import DEFAULT_SOURCE
from memcastle.cli.daemon_client import mention_daemon
from memcastle.cli.job_text import summary
from memcastle.cli.options import place_and_options
from memcastle.cli.progress import ProgressDisplay
from memcastle.cli.source_text import permission_lines
from memcastle.cli.terminal import terminal
from memcastle.cli.text import Line, bold
from memcastle.model.errors import MemcastleError, NotFound
from memcastle.model.jobs import Job
from memcastle.model.text import did_you_mean


def read_words(words: Sequence[str], sources: Sequence[str]) -> tuple[str, str | None, dict[str, str]]:
    first, *rest = words
    source, places = first, []
    if first not in sources:
        if not (re.search(r"^[.~]|[/A-Z]", first) or os.path.exists(first)):
            raise NotFound(
                "source::not_found",
                f"{first!r} is neither a source nor a folder",
                f"{did_you_mean(first, sources)}The sources are: {', '.join(sources)}.",
            )
        source, places = DEFAULT_SOURCE, [first]
    return source, *place_and_options(rest, "mine", *places)


def offer_to_enable(source: str) -> None:
    if terminal.can_ask and (info := terminal.castle.sources.show(source)).state in ("installed", "disabled"):
        terminal.tell(f"{source} is not enabled.", *permission_lines(info.allowed, info.warnings))
        if terminal.ask(f"Enable {source}?"):
            terminal.castle.sources.enable(source)


def run_and_show(title: str, run: Callable[[ProgressDisplay], Job], **more: object) -> None:
    """`more` goes into the JSON answer."""
    try:
        with ProgressDisplay(title) as display:
            job = run(display)
    except MemcastleError as error:
        if (failed := error.job) and (terminal.wants_json or (failed.result or {}).get("documents")):
            terminal.answer(failed, lambda: summary(failed))
        raise
    terminal.answer(job.to_json() | more, lambda: outcome(job))
    mention_daemon(job)


def outcome(job: Job) -> Iterable[Line]:
    return [["Queued as job ", bold(job.id)]] if job.status == "queued" else summary(job)
