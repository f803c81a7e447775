"""Which miners are stale or signed out, and which triggers cannot fire."""

from datetime import UTC, datetime, timedelta

from memcastle.automation.miners import RunHistory, find_problem, last_completed
from memcastle.automation.triggers import Trigger
from memcastle.config.automation import MinerEntry
from memcastle.model.status import DaemonInfo, Finding
from memcastle.model.times import ago
from memcastle.services.automation.triggers import Triggers
from memcastle.services.context import Context

_MAX_QUEUE_WAIT = timedelta(hours=1)
_CREDENTIAL_CODES = "memcastle::credential::"


def problems(context: Context, daemon: DaemonInfo | None) -> list[Finding]:
    """Return a finding for each enabled miner, and each of their triggers, that has something wrong with it."""
    triggers = Triggers(context).list()
    miners = context.config.automation.miners
    unattended = {trigger.miner for trigger in triggers if trigger.status == "active" and daemon is None}
    findings = [_check_miner(context, miner, miner.name in unattended) for miner in miners.values() if miner.enabled]
    for trigger in triggers:
        # Whoever disabled a miner means its triggers to rest.
        if trigger.miner not in miners or miners[trigger.miner].enabled:
            findings.append(_check_trigger(trigger))
    return [finding for finding in findings if finding]


def _check_miner(context: Context, miner: MinerEntry, is_unattended: bool) -> Finding | None:
    """Return the gravest problem of a miner, if any. It is unattended if its triggers wait for a daemon."""

    def error(check: str, cause: str, help: str | None) -> Finding:
        return Finding("miners", check, "error", f"{miner.name} is {check.replace('_', ' ')}: {cause}", help)

    problem = find_problem(miner, context.catalog)
    if problem:
        check = "signed_out" if problem.code.startswith(_CREDENTIAL_CODES) else "unavailable"
        return error(check, problem.message, problem.help)

    history = RunHistory.of(context.palace.jobs, miner.name)
    now = datetime.now(UTC)
    completed = last_completed(miner, history, context.catalog, context.palace.jobs)
    since = f"last completed {ago(completed.completed_at, now)}" if completed else "has never completed"
    if history.failures and history.failed:
        code, _, message = (history.failed.error or "").partition(": ")
        cause = f"it {since}, and its last run failed: {message}"
        if not code.startswith(_CREDENTIAL_CODES):
            return error("stale", cause, history.failed.help)
        credential = miner.credential
        if credential and credential.type != "oauth":
            return error("signed_out", cause, f"Put a valid secret in {credential.place}, and run the miner again.")
        return error("signed_out", cause, history.failed.help)

    if is_unattended:
        summary = f"{miner.name} is going stale: it {since}, and no daemon attends to its triggers"
        return Finding("miners", "stale", "warning", summary, "Run `memcastle daemon start`.")
    oldest = next((job for job in reversed(history.pending) if job.status == "queued"), None)
    if oldest and now - (oldest.not_before or oldest.created_at) > _MAX_QUEUE_WAIT:
        summary = f"{miner.name} is stale: it {since}, and its next run was queued {ago(oldest.created_at, now)}"
        return Finding("miners", "stale", "warning", summary, "See `memcastle job list`.")
    return None


def _check_trigger(trigger: Trigger) -> Finding | None:
    """Return what keeps a trigger from firing, if anything."""
    if trigger.status == "unavailable" or (trigger.status == "failing" and trigger.reason == trigger.last_error):
        help = trigger.setup or f"See `memcastle trigger get {trigger.name}`."
        return Finding("triggers", trigger.status, "error", f"{trigger.name} cannot fire: {trigger.reason}", help)
    if trigger.enabled and trigger.credential and not trigger.credential["available"]:
        summary = f"{trigger.name} cannot check deliveries: its secret {trigger.credential['place']} is missing"
        return Finding("triggers", "signed_out", "error", summary, "Put the secret there.")
    return None
