"""One mining job: identify, wait for the turn, run the pages, and record how it ended."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime

from memcastle.mining.order import Order
from memcastle.mining.pages import PageLoop
from memcastle.mining.prepare import Cleaner
from memcastle.mining.report import Report
from memcastle.model.contract import SourceError
from memcastle.model.errors import Conflict, InvalidInput, MemcastleError, SourceFailed
from memcastle.model.events import Observer
from memcastle.model.ids import new_id
from memcastle.model.jobs import Job, JobStatus, Progress, SourceKey
from memcastle.palace.backend import Backend
from memcastle.sandbox.runner import Sandbox

_TURN_POLL_SECS = 0.1
_REFUSAL_CODES = {"denied": "source::permission_denied", "unreachable": "source::unreachable"}
_HELP = {
    "source::permission_denied": "`memcastle source show {source}` lists what it may do.",
    "source::unreachable": "Check your network, and `{source}` under [endpoints] if you set it.",
    "source::failed": "Run it again to resume, with -v for more. If it fails again, tell its author.",
    "source::cursor_invalid": "The source refuses even to start afresh: tell its author.",
    "source::rate_limited": "Run it again later to resume, or raise `mining.max_wait_secs`.",
    "credential::required": "`memcastle source show {source}` says how it takes a credential.",
    "input::invalid": "`memcastle source show {source}` lists what it takes.",
}


def mine(
    palace: Backend, start: Callable[[Report], Sandbox], order: Order, observer: Observer
) -> Job:
    """Returns the completed job. An error that ends a recorded job carries it as `job`."""
    clean = Cleaner(order.settings.redact)
    report = Report(observer, clean)
    with start(report) as sandbox:
        try:
            identity = sandbox.identify(order.request)
        except SourceError as error:
            raise _explain(error, order, report) from None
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
            progress = report.now()
            if status == "completed":
                progress = Progress(report.seen, report.seen, "done")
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
            try:
                PageLoop(palace, sandbox, order, identity, key, job.id, report, observer).run()
            except SourceError as error:
                raise _explain(error, order, report) from None
        except BaseException as error:
            # If the palace is what failed, this fails too, and the first error is the one to tell.
            with suppress(MemcastleError):
                if isinstance(error, MemcastleError):
                    error.job = finish("failed", report.say(f"{error.code}: {error.message}"))
                else:
                    finish(
                        "failed" if isinstance(error, Exception) else "cancelled",
                        type(error).__name__,
                    )
            raise
        return finish("completed")


def _wait_for_turn(palace: Backend, key: SourceKey, job: Job, report: Report) -> None:
    if not palace.runs.take_turn(key, job):
        report.notice(f"Another run is mining {key.locator}: waiting for it to finish.")
        while not palace.runs.take_turn(key, job):
            time.sleep(_TURN_POLL_SECS)


def _explain(error: SourceError, order: Order, report: Report) -> MemcastleError:
    kinds: dict[str, tuple[type[MemcastleError], str]] = {
        "invalid-input": (InvalidInput, "input::invalid"),
        "invalid-cursor": (SourceFailed, "source::cursor_invalid"),
        "sign-in-needed": (Conflict, "credential::required"),
        "retry-after": (SourceFailed, "source::rate_limited"),
        "failed": (SourceFailed, _REFUSAL_CODES.get(report.last_refusal or "", "source::failed")),
    }
    kind, code = kinds[error.kind]
    help = error.help or _HELP[code].format(source=order.source)
    if error.message == "out of memory":
        help = "Raise `mining.source_memory_mib` if the source really needs more."
    return kind(code, report.say(f"{order.source}: {error.message}"), report.say(help))
