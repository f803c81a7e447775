"""File one page on a second thread while the sandbox works on the next."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

from memcastle.mining.report import Report
from memcastle.model.contract import Filed, Skip
from memcastle.model.filing import Filer, Tally
from memcastle.palace.backend import Documents
from memcastle.sandbox.clock import Clock

Outcome = tuple[Tally, list[Skip]]


class Writer:
    """Also answers `filed`, waiting for the page in flight only if the question touches it."""

    def __init__(self, documents: Documents, filer: Filer, report: Report, clock: Clock) -> None:
        self._documents, self._filer, self._report, self._clock = documents, filer, report, clock
        self._thread = ThreadPoolExecutor(1)
        self._in_flight: Future[Outcome] | None = None
        self._ids: frozenset[str] = frozenset()

    def submit(self, ids: Sequence[str], work: Callable[[], Outcome]) -> None:
        self.wait()
        self._ids, self._in_flight = frozenset(ids), self._thread.submit(work)

    def wait(self) -> None:
        """Raises whatever the page in flight raised."""
        if self._in_flight is None:
            return
        with self._clock.paused():
            self._in_flight.exception()
        finished, self._in_flight, self._ids = self._in_flight, None, frozenset()
        tally, skips = finished.result()
        self._report.add(tally)
        for skip in skips:
            self._report.skip(skip)
        self._report.show()

    def close(self) -> None:
        try:
            self.wait()
        finally:
            self._thread.shutdown()

    def lookup(self, ids: Sequence[str]) -> list[Filed]:
        if not self._ids.isdisjoint(ids):
            self.wait()
        return self._documents.lookup(self._filer, ids)

    def scan(self, prefix: str, after: str | None, limit: int) -> list[Filed]:
        if any(id.startswith(prefix) for id in self._ids):
            self.wait()
        return self._documents.scan(self._filer, prefix, after, limit)
