"""Audit and repair, as jobs."""

from memcastle.jobs.lease import Lease
from memcastle.model import redaction
from memcastle.model.events import Observer
from memcastle.model.job_kinds import AuditJob, RepairJob
from memcastle.model.jobs import Job
from memcastle.model.serial import to_json
from memcastle.model.status import Finding
from memcastle.palace.backend import Backend
from memcastle.palace.optional import REDACTION_HISTORY
from memcastle.services.context import Context
from memcastle.services.memory.stray_exports import sweep_stray_exports


def audit(context: Context) -> Job:
    """Check the palace, and return the completed job."""
    context.readable_palace()
    return context.run_now(AuditJob())


def repair(context: Context, apply: bool, redact: bool) -> Job:
    """Repair the palace or, without `apply`, only say what is wrong. Returns the completed job."""
    if apply:
        context.writable_palace()
    else:
        context.readable_palace()
    return context.run_now(RepairJob(dry_run=not apply, redact=redact))


def run_audit(context: Context, kind: AuditJob, lease: Lease, observer: Observer) -> None:
    """Do the work of an audit job."""
    lease.result = {"findings": to_json(context.palace.upkeep.audit())}


def run_repair(context: Context, kind: RepairJob, lease: Lease, observer: Observer) -> None:
    """Do the work of a repair job: audit, rebuild, redact if asked, and audit again."""
    palace = context.palace
    apply = not kind.dry_run
    before = palace.upkeep.audit()
    result: dict[str, object] = {"findings": before}
    if apply:
        palace.upkeep.rebuild()
    redacted = _redact_history(palace, apply) if kind.redact else None
    if apply:
        for space in palace.vectors.spaces():
            palace.vectors.settle(space.id)
        sweep_stray_exports(context.config.folders.cache)
        result = _outcome(before, palace.upkeep.audit())
    lease.result = to_json(result | {"dry_run": kind.dry_run, "redacted": redacted})


def _outcome(before: list[Finding], after: list[Finding]) -> dict[str, object]:
    """Return what a repair has mended, what is still wrong, and which texts it could not restore."""
    sound = {finding.check for finding in after if finding.status == "ok"}
    repaired = [finding.check for finding in before if finding.status != "ok" and finding.check in sound]
    warnings = [
        f"{finding.summary}. Mining again restores what was mined; check the rest."
        for finding in before
        if finding.check == "hashes" and finding.status == "error"
    ]
    return {"findings": after, "repaired": repaired, "warnings": warnings}


def _redact_history(palace: Backend, apply: bool) -> int:
    """Redact all that is stored by today's rules, and return how many things change."""
    history = REDACTION_HISTORY.find(palace)
    if history and apply:
        history.drop_notes(redaction.must_drop)  # First, so that the rewriting erases these too.
    changed = palace.upkeep.rewrite(_redacted, apply=apply)
    if history and apply:
        history.set_rules_version(redaction.VERSION)  # Last, so that it stays due if this is cut short.
    return changed


def _redacted(pieces: list[str]) -> list[str]:
    """Redact adjoining pieces. One that held only part of a secret is left a marker, since no drawer is blank."""
    redacted = []
    for old, new in zip(pieces, redaction.redact_pieces(pieces), strict=True):
        is_emptied = new != old and not new.strip()
        redacted.append("[redacted]" if is_emptied else new)
    return redacted
