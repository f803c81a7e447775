"""Put a run together: the source's code, its request, its grants and the palace."""

from collections.abc import Mapping
from typing import Any

from memcastle.catalog.entries import DEFAULT_SOURCE, Entry
from memcastle.catalog.granting import make_budget, make_grants
from memcastle.catalog.requests import make_request
from memcastle.mining import job
from memcastle.mining.order import Order
from memcastle.mining.report import Report
from memcastle.model.errors import Conflict
from memcastle.model.events import Observer
from memcastle.model.jobs import Job
from memcastle.model.names import check_name
from memcastle.sandbox.grants import is_within
from memcastle.sandbox.runner import Sandbox
from memcastle.services.context import Context


def mine(
    context: Context,
    source: str,
    locator: str | None,
    options: Mapping[str, str],
    wing: str | None,
    full: bool,
    dry_run: bool,
    yes: bool,
    observer: Observer,
) -> Job:
    palace, config = context.to_read() if dry_run else context.to_write(), context.config
    entry = context.catalog.get(source)
    if wing is not None:
        check_name(wing, "wing")
    request = make_request(entry.manifest, locator, options, config, palace.machine(), observer)
    code = context.catalog.code(entry)
    if request.locator and request.places:
        _consent_to_folder(context, entry, request.locator, yes, observer)
    grants, budget = make_grants(entry, request.places, config), make_budget(entry.manifest, config)

    def start(report: Report) -> Sandbox:
        return Sandbox(
            source, code, grants, budget, config.folders.cache / "compiled", report, report.call
        )

    kind: dict[str, Any] = {
        "type": "mine",
        "source": source,
        "locator": request.locator,
        "wing": wing,
    }
    kind |= {"full": full, "options": dict(request.options)}
    if source == DEFAULT_SOURCE:
        kind["path"] = request.locator
    version = entry.manifest.source.version
    order = Order(
        source,
        version,
        request,
        config.settings.mining,
        kind,
        context.requested_by,
        wing,
        full,
        dry_run,
        yes,
    )
    return job.mine(palace, start, order, observer)


def _consent_to_folder(
    context: Context, entry: Entry, path: str, yes: bool, observer: Observer
) -> None:
    """A source that can send data away reads no folder merely because its path was typed."""
    asked = entry.manifest.permissions
    if not (asked.http or asked.process):
        return
    if any(
        is_within(path, folder) for folder in context.catalog.record(entry.name).get("folders", [])
    ):
        return
    risk = f"{entry.name} can {'run programs' if asked.process else 'use the network'}"
    if not yes and not observer.confirm(
        f"{risk}, so it could pass on what it reads. Let it read {path}?"
    ):
        raise Conflict(
            "source::consent_required",
            f"{risk}, and you have not agreed that it may read {path}",
            "Add --yes to agree, for this and later runs.",
        )
    with context.catalog.editing(entry.name) as record:
        record["folders"] = [*record.get("folders", []), path]
