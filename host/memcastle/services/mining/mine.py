"""Put a run together: the source's code, its request, its grants and the palace.

Here `asked` is a `MineRequest`, which is what the caller wants. `request` is the contract's `Request`, which is made
from that, and is what the source gets.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import TYPE_CHECKING, NamedTuple

from memcastle.catalog.allowed_origins import add_allowed_origins
from memcastle.catalog.auth.accounts import Accounts
from memcastle.catalog.catalog import check_runnable
from memcastle.catalog.entries import CatalogEntry
from memcastle.catalog.granting import make_budget, make_grants
from memcastle.catalog.last_run import remember_run
from memcastle.catalog.requests import is_bound_to_machine, make_mine_job, make_request
from memcastle.catalog.withdrawals import withdrawal_of
from memcastle.jobs.lease import Lease
from memcastle.mining.run_spec import Part, RunSpec
from memcastle.model import limits
from memcastle.model.authors import OWN_SOURCES
from memcastle.model.cleaning import Cleaner
from memcastle.model.contract import Identity, Request
from memcastle.model.errors import Conflict, invalid
from memcastle.model.events import Observer
from memcastle.model.frozen import field, frozen, replace
from memcastle.model.job_kinds import MineJob
from memcastle.model.jobs import Job, Progress
from memcastle.model.names import check_name
from memcastle.services.context import Context
from memcastle.services.mining import precautions
from memcastle.services.mining.consent import warn_of_old_permissions
from memcastle.services.mining.idle_runs import IdleRun, IdleRuns
from memcastle.services.mining.origins import consent_to_request
from memcastle.services.mining.run_setup import RunSetup

if TYPE_CHECKING:  # A run that finds nothing changed needs neither the sandbox nor the pipeline.
    from memcastle.mining.run import Run
    from memcastle.model.reconciliation import Reconciliation


@frozen
class MineRequest:
    """A run, as it was asked for."""

    source: str
    locator: str | None = None
    options: Mapping[str, str] = field(default_factory=dict)
    wing: str | None = None
    full: bool = False
    yes: bool = False
    miner: str | None = None
    """The saved miner that this is a run of."""
    dry_run: bool = False
    is_foreign: bool = False
    """Its miner may be saved on another machine, so this one's of that name has no say."""
    only: Part | None = None
    """The one part to read: see `RunSpec.only`."""


class _Checked(NamedTuple):
    """What `_check` has worked out about a run."""

    entry: CatalogEntry
    accounts: Accounts
    account: str
    request: Request
    kind: MineJob


def start(context: Context, asked: MineRequest, detach: bool, priority: int, observer: Observer | None) -> Job:
    """Run a source to its end and return the completed job or, with `detach`, queue the job."""
    observer = observer or Observer()
    if detach:
        return _enqueue(context, asked, priority, observer)
    return _run_now(context, asked, observer)


def _run_now(context: Context, asked: MineRequest, observer: Observer) -> Job:
    """Run a source in this thread. A dry run returns a job that was never recorded."""
    checked = _check(context, asked, observer)
    job = context.new_job(_redacted(context, checked.kind))
    setup = _set_up(context, asked, checked, observer)
    idle = IdleRuns(context, setup).find()
    if idle:
        return context.run_job(job, lambda lease: _work(context, setup, idle, lease, observer))
    with _running(context, setup, observer) as run:
        identity = run.identify()  # What a source refuses outright leaves no job behind.
        precautions.offer_move(context, run, identity)
        if not asked.miner:
            precautions.warn_of_unsaved_switches(context, run, checked.entry.manifest, identity)
        if not asked.dry_run:
            return context.run_job(job, lambda lease: _file(context, setup, run, identity, lease))
        result = run.preview(identity)
        return replace(
            job,
            status="completed",
            started_at=job.created_at,
            completed_at=datetime.now(UTC),
            progress=Progress(run.report.seen, run.report.seen, "done"),
            result=result,
        )


def run_part(context: Context, asked: MineRequest) -> Job:
    """Run a source on the part `asked.only`, with nobody to ask or warn. The job shows that part as its place."""
    assert asked.only
    observer = Observer()
    checked = _check(context, asked, observer)
    kind = replace(checked.kind, locator=asked.only.locator, miner=None)  # It must not pass for a run of the whole.
    job = context.new_job(_redacted(context, kind))
    with _running(context, _set_up(context, asked, checked, observer), observer) as run:
        identity = run.identify()
        return context.run_job(job, lambda lease: run.file(identity, lease))


def _enqueue(context: Context, asked: MineRequest, priority: int, observer: Observer) -> Job:
    if asked.dry_run:
        raise invalid("a dry run records nothing, so it cannot be queued", "Run it and wait for it.")
    if abs(priority) > limits.PRIORITY:
        raise invalid(
            f"the priority {priority} is out of range", f"Give one from {-limits.PRIORITY} to {limits.PRIORITY}."
        )
    kind = _check(context, asked, observer).kind
    if not Cleaner(context.config.settings.mining.redact).accepts_json(kind.to_json()):
        raise invalid(
            "the locator or an option looks like a secret, which a queued job would have to keep",
            "Run it and wait for it. If the source takes a credential, give that with `memcastle source auth`.",
        )
    return context.enqueue(kind, priority)


def _redacted(context: Context, kind: MineJob) -> MineJob:
    """Return a job's kind without the secrets that its locator or options may hold."""
    clean = Cleaner(context.config.settings.mining.redact)
    stored = kind.to_json()
    # What could be queued stays whole, so that the job can be resumed or retried under the same identity.
    return kind if clean.accepts_json(stored) else MineJob.from_json(clean.json(stored))


def run_queued(context: Context, kind: MineJob, lease: Lease, observer: Observer) -> None:
    """Do the work of a mine job that was queued, with the sources and credentials of now."""
    asked = MineRequest(
        source=kind.source,
        locator=kind.locator,
        options=kind.options,
        wing=kind.wing,
        full=kind.full,
        yes=kind.yes,
        miner=kind.miner,
        is_foreign=context.palace.is_shared and kind.machine is None,
    )
    # What its `yes` agreed to was saved when it was queued. Any client may retry it, so it must agree to nothing now:
    # the user may have withdrawn an origin since, or the source may be another publisher's.
    checked = _check(context, replace(asked, yes=False), observer)
    if not asked.miner and checked.request.locator != asked.locator:
        raise Conflict(
            "mining::not_allowed",
            f"{asked.locator} has become a link since the job was queued",
            "Mine the folder that it leads to, if you mean to.",
        )
    setup = _set_up(context, asked, checked, observer, background=True)
    _work(context, setup, IdleRuns(context, setup).find(), lease, observer)


def _work(context: Context, setup: RunSetup, idle: IdleRun | None, lease: Lease, observer: Observer) -> None:
    """Do the work of a job that is running already: repeat the `idle` run if nothing has changed, or run the source."""
    if idle and IdleRuns(context, setup).repeat(idle, lease, observer):
        return
    with _running(context, setup, observer) as run:
        lease.on_stop = run.sandbox.kill
        identity = run.identify()
        precautions.offer_move(context, run, identity)
        _file(context, setup, run, identity, lease)


def _file(context: Context, setup: RunSetup, run: "Run", identity: Identity, lease: Lease) -> None:
    run.file(identity, lease)
    precautions.warn_of_lost_switches(context, run, setup.entry.manifest, identity, setup.miner)
    lease.result = {**(lease.result or {}), "warnings": run.report.warnings}
    IdleRuns(context, setup).remember(run, identity, lease)


def reconcile(context: Context, asked: MineRequest, observer: Observer) -> "Reconciliation":
    """Read all that a source's origin has, and compare the palace with it."""
    from memcastle.mining import reconciling

    asked = replace(asked, full=True, dry_run=True)
    checked = _check(context, asked, observer)
    with _running(context, _set_up(context, asked, checked, observer), observer) as run:
        return reconciling.reconcile(context.palace, run.sandbox, run.spec, run.report)


def _check(context: Context, asked: MineRequest, observer: Observer) -> _Checked:
    """Refuse all that can be refused without running the source, and get the user's consent to what it adds."""
    palace = context.readable_palace() if asked.dry_run else context.writable_palace()
    entry = context.catalog.get(asked.source)
    accounts = Accounts(context.catalog, entry)
    if asked.wing is not None:
        check_name(asked.wing, "wing")
    account, options = accounts.select_account(asked.options)
    check_runnable(entry)  # Before the request, which would look for the source's files.
    if asked.locator is None:
        warn_of_old_permissions(context, entry, observer)
    request = make_request(entry.manifest, asked.locator, options, context.config, palace.machine(), observer)
    consent_to_request(context, entry, request, account, asked.yes, observer)
    kind = _job_kind(context, asked, entry, request, account)
    return _Checked(entry, accounts, account, request, kind)


def _job_kind(context: Context, asked: MineRequest, entry: CatalogEntry, request: Request, account: str) -> MineJob:
    """Return the run as its job records it."""
    if asked.miner:  # As its triggers would queue it, so that the two can join.
        kind = make_mine_job(asked.source, asked.locator, asked.options, asked.wing, asked.full)
        miner = context.config.automation.miners.get(asked.miner)
    else:
        options = dict(request.options)
        if account:
            options["account"] = account
        kind = make_mine_job(asked.source, request.locator, options, asked.wing, asked.full)
        miner = None
    machine = request.machine if is_bound_to_machine(entry.manifest, miner) else None
    return replace(kind, miner=asked.miner, machine=machine, yes=asked.yes)


def _set_up(
    context: Context, asked: MineRequest, checked: _Checked, observer: Observer, *, background: bool = False
) -> RunSetup:
    """Gather the source's code, and work out its grants and its limits."""
    catalog = context.catalog
    config = catalog.config
    entry = checked.entry
    code, version = catalog.load(entry)

    secret = _miners_secret(context, asked, checked)
    http = checked.accounts.grant(checked.account, lambda message: observer.log("warning", message), secret)
    if http and background:
        http = replace(http, max_wait_secs=limits.WORKER_WAIT_SECS)
    grants = make_grants(entry.manifest, checked.request, http, config)
    grants = add_allowed_origins(grants, entry.manifest, catalog)

    is_account_unknown_to_source = checked.account and "account" not in checked.request.options
    spec = RunSpec(
        source=entry.name,
        source_version=version,
        request=checked.request,
        settings=config.settings.mining,
        wing=asked.wing,
        full=asked.full,
        dry_run=asked.dry_run,
        yes=asked.yes,
        account=checked.account if is_account_unknown_to_source else None,
        is_local=entry.manifest.is_local,
        has_lasting_state=entry.manifest.capabilities.lasting_state,
        home=config.folders.home if entry.manifest.is_local else None,
        sign_in_help=checked.accounts.sign_in_help(checked.account),
        has_borrowed_name=entry.name in OWN_SOURCES and not entry.provenance.is_included,
        only=asked.only,
    )
    return RunSetup(
        entry=entry,
        code=code,
        withdrawal=withdrawal_of(entry, config),
        spec=spec,
        options=asked.options,
        miner=asked.miner,
        grants=grants,
        budget=make_budget(entry.manifest, config),
    )


@contextmanager
def _running(context: Context, setup: RunSetup, observer: Observer) -> Iterator["Run"]:
    """Yield a run whose sandbox is open. Afterwards, record what the source has accessed, unless it was a dry run."""
    from memcastle.mining.report import Report
    from memcastle.sandbox.runner import Sandbox

    spec = setup.spec
    report = Report(observer, Cleaner(spec.settings.redact), setup.grants.roots, spec.dry_run)
    if setup.withdrawal:
        report.log("warning", f"{setup.withdrawal.message}. {setup.withdrawal.help}")
    cache = context.config.compiled_dir
    with Sandbox(spec.source, setup.code, setup.grants, setup.budget, cache, report, report.call) as sandbox:
        from memcastle.mining.run import Run  # Meanwhile the child starts, on another core.

        try:
            yield Run(context.palace, sandbox, spec, report, observer)
        finally:
            if not spec.dry_run:
                remember_run(context.catalog, spec.source, report.access.summary())


def _miners_secret(context: Context, asked: MineRequest, checked: _Checked) -> str | None:
    """Return the secret that the run's miner has of its own, if any. Raise if the miner can no longer run."""
    if asked.miner is None or asked.is_foreign:
        return None
    from memcastle.catalog.auth.references import secret_for  # Spares a run without a miner its start-up time.

    miner = context.config.automation.miners.get(asked.miner)
    if miner is None or not miner.enabled or miner.source != asked.source:
        raise Conflict(
            "miner::not_runnable",
            f"the miner {asked.miner} has been removed, disabled or given another source",
            "See `memcastle miner list`.",
        )
    if miner.credential is None:
        return None
    return secret_for(checked.accounts, checked.account, miner.credential, context.config)
