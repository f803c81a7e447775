"""One run of a source: identify, wait for the turn, and file the pages."""

from dataclasses import dataclass
from typing import Any

from memcastle.jobs.lease import Lease
from memcastle.mining.failures import translate_source_errors
from memcastle.mining.pages import PageLoop
from memcastle.mining.report import Report
from memcastle.mining.run_spec import RunSpec
from memcastle.model.contract import Identity
from memcastle.model.events import Observer
from memcastle.model.identities import SourceKey
from memcastle.model.jobs import Deferred, Progress
from memcastle.palace.backend import Backend
from memcastle.sandbox.runner import Sandbox

_TURN_POLL_SECS = 0.1
_TURN_DEFER_SECS = 2
_SUMMED_OVER_ATTEMPTS = ("documents", "removed", "created", "superseded", "retired")


@dataclass
class Run:
    """A source in its sandbox, ready to mine into a palace. Call `identify`, and then `file` or `preview`."""

    palace: Backend
    sandbox: Sandbox
    spec: RunSpec
    report: Report
    user: Observer

    def identify(self) -> Identity:
        """Ask the source which account, locator and collection the request stands for."""
        with translate_source_errors(self.spec.source, self.report, self.spec.sign_in_help):
            identity = self.sandbox.identify(self.spec.request)
        return self.spec.apply_account(identity)

    def preview(self, identity: Identity) -> dict[str, Any]:
        """Return the result that `file` would give, and write nothing."""
        key = self.spec.key(identity)
        self._run_pages(identity, key, lease=None)
        return self._result(key, earlier={})

    def file(self, identity: Identity, lease: Lease) -> None:
        """Wait for the identity's turn, and file its pages. However the filing ends, the lease gets its result."""
        key = self.spec.key(identity)
        report = self.report
        # A call into the source may block for long, so the lease's thread stops the job by killing the sandbox.
        lease.on_stop = self.sandbox.kill
        self.palace.erasure.scrub()  # Finishes a `forget` that was cut short.
        # The turn comes first: the loop reads the saved cursor, which another run may still be moving.
        self._wait_for_turn(key, lease)
        try:
            self._run_pages(identity, key, lease)
            lease.progress = Progress(report.seen, report.seen, "done")
        except BaseException:
            self.sandbox.abort()  # The result must also count what was read for pages that never came.
            raise
        finally:
            lease.result = self._result(key, earlier=lease.job.result or {})
            lease.progress = lease.progress or report.current_progress()
            lease.has_advanced = report.seen > 0

    def _run_pages(self, identity: Identity, key: SourceKey, lease: Lease | None) -> None:
        with translate_source_errors(self.spec.source, self.report, self.spec.sign_in_help):
            loop = PageLoop(self.palace, self.sandbox, self.spec, identity, key, lease, self.report, self.user)
            loop.run()

    def _result(self, key: SourceKey, earlier: dict[str, Any]) -> dict[str, Any]:
        """Return the job's result, which also counts what its earlier attempts have filed."""
        result = {"source_id": key.id, "source": key.source, "dry_run": self.spec.dry_run, **self.report.result()}
        for name in _SUMMED_OVER_ATTEMPTS:
            result[name] += earlier.get(name, 0)
        return result

    def _wait_for_turn(self, key: SourceKey, lease: Lease) -> None:
        """Return once no other job is mining this identity. A background job is deferred, which frees its worker."""
        if self.palace.runs.take_turn(key, lease.fence):
            return
        reason = self.report.sanitize(f"Another run is mining {key.locator}: waiting for it to finish.")
        if lease.job.background:
            raise Deferred(_TURN_DEFER_SECS, reason, is_rate_limit=False)
        self.report.notice(reason)
        while not self.palace.runs.take_turn(key, lease.fence):
            lease.wait(_TURN_POLL_SECS)
