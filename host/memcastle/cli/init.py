"""`memcastle init`: find the agents' history on this machine, and mine it."""

import sys
import textwrap
from collections.abc import Iterator, Sequence
from typing import Annotated, Any

import typer

from memcastle.catalog.discovery import Discovery
from memcastle.cli import integration_steps
from memcastle.cli.daemon_client import offer_daemon, saved_line
from memcastle.cli.options import Yes
from memcastle.cli.side_by_side import Mine, mine_side_by_side
from memcastle.cli.source_text import where_text_goes
from memcastle.cli.terminal import print_json, terminal, write
from memcastle.cli.text import (
    Line,
    abbreviate_home,
    accent,
    bad,
    bold,
    bullet,
    dim,
    good,
    line_width,
    local_time,
    size_text,
    table,
    warn,
)
from memcastle.model.text import count, shorten
from memcastle.services.first_find import FirstFind
from memcastle.services.setup import FirstMine

_FOLDERS_SHOWN = 3
_SKIP_REASONS_SHOWN = 3
_EXCERPT_LINES = 3
_HIT_INDENT = "    "
_MORE_COMMANDS = [
    ("memcastle mine ~/project", "a folder"),
    ("memcastle mine git ~/project", "its commits"),
    ("memcastle mine documents ~/papers", "PDF, DOCX and HTML files"),
    ("memcastle mine github owner/repo", "issues and pull requests"),
    ("memcastle mine chatgpt export.zip", "a ChatGPT export; see also `claude-ai` and `slack`"),
    ('memcastle note "what you decided"', "a note"),
    ("memcastle integration install", "what your agents learn, as they work"),
]


def init(
    yes: Yes = False,
    watch: Annotated[
        bool, typer.Option("--watch", help="Also have the daemon mine new history as it is written.")
    ] = False,
    integrate: Annotated[bool, typer.Option("--integrate", help="Also wire memcastle into every agent found.")] = False,
) -> None:
    """Find your agents' history on this machine, and mine it."""
    castle = terminal.castle
    found = castle.sources.discover()
    if not found:
        attempts = _offer_integration(integrate=integrate, yes=yes)
        terminal.answer({"found": [], "mined": [], "first_find": None, "integrations": attempts}, _nothing_found_lines)
        if integration_steps.print_failures(attempts):
            raise typer.Exit(1)
        return
    if not terminal.wants_json:
        write(sys.stdout, _found_lines(found))
    elif terminal.can_ask:
        terminal.tell(*_found_lines(found))
    them = "it" if len(found) == 1 else "them all"
    if not yes and not terminal.ask(f"Enable and mine {them}? {where_text_goes(castle.config.settings)}"):
        attempts = _offer_integration(integrate=True, yes=False) if integrate else []
        if terminal.wants_json:
            print_json({"found": found, "mined": [], "first_find": None, "integrations": attempts})
        outcome = "Nothing was mined" if attempts else "Nothing was changed"
        terminal.tell(f"{outcome}. `memcastle init --yes` mines them all, and `memcastle mine SOURCE` one.")
        if integration_steps.print_failures(attempts):
            raise typer.Exit(1)
        return

    mined = _mine_all([discovery.source for discovery in found])
    answer: dict[str, Any] = {"found": found, "mined": mined}
    mined_sources = [outcome.source for outcome in mined if outcome.job]
    if mined_sources and not watch and not yes:
        watch = terminal.ask("Keep it fresh, by mining new history as it is written?")
    if mined_sources and watch:
        triggers = []
        for source in mined_sources:
            triggers += castle.setup.keep_fresh(source)
        answer["triggers"] = triggers
        terminal.tell(*map(saved_line, triggers))
        offer_daemon()
    attempts = _offer_integration(integrate=integrate, yes=yes)
    find = castle.setup.first_find(mined_sources) if mined_sources else None
    terminal.answer(answer | {"first_find": find, "integrations": attempts}, lambda: _closing_lines(find))
    if integration_steps.print_failures(attempts) or any(outcome.error for outcome in mined):
        raise typer.Exit(1)


def _offer_integration(*, integrate: bool, yes: bool) -> list[integration_steps.Attempt]:
    """Install memcastle in the agents on this machine that lack it, if the user asked for that or agrees now."""
    unwired = [info for info in terminal.castle.integrations.list() if info.found and info.state == "not_installed"]
    if not unwired:
        return []
    question = f"Wire memcastle into {', '.join(info.agent for info in unwired)}, so that they remember by themselves?"
    # `--yes` agrees to mining, and has never changed another program's settings.
    if not integrate and (yes or not terminal.ask(question)):
        return []
    attempts = integration_steps.install([info.id for info in unwired], recall=None, dry_run=False, yes=yes)
    if not terminal.wants_json:
        write(sys.stdout, integration_steps.outcome_lines(attempts, were_shown=integration_steps.is_interactive(yes)))
    return attempts


def _mine_all(sources: Sequence[str]) -> list[FirstMine]:
    """Mine the sources side by side, and show how each went as soon as it has."""
    width = max(map(len, sources))
    setup = terminal.castle.setup

    def show(outcome: FirstMine) -> None:
        if not terminal.wants_json:
            write(sys.stdout, [_outcome_line(outcome, width)])

    mines = [Mine(source, source) for source in sources]
    return mine_side_by_side(mines, lambda source, observer: setup.mine(source, observer=observer), show)


def _nothing_found_lines() -> list[Line]:
    return ["No agent's history was found on this machine.", "", *_more_commands_lines()]


def _found_lines(found: Sequence[Discovery]) -> Iterator[Line]:
    yield bold("Found on this machine:")
    for discovery in found:
        amount = f"{count(discovery.files, 'file')}, {size_text(discovery.bytes)}"
        yield ""
        yield [bold(discovery.source), f"  {discovery.description}", dim(f"  {amount}")]
        yield from map(bullet, _brief_permissions(discovery.allowed))
    yield ""


def _brief_permissions(allowed: Sequence[str]) -> list[str]:
    """Return what a source may do, with the folders that it reads first, and a long list of them cut short."""
    reads = []
    others = []
    for permission in allowed:
        if permission.startswith("Read "):
            reads.append(f"Read {abbreviate_home(permission.removeprefix('Read '))}")
        else:
            others.append(permission)
    left_out = len(reads) - _FOLDERS_SHOWN
    if left_out > 1:  # A single one takes no more room than the line that would count it.
        reads = [*reads[:_FOLDERS_SHOWN], f"Read {left_out} more such places"]
    return reads + others


def _outcome_line(outcome: FirstMine, width: int) -> Line:
    name = bold(outcome.source.ljust(width))
    if outcome.error:
        return [bad("✗ "), name, warn(f"  {outcome.error.message}. {outcome.error.help}")]
    assert outcome.job and outcome.job.result
    result = outcome.job.result
    if not (result["documents"] or result["unchanged"]):
        reasons = ", ".join(skip["reason"] for skip in result["skips"][:_SKIP_REASONS_SHOWN])
        return [warn("- "), name, f"  nothing to file: {reasons}" if reasons else "  nothing to file"]
    unchanged = f", {result['unchanged']:,} already there" if result["unchanged"] else ""
    skipped = dim(f"; {result['skipped']:,} skipped") if result["skipped"] else ""
    return [good("✓ "), name, f"  {count(result['documents'], 'document')} filed{unchanged}", skipped]


def _closing_lines(find: FirstFind | None) -> Iterator[Line]:
    drawers = terminal.castle.status().store.drawers
    yield ""
    if find:
        yield f"Your palace holds {count(drawers, 'drawer')}. Here is something from your own history:"
        yield from _find_lines(find)
    elif drawers:
        yield f"Your palace holds {count(drawers, 'drawer')}. Ask it something:"
        yield ["  ", bold("memcastle search WORDS")]
    else:
        yield "Your palace is still empty."
    yield ""
    yield from _more_commands_lines()


def _find_lines(find: FirstFind) -> Iterator[Line]:
    """Yield the search, the hit that it gives, and the commands that read on from there."""
    drawer = find.hit.drawer
    width = line_width() - len(_HIT_INDENT)
    yield ""
    yield ["  ", bold(f'memcastle search "{find.query}"')]
    yield ""
    yield [_HIT_INDENT, accent(shorten(find.subject, width))]
    yield [_HIT_INDENT, dim(f"{drawer.wing_name}/{drawer.room_name} · {local_time(drawer.valid_from)}")]
    for line in textwrap.wrap(find.answer or find.hit.snippet, width, max_lines=_EXCERPT_LINES, placeholder=" …"):
        yield [_HIT_INDENT, line]
    if not terminal.castle.threads.are_readable:
        return
    yield ""
    yield "To read on:"
    commands = [(f"memcastle show {drawer.short_id}", "that conversation"), ("memcastle timeline", "all, newest first")]
    yield from table(((bold(command), dim(what)) for command, what in commands), indent="  ")


def _more_commands_lines() -> Iterator[Line]:
    yield "To add more:"
    yield from table(((command, dim(what)) for command, what in _MORE_COMMANDS), indent="  ")
