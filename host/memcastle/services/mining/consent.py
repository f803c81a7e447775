"""A source that can send data away reads no folder merely because its path was typed."""

from memcastle.catalog import upgrades
from memcastle.catalog.entries import CatalogEntry
from memcastle.catalog.places import existing
from memcastle.model.contract import Request
from memcastle.model.errors import Conflict
from memcastle.model.events import Observer
from memcastle.model.frozen import replace
from memcastle.sandbox.grants import is_within
from memcastle.services.context import Context
from memcastle_registry.project import read_manifest


def warn_of_old_permissions(context: Context, entry: CatalogEntry, observer: Observer) -> None:
    """Tell the user what they miss, if a bundled source still has the permissions of an earlier release."""
    if not entry.provenance.is_included:
        return
    for reason in upgrades.reasons_to_enable_again(read_manifest(entry.folder), entry.manifest, context.config.environ):
        observer.log("warning", reason)


def consent_to_places(context: Context, entry: CatalogEntry, request: Request, yes: bool, observer: Observer) -> None:
    """Raise unless the user agrees that the source may read each place of the request, and remember a yes.

    Only a source that could pass on what it reads, through the network or a program, needs this.
    """
    manifest = entry.manifest
    catalog = context.catalog
    if manifest.locator.files_only or not (manifest.permissions.uses_network or manifest.permissions.process):
        return
    # The consent showed the default places, but not where a variable may have moved them.
    without_variables = replace(context.config, environ={})
    shown = [] if request.locator else existing(manifest.locator.default, without_variables)
    ability = "run programs" if manifest.permissions.process else "use the network"
    risk = f"{entry.name} can {ability}"
    for path in request.places:
        agreed = catalog.record(entry.name).get("folders", [])
        if path in shown or any(is_within(path, folder) for folder in agreed):
            continue
        question = f"{risk}, so it could pass on what it reads. Let it read {path}?"
        if not yes and not observer.confirm(question):
            raise Conflict(
                "source::consent_required",
                f"{risk}, and you have not agreed that it may read {path}",
                "Add --yes to agree, for this and later runs.",
            )
        with catalog.editing(entry.name) as record:
            record["folders"] = [*record.get("folders", []), path]
