"""`memcastle init`."""

import sys
from collections.abc import Iterator, Sequence
from typing import Annotated, Any

import typer

from memcastle.catalog.discovery import Discovery
from memcastle.cli.daemon_client import offer_daemon, saved_line
from memcastle.cli.options import Yes
from memcastle.cli.progress import ProgressDisplay
from memcastle.cli.terminal import terminal, write
from memcastle.cli.text import Line, abbreviate_home, bad, bold, bullet, dim, good, table, warn
from memcastle.model.text import count
from memcastle.services.setup import FirstMine

_MORE = [
    ("memcastle mine ~/project", "a folder"),
    ("memcastle mine github owner/repo", "issues and pull requests"),
    ("memcastle mine chatgpt export.zip", "a ChatGPT export; `slack` reads Slack's"),
    ('memcastle note "what you decided"', "a note"),
]


def init(
    yes: Yes = False,
    watch: Annotated[
        bool, typer.Option("--watch", help="Also have the daemon mine new history as it is written.")
    ] = False,
) -> None:
    """Find your agents' history on this machine, and mine it."""
    castle = terminal.castle
    found = castle.sources.discover()
    if not found:
        terminal.answer({"found": [], "mined": []}, _nothing_found_lines)
        return
    if not terminal.wants_json:
        write(sys.stdout, _found_lines(found))
    elif terminal.can_ask:
        terminal.tell(*_found_lines(found))
    them = "it" if len(found) == 1 else "them all"
    if not yes and not terminal.ask(f"Enable and mine {them}? Nothing leaves this machine."):
        terminal.answer({"found": found, "mined": []}, list)
        terminal.tell("Nothing was changed. `memcastle init --yes` mines them all, and `memcastle mine SOURCE` one.")
        return

    mined = _mine_all([discovery.source for discovery in found])
    answer: dict[str, Any] = {"found": found, "mined": mined}
    filled = [outcome.source for outcome in mined if outcome.job]
    if filled and not watch and not yes:
        watch = terminal.ask("Keep it fresh, by mining new history as it is written?")
    if filled and watch:
        triggers = [trigger for source in filled for trigger in castle.setup.keep_fresh(source)]
        answer["triggers"] = triggers
        terminal.tell(*map(saved_line, triggers))
        offer_daemon()
    terminal.answer(answer, _closing_lines)
    if any(outcome.error for outcome in mined):
        raise typer.Exit(1)


def _mine_all(sources: Sequence[str]) -> list[FirstMine]:
    """Mine each source in turn, and show how it went as soon as it has."""
    width = max(map(len, sources))
    mined = []
    for source in sources:
        with ProgressDisplay(f"Mining {source}") as display:
            outcome = terminal.castle.setup.mine(source, observer=display)
        if not terminal.wants_json:
            write(sys.stdout, [_outcome_line(outcome, width)])
        mined.append(outcome)
    return mined


def _nothing_found_lines() -> list[Line]:
    return ["No agent's history was found on this machine.", "", *_more()]


def _found_lines(found: Sequence[Discovery]) -> Iterator[Line]:
    yield bold("Found on this machine:")
    for each in found:
        yield ""
        yield [bold(each.source), f"  {each.description}", dim(f"  {count(each.files, 'file')}, {_size(each.bytes)}")]
        reads = [f"Read {abbreviate_home(line[5:])}" for line in each.allowed if line.startswith("Read ")]
        reads[3:] = [f"Read {len(reads) - 3} more such folders"] if len(reads) > 4 else reads[3:]
        yield from map(bullet, [*reads, *(line for line in each.allowed if not line.startswith("Read "))])
    yield ""


def _size(size: int) -> str:
    for unit, name in ((1e9, "GB"), (1e6, "MB"), (1e3, "kB")):
        if size >= unit:
            return f"{size / unit:.1f} {name}"
    return count(size, "byte")


def _outcome_line(outcome: FirstMine, width: int) -> Line:
    name = bold(outcome.source.ljust(width))
    if outcome.error:
        return [bad("✗ "), name, warn(f"  {outcome.error.message}. {outcome.error.help}")]
    assert outcome.job and outcome.job.result
    result = outcome.job.result
    if not (result["documents"] or result["unchanged"]):
        reasons = ", ".join(skip["reason"] for skip in result["skips"][:3])
        return [warn("- "), name, f"  nothing to file{reasons and ': '}{reasons}"]
    known = f", {result['unchanged']:,} already there" if result["unchanged"] else ""
    skipped = dim(f"; {result['skipped']:,} skipped") if result["skipped"] else ""
    return [good("✓ "), name, f"  {count(result['documents'], 'document')} filed{known}", skipped]


def _closing_lines() -> Iterator[Line]:
    castle = terminal.castle
    yield ""
    store = castle.status().store
    yield f"Your palace holds {count(store.drawers, 'drawer')}. Ask it something:"
    query = castle.setup.suggest_query()
    yield ["  ", bold(f'memcastle search "{query}"')]
    yield ""
    yield from _more()


def _more() -> Iterator[Line]:
    yield "To add more:"
    yield from table(((command, dim(what)) for command, what in _MORE), indent="  ")
