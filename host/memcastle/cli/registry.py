"""`memcastle registry`: add, list and remove the registries of sources."""

from collections.abc import Iterator, Sequence
from typing import Annotated

import typer

from memcastle.cli.terminal import terminal, usage
from memcastle.cli.text import Line, Part, abbreviate_home, good, table, warn
from memcastle.services.sources.registries import RegistryInfo
from memcastle_registry.locations import INDEX_FILE

app = typer.Typer(help="Choose where sources are looked for, and whose signatures you trust.")


@app.command()
def add(
    location: Annotated[str, typer.Argument(metavar="(FOLDER | URL)")],
    key: Annotated[
        list[str] | None, typer.Option(metavar="PUBLIC_KEY", help="Trust this key, or the one in a .pub file.")
    ] = None,
) -> None:
    """Add a registry, after those that you have."""
    added = terminal.castle.registries.add(location, key or ())
    terminal.answer(added, lambda: [[f"Added {_place(added)}: ", _signers(added)]])


@app.command("list")
def list_registries() -> None:
    """List the registries in the order in which they are asked."""
    registries = terminal.castle.registries.list()
    terminal.answer(registries, lambda: _registry_lines(registries))


@app.command()
def remove(
    location: Annotated[str | None, typer.Argument(metavar="[FOLDER | URL]")] = None,
    key: Annotated[str | None, typer.Option(metavar="KEY_OR_ID", help="Stop trusting this key.")] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", hidden=True)] = False,
) -> None:
    """Remove a registry with the keys that were trusted for it, or one key. Sources stay installed."""
    if (location is None) == (key is None):
        raise usage("name a registry, or a key with --key", command="memcastle registry remove")
    if key:
        terminal.castle.registries.distrust(key)
    else:
        terminal.castle.registries.remove(location or "")
    terminal.answer({"removed": location or key}, lambda: [f"Removed {location or key}."])


def _registry_lines(registries: Sequence[RegistryInfo]) -> Iterator[Line]:
    rows = [(_place(registry), _signers(registry)) for registry in registries]
    yield from table(rows, if_empty="There is no registry. Add one with `memcastle registry add`.")
    for key_id, key in terminal.castle.registries.trusted_keys().items():
        yield f"Trusted key {key_id}: {key}"


def _place(registry: RegistryInfo) -> str:
    """Return where a registry is, without the usual name of its index, which one with only plugins lacks."""
    return abbreviate_home(registry.location.removesuffix(f"/{INDEX_FILE}"))


def _signers(registry: RegistryInfo) -> Part:
    if registry.signed_by:
        return good(f"signed by {', '.join(registry.signed_by)}")
    return warn("its index is not signed by a key that you trust")
