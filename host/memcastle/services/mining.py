"""Put a run together: the source's code, its request, its grants and the palace."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

from memcastle.catalog.auth.accounts import Accounts
from memcastle.catalog.describe import remember_run
from memcastle.catalog.entries import DEFAULT_SOURCE, Entry
from memcastle.catalog.granting import make_budget, make_grants
from memcastle.catalog.places import existing
from memcastle.catalog.requests import make_request
from memcastle.mining import job, reconciling
from memcastle.mining.order import Order
from memcastle.mining.prepare import Cleaner
from memcastle.mining.report import Report
from memcastle.model.errors import Conflict
from memcastle.model.events import Observer
from memcastle.model.jobs import Job
from memcastle.model.names import check_name
from memcastle.model.reconciliation import Reconciliation
from memcastle.model.text import did_you_mean
from memcastle.sandbox.grants import is_within
from memcastle.sandbox.runner import Sandbox
from memcastle.services.context import Context


class Flags(NamedTuple):
    wing: str | None = None
    full: bool = False
    dry_run: bool = False
    yes: bool = False


def mine(
    context: Context,
    source: str,
    locator: str | None,
    options: Mapping[str, str],
    flags: Flags,
    observer: Observer,
) -> Job:
    with _running(context, source, locator, options, flags, observer) as (sandbox, order, report):
        return job.mine(context.palace, sandbox, order, report, observer)


def reconcile(
    context: Context,
    source: str,
    locator: str | None,
    options: Mapping[str, str],
    yes: bool,
    observer: Observer,
) -> Reconciliation:
    with _running(
        context, source, locator, options, Flags(full=True, dry_run=True, yes=yes), observer
    ) as (sandbox, order, report):
        return reconciling.reconcile(context.palace, sandbox, order, report)


@contextmanager
def _running(
    context: Context,
    source: str,
    locator: str | None,
    options: Mapping[str, str],
    flags: Flags,
    observer: Observer,
) -> Iterator[tuple[Sandbox, Order, Report]]:
    palace = context.to_read() if flags.dry_run else context.to_write()
    config, catalog = context.config, context.catalog
    entry = catalog.get(source)
    manifest, accounts = entry.manifest, Accounts(catalog, entry)
    if flags.wing is not None:
        check_name(flags.wing, "wing")
    account, options = _take_account(accounts, options)
    request = make_request(manifest, locator, options, config, palace.machine(), observer)
    code, version = catalog.load(entry)
    http = accounts.grant(account, lambda message: observer.log("warning", message))
    grants = make_grants(manifest, request.places, http, config)
    if grants.http or grants.programs:
        # The consent showed the default places, but not where a variable may have moved them.
        shown = (
            []
            if request.locator
            else existing(manifest.locator.default, replace(config, environ={}))
        )
        for place in (each for each in request.places if each not in shown):
            _consent_to_folder(context, entry, place, flags.yes, observer)

    kind: dict[str, Any] = {
        "type": "mine",
        "source": source,
        "locator": request.locator,
        "wing": flags.wing,
    }
    kind |= {
        "full": flags.full,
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
        *flags,
        account=unknown_to_source,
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
            yield sandbox, order, report
        finally:
            if not flags.dry_run:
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
