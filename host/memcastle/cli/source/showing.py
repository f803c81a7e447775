"""`source list`, `show`, `enable` and `disable`."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

import typer

from memcastle.catalog.entries import SourceInfo
from memcastle.cli.options import SourceName
from memcastle.cli.source_text import permission_lines, sign_in_line, signature_line, source_table, state_of
from memcastle.cli.terminal import terminal
from memcastle.cli.text import Line, abbreviate_home, bold, bullet, good, local_time, table, warn
from memcastle.model.text import count

app = typer.Typer()


@app.command("list")
def list_sources() -> None:
    """List the sources on this machine."""
    sources = terminal.castle.sources.list()
    terminal.answer(sources, lambda: source_table(sources))


@app.command()
def show(name: SourceName) -> None:
    """Show what a source may do, what its last run did, and the options that it takes."""
    info = terminal.castle.sources.show(name)
    terminal.answer(info, lambda: _details(info))


@app.command()
def enable(name: SourceName) -> None:
    """Allow a source to be mined."""
    info = terminal.castle.sources.enable(name)
    terminal.answer(info, lambda: [[good("Enabled "), bold(name), "."], *permission_lines(info.allowed, info.warnings)])


@app.command()
def disable(name: SourceName) -> None:
    """Keep a source from being mined. What it has filed stays."""
    info = terminal.castle.sources.disable(name)
    terminal.answer(info, lambda: [["Disabled ", bold(name), ". What it has filed stays."]])


def _details(info: SourceInfo) -> Iterator[Line]:
    yield [bold(info.name), f" {info.version}, ", state_of(info)]
    yield info.description
    if info.installed_from:
        yield f"Installed from {abbreviate_home(info.installed_from)}."
        yield signature_line(info.signed_by, info.signer_trusted)
    if info.unavailable_reason:
        yield warn(f"It cannot run: {info.unavailable_reason}.")
    yield from map(sign_in_line, info.auth)
    yield ""
    yield from permission_lines(info.allowed, info.warnings)
    if info.last_run:
        yield ""
        yield from _last_run(info.last_run)
    yield ""
    grammar = (" PLACE" if info.locator else "") + (" [KEY=VALUE ...]" if info.options else "")
    yield f"memcastle mine {info.name}{grammar}"
    place = [(bold("PLACE"), info.locator)] if info.locator else []
    yield from table([*place, *((bold(each["name"]), each["description"]) for each in info.options)], indent="  ")


def _last_run(run: dict[str, Any]) -> Iterator[Line]:
    yield f"Its last run, on {local_time(datetime.fromisoformat(run['at']))}:"
    did = [f"Read {count(uses, 'file')} in {abbreviate_home(folder)}" for folder, uses in run["folders"].items()]
    did += (f"Sent {count(uses, 'request')} to {origin}" for origin, uses in run["origins"].items())
    did += (f"Ran {program} {count(uses, 'time')}" for program, uses in run["programs"].items())
    yield from map(bullet, did or ["Asked the host for nothing that it got"])
    yield from (warn(bullet(f"Refused: {refusal}", "!")) for refusal in run["refused"])
