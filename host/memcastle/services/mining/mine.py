"""Put a run together: the source's code, its request, its grants and the palace."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import NamedTuple

from memcastle.catalog.auth.accounts import Accounts
from memcastle.catalog.catalog import check_runnable
from memcastle.catalog.describe import remember_run
from memcastle.catalog.entries import CatalogEntry
from memcastle.catalog.granting import make_budget, make_grants
from memcastle.catalog.requests import is_bound_to_machine, make_request, mine_kind
from memcastle.jobs.lease import Lease
from memcastle.mining import reconciling
from memcastle.mining.report import Report
from memcastle.mining.run import Run
from memcastle.mining.run_spec import RunSpec
from memcastle.model import limits
from memcastle.model.cleaning import Cleaner
from memcastle.model.contract import Request
from memcastle.model.errors import Conflict, invalid
from memcastle.model.events import Observer
from memcastle.model.job_kinds import MineJob
from memcastle.model.jobs import Job, Progress
from memcastle.model.names import check_name
from memcastle.model.reconciliation import Reconciliation
from memcastle.sandbox.runner import Sandbox
from memcastle.services.context import Context
from memcastle.services.mining.consent import consent_to_places


@dataclass(frozen=True, slots=True)
class MineRequest:
    """A run, as it was asked for."""

    source: str
    locator: str | None = None
    options: Mapping[str, str] = field(default_factory=dict)
    wing: str | None = None
    full: bool = False
    yes: bool = False
    miner: str | None = None
    dry_run: bool = False
    is_foreign: bool = False
    """Its miner may be saved on another machine, so this one's of that name has no say."""


class _Checked(NamedTuple):
    entry: CatalogEntry
    accounts: Accounts
    account: str
    request: Request
    kind: MineJob


def start(context: Context, mine_request: MineRequest, detach: bool, priority: int, observer: Observer | None) -> Job:
    """Run it to its end or, with `detach`, queue it."""
    observer = observer or Observer()
    return _enqueue(context, mine_request, priority, observer) if detach else _mine(context, mine_request, observer)


def _mine(context: Context, mine_request: MineRequest, observer: Observer) -> Job:
    checked = _check(context, mine_request, observer)
    job = context.new_job(_redacted(context, checked.kind))
    with _running(context, mine_request, checked, observer) as run:
        identity = run.identify()  # What a source refuses outright leaves no job behind.
        if not mine_request.dry_run:
            return context.run_job(job, lambda lease: run.file(identity, lease))
        result = run.preview(identity)
        return replace(
            job,
            status="completed",
            started_at=job.created_at,
            completed_at=datetime.now(UTC),
            progress=Progress(run.report.seen, run.report.seen, "done"),
            result=result,
        )


def _enqueue(context: Context, mine_request: MineRequest, priority: int, observer: Observer) -> Job:
    if mine_request.dry_run:
        raise invalid("a dry run records nothing, so it cannot be queued", "Run it and wait for it.")
    if abs(priority) > limits.PRIORITY:
        raise invalid(
            f"the priority {priority} is out of range", f"Give one from {-limits.PRIORITY} to {limits.PRIORITY}."
        )
    kind = _check(context, mine_request, observer).kind
    if _redacted(context, kind) != kind:
        raise invalid(
            "the locator or an option looks like a secret, which a queued job would have to keep",
            "Give credentials with `memcastle source auth`.",
        )
    return context.enqueue(kind, priority)


def _redacted(context: Context, kind: MineJob) -> MineJob:
    clean = Cleaner(context.config.settings.mining.redact)
    return MineJob.from_json(clean.json(kind.to_json()))


def run_queued(context: Context, kind: MineJob, lease: Lease, observer: Observer) -> None:
    """Do the work of a mine job that was queued, with the sources and credentials of now."""
    mine_request = MineRequest(
        source=kind.source,
        locator=kind.locator,
        options=kind.options,
        wing=kind.wing,
        full=kind.full,
        yes=kind.yes,
        miner=kind.miner,
        is_foreign=context.palace.is_shared and kind.machine is None,
    )
    checked = _check(context, mine_request, observer)
    if not mine_request.miner and checked.request.locator != mine_request.locator:
        raise Conflict(
            "mining::not_allowed",
            f"{mine_request.locator} has become a link since the job was queued",
            "Mine the folder that it leads to, if you mean to.",
        )
    with _running(context, mine_request, checked, observer, background=True) as run:
        lease.on_stop = run.sandbox.kill
        run.file(run.identify(), lease)


def reconcile(context: Context, mine_request: MineRequest, observer: Observer) -> Reconciliation:
    mine_request = replace(mine_request, full=True, dry_run=True)
    with _running(context, mine_request, _check(context, mine_request, observer), observer) as run:
        return reconciling.reconcile(context.palace, run.sandbox, run.spec, run.report)


def _check(context: Context, mine_request: MineRequest, observer: Observer) -> _Checked:
    """All that can be refused without running the source."""
    palace = context.readable_palace() if mine_request.dry_run else context.writable_palace()
    entry = context.catalog.get(mine_request.source)
    accounts = Accounts(context.catalog, entry)
    if mine_request.wing is not None:
        check_name(mine_request.wing, "wing")
    account, options = accounts.take_account(mine_request.options)
    request = make_request(entry.manifest, mine_request.locator, options, context.config, palace.machine(), observer)
    check_runnable(entry)
    consent_to_places(context, entry, request, mine_request.yes, observer)
    if mine_request.miner:  # As its triggers would queue it, so that the two can join.
        kind = mine_kind(
            mine_request.source, mine_request.locator, mine_request.options, mine_request.wing, mine_request.full
        )
    else:
        options = {**request.options, **({"account": account} if account else {})}
        kind = mine_kind(mine_request.source, request.locator, options, mine_request.wing, mine_request.full)
    miner = context.config.automation.miners.get(mine_request.miner) if mine_request.miner else None
    machine = request.machine if is_bound_to_machine(entry.manifest, miner) else None
    kind = replace(kind, miner=mine_request.miner, machine=machine, yes=mine_request.yes)
    return _Checked(entry, accounts, account, request, kind)


@contextmanager
def _running(
    context: Context, mine_request: MineRequest, checked: _Checked, observer: Observer, *, background: bool = False
) -> Iterator[Run]:
    catalog, (entry, accounts, account, request, _) = context.catalog, checked
    config, settings = catalog.config, catalog.config.settings.mining
    code, version = catalog.load(entry)
    secret = _miners_secret(context, mine_request, checked)
    http = accounts.grant(account, lambda message: observer.log("warning", message), secret)
    if http and background:
        http = replace(http, patience_secs=limits.WORKER_WAIT_SECS)
    grants = make_grants(entry.manifest, request.places, http, config)
    unknown_to_source = account if account and "account" not in request.options else None
    flags = mine_request.wing, mine_request.full, mine_request.dry_run, mine_request.yes
    spec = RunSpec(entry.name, version, request, settings, *flags, unknown_to_source, entry.manifest.is_local)
    report = Report(observer, Cleaner(settings.redact), grants.files.roots)
    budget = make_budget(entry.manifest, config)
    with Sandbox(entry.name, code, grants, budget, config.compiled_dir, report, report.call) as sandbox:
        try:
            yield Run(context.palace, sandbox, spec, report, observer)
        finally:
            if not mine_request.dry_run:
                remember_run(catalog, entry.name, report.access.summary())


def _miners_secret(context: Context, mine_request: MineRequest, checked: _Checked) -> str | None:
    if mine_request.miner is None or mine_request.is_foreign:
        return None
    from memcastle.catalog.auth.references import secret_for

    miner = context.config.automation.miners.get(mine_request.miner)
    if miner is None or not miner.enabled or miner.source != mine_request.source:
        raise Conflict(
            "miner::not_runnable",
            f"the miner {mine_request.miner} has been removed, disabled or given another source",
            "See `memcastle miner list`.",
        )
    if miner.credential is None:
        return None
    return secret_for(checked.accounts, checked.account, miner.credential, context.config)
