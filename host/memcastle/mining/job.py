"""One mining job: identify, wait for the turn, run the pages, and record how it ended."""

import time
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime

from memcastle.mining.failures import explained
from memcastle.mining.order import Order
from memcastle.mining.pages import PageLoop
from memcastle.mining.prepare import Cleaner
from memcastle.mining.report import Report
from memcastle.model.errors import MemcastleError
from memcastle.model.events import Observer
from memcastle.model.ids import new_id
from memcastle.model.jobs import Job, JobStatus, Progress, SourceKey
from memcastle.palace.backend import Backend
from memcastle.sandbox.runner import Sandbox

_TURN_POLL_SECS = 0.1


def mine(palace: Backend, sandbox: Sandbox, order: Order, report: Report, user: Observer) -> Job:
    """Returns the completed job. An error that ends a recorded job carries it as `job`."""
    clean = Cleaner(order.settings.redact)
    with explained(order.source, report):
        identity = order.scoped(sandbox.identify(order.request))
    key = SourceKey(order.source, clean.label(identity.account), clean(identity.locator))
    now = datetime.now(UTC)
    job = Job(new_id(), clean.json(order.kind), "running", order.requested_by, now, now)

    def finish(status: JobStatus, error: str | None = None) -> Job:
        result = {
            "source_id": key.id,
            "source": key.source,
            "dry_run": order.dry_run,
            **report.result(),
        }
        progress = report.now() if error else Progress(report.seen, report.seen, "done")
        ended = replace(
            job,
            status=status,
            completed_at=datetime.now(UTC),
            progress=progress,
            result=result,
            error=error,
        )
        if not order.dry_run:
            palace.runs.finish(ended)
        return ended

    if not order.dry_run:
        palace.erasure.scrub()
        _wait_for_turn(palace, key, job, report)
    try:
        with explained(order.source, report):
            PageLoop(palace, sandbox, order, identity, key, job.id, report, user).run()
    except BaseException as error:
        # If the palace is what failed, this fails too, and the first error is the one to tell.
        with suppress(MemcastleError):
            if isinstance(error, MemcastleError):
                error.job = finish("failed", report.say(f"{error.code}: {error.message}"))
            else:
                finish(
                    "failed" if isinstance(error, Exception) else "cancelled", type(error).__name__
                )
        raise
    return finish("completed")


def _wait_for_turn(palace: Backend, key: SourceKey, job: Job, report: Report) -> None:
    if not palace.runs.take_turn(key, job):
        report.notice(f"Another run is mining {key.locator}: waiting for it to finish.")
        while not palace.runs.take_turn(key, job):
            time.sleep(_TURN_POLL_SECS)
