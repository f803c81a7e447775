"""Audit and repair, as jobs."""

from itertools import accumulate

from memcastle.jobs.lease import Lease
from memcastle.model import redaction
from memcastle.model.events import Observer
from memcastle.model.jobs import Job, new_job
from memcastle.model.serial import to_json
from memcastle.model.text import split_at
from memcastle.services.context import Context


def audit(context: Context) -> Job:
    context.readable_palace()
    return _run(context, {"type": "audit"})


def repair(context: Context, apply: bool, redact: bool) -> Job:
    (context.writable_palace if apply else context.readable_palace)()
    return _run(context, {"type": "repair", "dry_run": not apply, "redact": redact})


def work(context: Context, lease: Lease, _: Observer) -> None:
    palace, kind = context.palace, lease.job.kind
    findings = palace.upkeep.audit()
    result: dict[str, object] = {"findings": findings}
    if kind["type"] == "repair":
        if apply := not kind["dry_run"]:
            palace.upkeep.rebuild()
        redacted = palace.upkeep.rewrite(_redacted, apply=apply) if kind["redact"] else None
        if apply:
            for space in palace.vectors.spaces():
                palace.vectors.settle(space.id)
            result["findings"] = after = palace.upkeep.audit()
            sound = {each.check for each in after if each.status == "ok"}
            result["repaired"] = [each.check for each in findings if each.status != "ok" and each.check in sound]
            result["warnings"] = [
                f"{each.summary}. Mining again restores what was mined; check the rest."
                for each in findings
                if (each.check, each.status) == ("hashes", "error")
            ]
        result |= {"dry_run": not apply, "redacted": redacted}
    lease.result = to_json(result)


def _run(context: Context, kind: dict[str, object]) -> Job:
    job = new_job(kind, context.requested_by, background=False)
    return context.run_now(job, lambda lease: work(context, lease, Observer()))


def _redacted(pieces: list[str]) -> list[str]:
    """A secret may have been cut in two."""
    text, cuts = redaction.redact_at("".join(pieces), [*accumulate(map(len, pieces[:-1]))])
    return [
        new if new.strip() or new == old else "[redacted]"
        for old, new in zip(pieces, split_at(text, cuts), strict=True)
    ]
