"""Which miners are stale or signed out, and which triggers cannot fire."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from memcastle.automation.miners import RunHistory, find_problem
from memcastle.automation.triggers import Trigger
from memcastle.config.automation import MinerEntry
from memcastle.model.status import DaemonInfo, Finding
from memcastle.model.times import ago
from memcastle.services.automation.triggers import Triggers
from memcastle.services.context import Context

_PATIENCE = timedelta(hours=1)
_ABOUT_CREDENTIALS = "memcastle::credential::"


def problems(context: Context, daemon: DaemonInfo | None) -> Iterator[Finding]:
    triggers, miners = Triggers(context).list(), context.config.automation.miners
    unattended = {each.miner for each in triggers if each.status == "active" and daemon is None}
    found = [_of_miner(context, each, each.name in unattended) for each in miners.values() if each.enabled]
    # Whoever disabled a miner means its triggers to rest.
    found += (_of_trigger(each) for each in triggers if each.miner not in miners or miners[each.miner].enabled)
    return filter(None, found)


def _of_miner(context: Context, miner: MinerEntry, is_unattended: bool) -> Finding | None:
    def error(check: str, cause: str, way_out: str | None) -> Finding:
        return Finding("miners", check, "error", f"{miner.name} is {check.replace('_', ' ')}: {cause}", way_out)

    if fault := find_problem(miner, context.catalog):
        check = "signed_out" if fault.code.startswith(_ABOUT_CREDENTIALS) else "unavailable"
        return error(check, fault.message, fault.help)
    history, now = RunHistory.of(context.palace.jobs, miner.name), datetime.now(UTC)
    since = f"last completed {ago(history.completed.completed_at, now)}" if history.completed else "has never completed"
    if history.failures and (job := history.failed):
        code, _, cause = (job.error or "").partition(": ")
        cause = f"it {since}, and its last run failed: {cause}"
        if not code.startswith(_ABOUT_CREDENTIALS):
            return error("stale", cause, job.help)
        if (own := miner.credential) and own.type != "oauth":
            return error("signed_out", cause, f"Put a valid secret in {own.place}, and run the miner again.")
        return error("signed_out", cause, job.help)
    if is_unattended:
        summary = f"{miner.name} is going stale: it {since}, and no daemon attends to its triggers"
        return Finding("miners", "stale", "warning", summary, "Run `memcastle daemon start`.")
    oldest = next((job for job in reversed(history.pending) if job.status == "queued"), None)
    if oldest and now - (oldest.not_before or oldest.created_at) > _PATIENCE:
        summary = f"{miner.name} is stale: it {since}, and its next run was queued {ago(oldest.created_at, now)}"
        return Finding("miners", "stale", "warning", summary, "See `memcastle job list`.")
    return None


def _of_trigger(trigger: Trigger) -> Finding | None:
    if trigger.status == "unavailable" or (trigger.status == "failing" and trigger.reason == trigger.last_error):
        way_out = trigger.setup or f"See `memcastle trigger get {trigger.name}`."
        return Finding("triggers", trigger.status, "error", f"{trigger.name} cannot fire: {trigger.reason}", way_out)
    if trigger.enabled and trigger.credential and not trigger.credential["available"]:
        summary = f"{trigger.name} cannot check deliveries: its secret {trigger.credential['place']} is missing"
        return Finding("triggers", "signed_out", "error", summary, "Put the secret there.")
    return None
