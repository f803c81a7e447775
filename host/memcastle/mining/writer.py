"""Prepare and commit pages on two more threads, while the sandbox works on the next."""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

from memcastle.mining.report import Report
from memcastle.model.contract import Filed, Skip
from memcastle.model.filing import Filer, Incoming, Tally
from memcastle.palace.backend import Documents
from memcastle.sandbox.clock import Clock

_PAGES_IN_FLIGHT = 2
_Outcome = tuple[Tally, list[Skip]]


class Writer:
    """Also answers `filed`, waiting for the pages in flight only if the question touches them."""

    def __init__(self, documents: Documents, filer: Filer, report: Report, clock: Clock) -> None:
        self._documents, self._filer, self._report, self._clock = documents, filer, report, clock
        self._preparing, self._committing = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self.has_positions = True
        """False in a run that starts afresh."""
        self._in_flight: deque[tuple[frozenset[str], Future[_Outcome]]] = deque()
        self._ahead: dict[tuple[str, str | None, int], Future[list[Filed]]] = {}

    def submit(
        self,
        ids: Sequence[str],
        prepare: Callable[[], list[Incoming | Skip]],
        commit: Callable[[list[Incoming]], Tally],
    ) -> None:
        self.wait(leaving=_PAGES_IN_FLIGHT - 1)
        self._ahead = {} if ids else self._ahead
        prepared = self._preparing.submit(prepare)
        before = [future for _, future in self._in_flight]

        def work() -> _Outcome:
            for future in before:
                future.result()  # After a page that failed, this one's cursor would pass over it.
            outcomes = prepared.result()
            tally = commit([each for each in outcomes if isinstance(each, Incoming)])
            return tally, [each for each in outcomes if isinstance(each, Skip)]

        self._in_flight.append((frozenset(ids), self._committing.submit(work)))

    def wait(self, leaving: int = 0) -> None:
        """Raises whatever a page raised."""
        while len(self._in_flight) > leaving:
            with self._clock.paused():
                tally, skips = self._in_flight[0][1].result()
            self._in_flight.popleft()
            self._report.add(tally)
            for skip in skips:
                self._report.skip(skip)
            self._report.show()

    def close(self) -> None:
        try:
            self.wait()
        finally:
            self._preparing.shutdown()
            self._committing.shutdown()

    def lookup(self, ids: Sequence[str]) -> list[Filed]:
        if any(not flying.isdisjoint(ids) for flying, _ in self._in_flight):
            self.wait()
        return self._documents.lookup(self._filer, ids)

    def positions(self, items: Sequence[str]) -> dict[str, str]:
        return self._documents.positions(self._filer.source_id, items) if self.has_positions else {}

    def scan(self, prefix: str, after: str | None, limit: int) -> list[Filed]:
        if any(id.startswith(prefix) for flying, _ in self._in_flight for id in flying):
            self.wait()
        ahead, self._ahead = self._ahead.get((prefix, after, limit)), {}
        found = ahead.result() if ahead else self._documents.scan(self._filer, prefix, after, limit)
        if len(found) == limit:  # The source will want the next ones, and this process is idle meanwhile.
            following = prefix, found[-1].id, limit
            self._ahead[following] = self._preparing.submit(self._documents.scan, self._filer, *following)
        return found
