"""`memcastle init`."""

import re
from collections.abc import Iterator, Sequence
from typing import Annotated, Any

import typer

from memcastle.automation.triggers import Trigger
from memcastle.catalog.discovery import Discovery
from memcastle.cli.daemon_client import offer_daemon, saved_line
from memcastle.cli.options import Yes
from memcastle.cli.progress import ProgressDisplay
from memcastle.cli.terminal import terminal
from memcastle.cli.text import Line, abbreviate_home, bad, bold, bullet, dim, good, table, warn
from memcastle.model.errors import Conflict, MemcastleError, has_code
from memcastle.model.text import count

_UNWATCHED_EVERY = "15m"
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
    say = terminal.tell if terminal.wants_json else lambda *lines: terminal.answer(None, lambda: lines)
    if not found:
        terminal.answer(
            {"found": [], "mined": []}, lambda: ["No agent's history was found on this machine.", "", *_more()]
        )
        return
    if not terminal.wants_json or terminal.can_ask:
        say(*_found_lines(found))
    if not yes and not terminal.ask(
        f"Enable and mine {'it' if len(found) == 1 else 'them all'}? Nothing leaves this machine."
    ):
        terminal.answer({"found": found, "mined": []}, list)
        terminal.tell("Nothing was changed. `memcastle init --yes` mines them all, and `memcastle mine SOURCE` one.")
        return
    mined: list[dict[str, Any]] = []
    for each in found:
        mined.append(outcome := _mine(each.source))
        if not terminal.wants_json:
            say(_outcome_line(outcome, max(len(each.source) for each in found)))
    done = [outcome["source"] for outcome in mined if "job" in outcome]
    triggers = []
    if done and (watch or (not yes and terminal.ask("Keep it fresh, by mining new history as it is written?"))):
        triggers = [trigger for source in done for trigger in _keep_fresh(source)]
        terminal.tell(*map(saved_line, triggers))
        offer_daemon()
    terminal.answer({"found": found, "mined": mined} | ({"triggers": triggers} if triggers else {}), _closing_lines)
    if any("error" in outcome for outcome in mined):
        raise typer.Exit(1)


def _mine(source: str) -> dict[str, Any]:
    """One source that fails stops no other."""
    try:
        terminal.castle.sources.enable(source)
        with ProgressDisplay(f"Mining {source}") as display:
            return {"source": source, "job": terminal.castle.mine(source, observer=display)}
    except MemcastleError as error:
        return {"source": source, **error.to_json()}


def _keep_fresh(source: str) -> list[Trigger]:
    try:
        return terminal.castle.keep_fresh(source, watch=True)
    except Conflict as error:
        if not has_code(error, "trigger::not_activatable"):
            raise
        return terminal.castle.keep_fresh(source, every=_UNWATCHED_EVERY)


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


def _outcome_line(outcome: dict[str, Any], width: int) -> Line:
    name = bold(outcome["source"].ljust(width))
    if "error" in outcome:
        return [bad("✗ "), name, warn(f"  {outcome['error']}. {outcome['help']}")]
    result = outcome["job"].result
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
    # The longest words of a recent title make a first search that is sure to find something.
    titles = (each.source.origin.title or "" for each in castle.drawers.list(limit=20) if each.source.origin)
    words = max(
        (re.findall(r"[^\W\d_]{4,}", title) for title in titles), key=lambda each: min(len(each), 3), default=[]
    )
    chosen = sorted(words, key=len)[-3:]
    query = " ".join(word for word in dict.fromkeys(words) if word in chosen) or "what did we decide"
    yield ["  ", bold(f'memcastle search "{query}"')]
    yield ""
    yield from _more()


def _more() -> Iterator[Line]:
    yield "To add more:"
    yield from table(((command, dim(what)) for command, what in _MORE), indent="  ")
