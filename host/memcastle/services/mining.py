"""Put a run together: the source's code, its request, its grants and the palace."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from memcastle.catalog.auth.accounts import Accounts
from memcastle.catalog.describe import remember_run
from memcastle.catalog.entries import DEFAULT_SOURCE, Entry
from memcastle.catalog.granting import make_budget, make_grants
from memcastle.catalog.places import default_places
from memcastle.catalog.requests import make_request
from memcastle.mining import job
from memcastle.mining.order import Order
from memcastle.mining.prepare import Cleaner
from memcastle.mining.report import Report
from memcastle.model.errors import Conflict
from memcastle.model.events import Observer
from memcastle.model.jobs import Job
from memcastle.model.names import check_name
from memcastle.model.text import did_you_mean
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
    palace = context.to_read() if dry_run else context.to_write()
    config, catalog = context.config, context.catalog
    entry = catalog.get(source)
    manifest, accounts = entry.manifest, Accounts(catalog, entry)
    if wing is not None:
        check_name(wing, "wing")
    account, options = _take_account(accounts, options)
    request = make_request(manifest, locator, options, config, palace.machine(), observer)
    code, version = catalog.load(entry)
    # The consent showed the default places, but not where a variable may have moved them.
    shown = [] if request.locator else default_places(manifest, replace(config, environ={}))
    for place in request.places:
        if place not in shown:
            _consent_to_folder(context, entry, place, yes, observer)
    http = accounts.grant(account, lambda message: observer.log("warning", message))
    grants = make_grants(manifest, request.places, http, config)

    kind: dict[str, Any] = {
        "type": "mine",
        "source": source,
        "locator": request.locator,
        "wing": wing,
    }
    kind |= {
        "full": full,
        "options": {**request.options, **({"account": account} if account else {})},
    }
    if source == DEFAULT_SOURCE:
        kind["path"] = request.locator
    unknown_to_source = account if account and "account" not in options else None
    settings = config.settings.mining
    order = Order(
        source,
        version,
        request,
        settings,
        kind,
        context.requested_by,
        wing,
        full,
        dry_run,
        yes,
        unknown_to_source,
    )
    report = Report(observer, Cleaner(settings.redact), grants.files.roots)
    with Sandbox(
        source,
        code,
        grants,
        make_budget(manifest, config),
        config.compiled_dir,
        report,
        report.call,
    ) as sandbox:
        try:
            return job.mine(palace, sandbox, order, report, observer)
        finally:
            if not dry_run:
                remember_run(catalog, source, report.access.summary())


def _take_account(accounts: Accounts, options: Mapping[str, str]) -> tuple[str, Mapping[str, str]]:
    """`account=` picks a stored credential. A source that declares the option sees it too, and until
    it has named accounts may use it as a mere label."""
    if not accounts.scheme or not (name := options.get("account")):
        return "", options
    declared, known = "account" in accounts.entry.manifest.options, accounts.stored().keys() - {""}
    if name in known:
        return name, options if declared else {
            key: options[key] for key in options.keys() - {"account"}
        }
    if declared and not known:
        return "", options
    raise Conflict(
        "credential::required",
        f"{accounts.entry.name} has no account {name!r}",
        f"{did_you_mean(name, known)}Make it with {accounts.command(name)}.",
    )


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
