"""`source search`, `install`, `update` and `remove`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from memcastle.catalog.withdrawals import withdrawal_help
from memcastle.cli.options import SourceName, Yes
from memcastle.cli.progress import ProgressDisplay
from memcastle.cli.source_text import permission_changes, permission_lines, signature_line
from memcastle.cli.terminal import terminal
from memcastle.cli.text import Line, abbreviate_home, bold, bullet, dim, good, table, warn
from memcastle.model.errors import MemcastleError

if TYPE_CHECKING:
    from memcastle.catalog.offers import ConsentCallback, Offer
    from memcastle.services.sources.package_updates import Update
    from memcastle.services.sources.packages import Installed

app = typer.Typer()

Registry = Annotated[str | None, typer.Option(metavar="LOCATION", help="Look in this registry alone.")]
Consent = Annotated[str | None, typer.Option(metavar="DIGEST", help="Agree to exactly these permissions.")]
Agreed = Annotated[bool, typer.Option("--yes", "-y", help="Agree to whatever it asks for.")]


@app.command()
def search(query: Annotated[str, typer.Argument(metavar="[QUERY]")] = "", registry: Registry = None) -> None:
    """Look for sources by name or description."""
    found = terminal.castle.packages.search(query, registry=registry, observer=ProgressDisplay())
    rows = [
        (
            bold(entry.name),
            entry.version or "none",
            dim("included") if entry.registry is None else good(entry.installed or ""),
            entry.description,
        )
        for entry in found.entries
    ]
    terminal.answer(found, lambda: table(rows, ("NAME", "VERSION", "INSTALLED", "MINES"), if_empty="Nothing matches."))
    for warning in found.warnings:
        terminal.warn(warning)


@app.command()
def install(
    target: Annotated[str, typer.Argument(metavar="(NAME[@VERSION] | ARCHIVE | ./FOLDER)")],
    registry: Registry = None,
    enable: Annotated[bool, typer.Option("--enable", help="Enable it too.")] = False,
    yes: Agreed = False,
    consent: Consent = None,
) -> None:
    """Install a source, once you have agreed to what it may do."""
    is_interactive = not (yes or consent) and terminal.can_ask
    installed = terminal.castle.packages.install(
        target, registry=registry, consent=consent or _consent_callback(yes), enable=enable, observer=ProgressDisplay()
    )
    terminal.answer(installed, lambda: _installed_lines(installed, show_permissions=not is_interactive))


@app.command()
def update(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]")] = None,
    check: Annotated[bool, typer.Option("--check", help="Only say what could be updated.")] = False,
    yes: Agreed = False,
    consent: Consent = None,
) -> None:
    """Update sources from their registries. New permissions need your consent."""
    updates = terminal.castle.packages.update(
        name, check=check, consent=consent or _consent_callback(yes), observer=ProgressDisplay()
    )
    lines: list[Line] = []
    for outcome in updates:
        lines += _update_lines(outcome)
    terminal.answer(updates, lambda: lines or ["No source was installed from a registry."])
    for outcome in updates:
        if outcome.error:
            raise outcome.error


@app.command()
def remove(name: SourceName, yes: Yes = False) -> None:
    """Remove a source and its credentials. What it has filed stays."""
    info = terminal.castle.sources.show(name)
    if info.installed_from and info.origin != "plugin":  # Any other is refused, so there is nothing to ask.
        terminal.confirm(f"Remove {name} and its credentials?", yes)
    terminal.castle.packages.remove(name)
    lines = [f"Removed {name}. To erase what it filed: `memcastle forget {name}`."]
    if terminal.castle.sources.gives_way(name):
        lines.append(
            f"The name now means memcastle's own {name}. If you enable that and mine the same places, "
            "it takes over what was filed there, and may retire what it does not read."
        )
    terminal.answer({"removed": name}, lambda: lines)


def _consent_callback(yes: bool) -> "ConsentCallback":
    """Return the function that answers an offer: with its digest to agree, or with `None` if nobody can be asked."""

    def agree(offer: "Offer") -> str | None:
        if yes:
            return offer.consent_digest
        if not terminal.can_ask:
            return None
        terminal.tell(*_offer_lines(offer))
        verb = "Replace" if offer.replaces else "Install"
        if not terminal.ask(f"{verb} {offer.package.name}?"):
            raise MemcastleError(
                "cli::aborted",
                f"you declined {offer.package.name} {offer.package.version}",
                "Run it again to be asked again.",
            )
        return offer.consent_digest

    return agree


def _offer_lines(offer: "Offer") -> Iterator[Line]:
    about = offer.package.manifest.source
    yield [bold(f"{about.name} {about.version}"), f": {about.description}"]
    yield f"From {abbreviate_home(offer.provenance.location or '')}."
    yield signature_line(offer.provenance.signed_by)
    yield from permission_lines(offer.allowed, offer.warnings)
    if offer.replaces:
        yield f"Compared with {offer.replaces.manifest.source.version}, which you have:"
        yield from permission_changes(offer.added, offer.dropped) or [bullet("Nothing in that list is new.")]


def _installed_lines(installed: "Installed", show_permissions: bool) -> Iterator[Line]:
    """Yield what was installed, and what to run next. A user who was asked has seen the permissions already."""
    info = installed.source
    if installed.included:
        yield [bold(info.name), " is included with memcastle, so there is nothing to install."]
    else:
        yield [good("Installed "), bold(f"{info.name} {info.version}"), "."]
        yield signature_line(info.signed_by, info.signer_trusted)
        if show_permissions:
            yield from permission_lines(info.allowed, info.warnings)
    steps = [] if info.state == "enabled" else ["source enable"]
    if info.capabilities["needs_credentials"] and not any(sign_in.signed_in for sign_in in info.auth):
        steps.append("source auth")
    if steps:
        commands = [f"`memcastle {step} {info.name}`" for step in steps]
        yield f"Next: {', then '.join(commands)}."
    elif info.locator and not installed.included:
        yield f"Next: `memcastle mine {info.name} PLACE`."
        yield from table([(bold("PLACE"), info.locator)], indent="  ")
    else:
        yield f"Next: `memcastle mine {info.name}`."


def _update_lines(update: "Update") -> Iterator[Line]:
    messages = {
        "current": dim("is up to date"),
        "withdrawn": warn(f"was withdrawn, and has no newer version. {withdrawal_help(update.name)}"),
        "available": good(f"can be updated to {update.latest}"),
        "updated": good(f"was updated to {update.latest}"),
        "needs_consent": warn(f"was not updated to {update.latest}, which needs your consent"),
        "failed": warn(f"was not updated: {update.error}"),
    }
    yield [bold(update.name), f" {update.current} ", messages[update.status]]
    if update.offer and update.status != "failed":
        yield signature_line(update.offer.provenance.signed_by)
        yield from permission_changes(update.offer.added, update.offer.dropped)
