"""`memcastle mine`."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Annotated, Any

import typer

from memcastle.catalog.entries import DEFAULT_SOURCE
from memcastle.cli.attending import mention_daemon, offer_daemon, saved_line
from memcastle.cli.job_text import summary
from memcastle.cli.options import Detach, Full, Priority, place_and_options
from memcastle.cli.progress import Watcher
from memcastle.cli.source_text import permission_lines
from memcastle.cli.terminal import terminal, usage
from memcastle.cli.text import Line, bold, homely
from memcastle.model.errors import MemcastleError, NotFound
from memcastle.model.jobs import Job
from memcastle.model.text import did_you_mean


def mine(
    words: Annotated[list[str], typer.Argument(metavar="(PATH | SOURCE [PLACE]) [KEY=VALUE]...")],
    wing: Annotated[
        str | None, typer.Option(metavar="NAME", help="File into this wing, now and in later runs.")
    ] = None,
    full: Full = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Count what would change, and change nothing.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Agree to a large retirement, or to a new folder.")] = False,
    detach: Detach = False,
    priority: Priority = 0,
    watch: Annotated[bool, typer.Option("--watch", help="Also have the daemon mine it when its files change.")] = False,
    every: Annotated[
        str | None, typer.Option(metavar="DURATION", help="Also have the daemon mine it this often, such as 1h.")
    ] = None,
) -> None:
    """Mine a folder, or any other source, into the palace.

    \b
      memcastle mine ~/project include='*.md'
      memcastle mine github owner/repo since=2026-09

    A second run files only what has changed. `memcastle source show SOURCE` lists a source's options.
    """
    castle = terminal.castle
    source, locator, options = read_words(words, castle.sources.names())
    offer_to_enable(source)
    title = f"Mining {homely(locator or source)}"
    flags: dict[str, Any] = {"full": full, "yes": yes, "detach": detach, "priority": priority}
    if not watch and every is None:
        mining = partial(castle.mine, source, locator, options, wing=wing, dry_run=dry_run, **flags)
        run_and_show(title, lambda watcher: mining(observer=watcher))
        return
    if dry_run:
        raise usage("--dry-run saves nothing, so it goes with neither --watch nor --every", command="memcastle mine")
    triggers = castle.keep_fresh(
        source, locator, options, watch=watch, every=every, wing=wing, yes=yes, observer=Watcher()
    )
    miner = triggers[0].miner
    terminal.tell(*map(saved_line, triggers))
    run_and_show(title, lambda watcher: castle.miners.run(miner, observer=watcher, **flags), triggers=triggers)
    if not detach:
        offer_daemon()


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


def run_and_show(title: str, run: Callable[[Watcher], Job], **more: object) -> None:
    """`more` goes into the JSON answer."""
    try:
        with Watcher(title) as watcher:
            job = run(watcher)
    except MemcastleError as error:
        if (failed := error.job) and (terminal.wants_json or (failed.result or {}).get("documents")):
            terminal.answer(failed, lambda: summary(failed))
        raise
    terminal.answer(job.to_json() | more, lambda: outcome(job))
    mention_daemon(job)


def outcome(job: Job) -> Iterable[Line]:
    return [["Queued as job ", bold(job.id)]] if job.status == "queued" else summary(job)
