"""What is wrong with the config, the miners and the triggers, as this process sees them."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from memcastle import __version__
from memcastle.config.presence import Station
from memcastle.model.errors import InvalidInput
from memcastle.model.jobs import JobFilter
from memcastle.model.status import Finding, Presence, Status
from memcastle.model.text import count
from memcastle.model.times import ago
from memcastle.services.context import Context
from memcastle.services.jobs import settled

_PATIENCE, _UNCLAIMED = timedelta(hours=1), timedelta(seconds=10)


def status(context: Context) -> Status:
    config, palace = context.live.refresh(), context.palace
    store, jobs, daemon = palace.info(), settled(palace.jobs).counts(), Station.of(config).live()
    found = [*problems(context, daemon)]
    paths = str(config.palace_path), str(config.file)
    return Status(__version__, context.mode, *paths, store, jobs, daemon, found)


def problems(context: Context, daemon: Presence | None) -> Iterator[Finding]:
    if error := context.live.error:
        summary = f"{error.message}; the last good config is still in force"
        yield Finding("config", "edit", "error", summary, error.help)
    if context.palace.is_shared:
        yield from _unclaimed(context)
    if not context.config.toml.values.keys() & {"miners", "triggers"}:
        return
    try:
        yield from _automation(replace(context, mode="full"), daemon)
    except InvalidInput as error:
        yield Finding("config", "entries", "error", error.message, error.help)


def _unclaimed(context: Context) -> Iterator[Finding]:
    jobs, now = context.palace.jobs.newest(JobFilter(("queued", "running"))), datetime.now(UTC)
    waiting = [job for job in jobs if now - (job.not_before or job.created_at) > _UNCLAIMED]
    if waiting and all(job.status == "queued" for job in jobs):
        summary = f"no worker has taken {count(len(waiting), 'job')}, such as `{waiting[-1].route}`"
        way_out = "Run `memcastle worker` where that source is enabled, and where its files are."
        yield Finding("jobs", "unclaimed", "warning", summary, way_out)


def _automation(context: Context, daemon: Presence | None) -> Iterator[Finding]:
    from memcastle.scheduling import miners
    from memcastle.services.triggers import Triggers

    triggers, now = Triggers(context).list(), datetime.now(UTC)
    for miner in context.config.automation.miners.values():
        if not miner.enabled:
            continue
        name, record = miner.name, miners.Record.of(context.palace.jobs, miner.name)
        since = (
            f"last completed {ago(record.completed.completed_at, now)}" if record.completed else "has never completed"
        )
        waiting = [job for job in record.pending if job.status == "queued"]
        if fault := miners.fault_of(miner, context.catalog):
            check = "signed_out" if "::credential::" in fault.code else "unavailable"
            yield Finding("miners", check, "error", f"{name} is {check.replace('_', ' ')}: {fault.message}", fault.help)
        elif record.failures and (job := record.failed):
            code, _, cause = (job.error or "").partition(": ")
            check = "signed_out" if "::credential::" in code else "stale"
            summary = f"{name} is {check.replace('_', ' ')}: it {since}, and its last run failed: {cause}"
            way_out = job.help
            if check == "signed_out" and (own := miner.credential) and own.type != "oauth":
                way_out = f"Put a valid secret in {own.place}, and run the miner again."
            yield Finding("miners", check, "error", summary, way_out)
        elif daemon is None and any(each.miner == name and each.status == "active" for each in triggers):
            summary = f"{name} is going stale: it {since}, and no daemon attends to its triggers"
            yield Finding("miners", "stale", "warning", summary, "Run `memcastle daemon start`.")
        elif waiting and now - (waiting[-1].not_before or waiting[-1].created_at) > _PATIENCE:
            queued = ago(waiting[-1].created_at, now)
            summary = f"{name} is stale: it {since}, and its next run was queued {queued}"
            yield Finding("miners", "stale", "warning", summary, "See `memcastle job list`.")
    for each in triggers:
        if (its := context.config.automation.miners.get(each.miner)) and not its.enabled:
            continue  # Whoever disabled the miner means its triggers to rest.
        if each.status == "unavailable" or (each.status == "failing" and each.reason == each.last_error):
            help = each.setup or f"See `memcastle trigger get {each.name}`."
            yield Finding("triggers", each.status, "error", f"{each.name} cannot fire: {each.reason}", help)
        elif each.enabled and each.credential and not each.credential["available"]:
            summary = f"{each.name} cannot check deliveries: its secret {each.credential['place']} is missing"
            yield Finding("triggers", "signed_out", "error", summary, "Put the secret there.")
