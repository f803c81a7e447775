"""`memcastle mine`."""

import os
import re
from collections.abc import Iterator, Sequence
from typing import Annotated

import typer

from memcastle.catalog.entries import DEFAULT_SOURCE
from memcastle.cli.options import place_and_options
from memcastle.cli.progress import Watcher
from memcastle.cli.source_text import permission_lines
from memcastle.cli.terminal import terminal
from memcastle.cli.text import Line, bold, dim, good, homely, line_width, table, warn
from memcastle.model.errors import MemcastleError, NotFound
from memcastle.model.jobs import Job
from memcastle.model.text import did_you_mean, shorten


def mine(
    words: Annotated[list[str], typer.Argument(metavar="(PATH | SOURCE [PLACE]) [KEY=VALUE]...")],
    wing: Annotated[
        str | None, typer.Option(metavar="NAME", help="File into this wing, now and in later runs.")
    ] = None,
    full: Annotated[
        bool, typer.Option("--full", help="Ignore the cursor, and look for deletions.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Count what would change, and change nothing.")
    ] = False,
    yes: Annotated[
        bool, typer.Option("--yes", "-y", help="Agree to a large retirement, or to a new folder.")
    ] = False,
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
    try:
        with Watcher(f"Mining {homely(locator or source)}") as watcher:
            job = castle.mine(
                source,
                locator,
                options,
                wing=wing,
                full=full,
                dry_run=dry_run,
                yes=yes,
                observer=watcher,
            )
    except MemcastleError as error:
        if (failed := error.job) and (
            terminal.wants_json or (failed.result or {}).get("documents")
        ):
            terminal.answer(failed, lambda: summary(failed))
        raise
    terminal.answer(job, lambda: summary(job))


def read_words(
    words: Sequence[str], sources: Sequence[str]
) -> tuple[str, str | None, dict[str, str]]:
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
    if terminal.can_ask and (info := terminal.castle.sources.show(source)).state in (
        "installed",
        "disabled",
    ):
        terminal.tell(f"{source} is not enabled.", *permission_lines(info.allowed, info.warnings))
        if terminal.ask(f"Enable {source}?"):
            terminal.castle.sources.enable(source)


def summary(job: Job) -> Iterator[Line]:
    assert job.result and job.started_at and job.completed_at
    result, kind = job.result, job.kind
    seconds = (job.completed_at - job.started_at).total_seconds()
    verb = (
        warn("Stopped mining")
        if job.error
        else good("Would mine" if result["dry_run"] else "Mined")
    )
    place = kind.get("path") or f"{kind['source']} {kind['locator'] or ''}".strip()
    yield [verb, " ", bold(homely(place)), dim(f" in {seconds:.1f} s")]

    def counted(**words: str) -> str:
        return ", ".join(f"{result[key]:,} {word}" for key, word in words.items() if result[key])

    documents = counted(
        documents="filed", unchanged="unchanged", removed="removed", filtered="filtered out"
    )
    rows = [
        ("Documents", documents or "nothing new"),
        (
            "Drawers",
            counted(created="created", superseded="replaced", retired="retired") or "no change",
        ),
    ]
    for number, skip in enumerate(result["skips"]):
        head = f"{skip['count']:,} × {skip['reason']}"
        rows.append(
            (
                "" if number else "Skipped",
                head + _examples(skip, place, line_width() - 15 - len(head)),
            )
        )
    yield from table([(dim(label), text) for label, text in rows], indent="  ")
    if result["truncated"]:
        yield "It stopped at `mining.max_documents`: run it again for more."


def _examples(skip: dict[str, list[dict[str, str]]], place: str, room: int) -> str:
    examples = skip["examples"]
    if not examples:
        return ""
    names = [each["item"].removeprefix(place + "/") for each in examples]
    detail = examples[0]["detail"].partition("\n")[0]
    if terminal.verbosity:
        return "".join(
            f"\n      {name} {each['detail']}" for name, each in zip(names, examples, strict=True)
        )
    return ": " + shorten(
        f"{names[0]} ({detail})" if detail and len(names) == 1 else ", ".join(names), max(room, 20)
    )
