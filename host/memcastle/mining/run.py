"""One run of a source: identify, wait for the turn, and file the pages."""

from dataclasses import dataclass
from typing import Any

from memcastle.jobs.lease import Lease
from memcastle.mining.failures import explained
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
_TURN_DELAY_SECS = 2
_SUMMED = ("documents", "removed", "created", "superseded", "retired")


@dataclass
class Run:
    palace: Backend
    sandbox: Sandbox
    spec: RunSpec
    report: Report
    user: Observer

    def identify(self) -> Identity:
        with explained(self.spec.source, self.report):
            return self.spec.scoped(self.sandbox.identify(self.spec.request))

    def preview(self, identity: Identity) -> dict[str, Any]:
        """What `file` would count."""
        self._loop(identity, key := self.spec.key(identity), None)
        return self._result(key, {})

    def file(self, identity: Identity, lease: Lease) -> None:
        key, report = self.spec.key(identity), self.report
        lease.on_stop = self.sandbox.kill
        self.palace.erasure.scrub()
        self._wait_for_turn(key, lease)
        try:
            self._loop(identity, key, lease)
            lease.progress = Progress(report.seen, report.seen, "done")
        finally:
            lease.result = self._result(key, lease.job.result or {})
            lease.progress = lease.progress or report.now()
            lease.has_advanced = report.seen > 0

    def _loop(self, identity: Identity, key: SourceKey, lease: Lease | None) -> None:
        with explained(self.spec.source, self.report):
            PageLoop(self.palace, self.sandbox, self.spec, identity, key, lease, self.report, self.user).run()

    def _result(self, key: SourceKey, earlier: dict[str, Any]) -> dict[str, Any]:
        """What earlier attempts at the job have filed counts too."""
        result = {"source_id": key.id, "source": key.source, "dry_run": self.spec.dry_run}
        counts = self.report.result()
        return result | counts | {name: counts[name] + earlier.get(name, 0) for name in _SUMMED}

    def _wait_for_turn(self, key: SourceKey, lease: Lease) -> None:
        if self.palace.runs.take_turn(key, lease.fence):
            return
        reason = self.report.say(f"Another run is mining {key.locator}: waiting for it to finish.")
        if lease.job.background:
            raise Deferred(_TURN_DELAY_SECS, reason, is_rate_limit=False)
        self.report.notice(reason)
        while not self.palace.runs.take_turn(key, lease.fence):
            lease.wait(_TURN_POLL_SECS)
