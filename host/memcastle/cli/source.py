"""`memcastle source`."""

from collections.abc import Iterator, Sequence
from typing import Annotated

import typer

from memcastle.catalog.entries import SourceInfo
from memcastle.cli.terminal import terminal
from memcastle.cli.text import Line, Styled, bold, bullet, dim, good, table, warn

app = typer.Typer(help="See the sources that can be mined, and turn them on and off.")

Name = Annotated[str, typer.Argument(metavar="NAME")]


@app.command("list")
def list_sources() -> None:
    """List the sources on this machine."""
    sources = terminal.castle.sources.list()
    terminal.answer(sources, lambda: source_table(sources))


@app.command()
def show(name: Name) -> None:
    """Show what a source may do, and the options that it takes."""
    info = terminal.castle.sources.show(name)
    terminal.answer(info, lambda: _details(info))


@app.command()
def enable(name: Name) -> None:
    """Allow a source to be mined."""
    info = terminal.castle.sources.enable(name)
    terminal.answer(info, lambda: [[good("Enabled "), bold(name), "."], *permission_lines(info)])


@app.command()
def disable(name: Name) -> None:
    """Keep a source from being mined. What it has filed stays."""
    info = terminal.castle.sources.disable(name)
    terminal.answer(info, lambda: [["Disabled ", bold(name), ". What it has filed stays."]])


def source_table(sources: Sequence[SourceInfo]) -> Iterator[Line]:
    rows = (
        (bold(each.name), _state(each), each.version, each.origin, each.description)
        for each in sources
    )
    return table(rows, ("NAME", "STATE", "VERSION", "ORIGIN", "MINES"))


def permission_lines(info: SourceInfo) -> Iterator[Line]:
    yield "It may:" if info.allowed else "It needs no permissions."
    yield from map(bullet, info.allowed)


def _state(info: SourceInfo) -> Styled:
    return {"enabled": good, "unavailable": warn}.get(info.state, dim)(info.state)


def _details(info: SourceInfo) -> Iterator[Line]:
    yield [bold(info.name), f" {info.version}, {info.origin}, ", _state(info)]
    yield info.description
    if info.unavailable_reason:
        yield warn(f"It cannot run: {info.unavailable_reason}.")
    yield ""
    yield from permission_lines(info)
    yield ""
    grammar = (" PLACE" if info.locator else "") + (" [KEY=VALUE ...]" if info.options else "")
    yield f"memcastle mine {info.name}{grammar}"
    place = [(bold("PLACE"), info.locator)] if info.locator else []
    yield from table(
        [*place, *((bold(each["name"]), each["description"]) for each in info.options)], indent="  "
    )
