"""Prepare and commit pages on two more threads, while the sandbox works on the next.

A page passes through three threads:

1. The run's own thread takes it from the sandbox, and submits it. Only this thread calls the writer's
   methods or touches the report, so neither needs a lock.
2. The preparing thread redacts and cuts its documents.
3. The committing thread files them, in one transaction with the page's cursor.

A saved cursor says that all before it is filed. So pages must be committed in the order in which they were
read, which is why one thread commits them all, and no page may be committed after one that failed.
"""

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

from memcastle.mining.report import Report
from memcastle.model.contract import Filed, Removal, Skip
from memcastle.model.filing import Filer, Incoming, Tally
from memcastle.palace.backend import Documents
from memcastle.sandbox.clock import Clock

# One page is prepared while another is committed. A third keeps the source at work while a commit waits for the disk.
_MAX_PAGES_IN_FLIGHT = 3

_PageResult = tuple[Tally, list[Skip]]
_ScanArguments = tuple[str, str | None, int]


class _PageInFlight(NamedTuple):
    """A page that has been submitted, and whose result has not been collected yet."""

    ids: frozenset[str]
    future: Future[_PageResult]


class Writer:
    """Files pages in the background, in order.

    It also answers the `filed` import, because the palace lags behind what the source has returned.
    `lookup` and `scan` wait for the pages in flight, but only if the question touches their documents.
    `positions` need not wait, since those of this run are kept here.
    """

    def __init__(self, documents: Documents, filer: Filer, report: Report, clock: Clock) -> None:
        self.pending_removals: dict[str, Removal] = {}
        """What the source has removed in this run, by id. It stays filed until the run ends."""
        self._serves_saved_positions = True
        self._new_positions: dict[str, str] = {}
        self._documents = documents
        self._filer = filer
        self._report = report
        self._clock = clock
        self._preparing = ThreadPoolExecutor(max_workers=1)
        self._committing = ThreadPoolExecutor(max_workers=1)
        self._in_flight: deque[_PageInFlight] = deque()
        self._prefetched: dict[_ScanArguments, Future[list[Filed]]] = {}
        """The scan that the source is expected to ask for next, if any."""

    def submit(
        self,
        ids: Sequence[str],
        prepare: Callable[[], list[Incoming | Skip]],
        commit: Callable[[list[Incoming]], Tally],
    ) -> None:
        """Queue a page that changes the documents with these ids, first waiting until there is room for it.

        `prepare` is called on the preparing thread, and `commit` on the committing thread.
        """
        self.wait(leaving=_MAX_PAGES_IN_FLIGHT - 1)
        if ids:
            self._prefetched = {}  # This page may change what the scan found.
        prepared = self._preparing.submit(prepare)
        earlier_pages = [page.future for page in self._in_flight]

        def commit_when_prepared() -> _PageResult:
            for earlier in earlier_pages:
                earlier.result()  # Raises if that page failed, since this one's cursor would pass over it.
            outcomes = prepared.result()
            tally = commit([outcome for outcome in outcomes if isinstance(outcome, Incoming)])
            skips = [outcome for outcome in outcomes if isinstance(outcome, Skip)]
            return tally, skips

        future = self._committing.submit(commit_when_prepared)
        self._in_flight.append(_PageInFlight(frozenset(ids), future))

    def wait(self, leaving: int = 0) -> None:
        """Wait until at most `leaving` pages are in flight, and report the others. Raise whatever a page raised."""
        while len(self._in_flight) > leaving:
            # The source may be in a call to `filed`, and the palace's slowness must not use up its time.
            with self._clock.paused():
                tally, skips = self._in_flight[0].future.result()
            # Only now, so that a page that failed stays in flight and fails all that follow it.
            self._in_flight.popleft()
            self._report.add(tally)
            for skip in skips:
                self._report.skip(skip)
            self._report.show_progress()

    def close(self) -> None:
        """Wait for every page, and end the threads. Raise whatever a page raised."""
        try:
            self.wait()
        finally:
            self._preparing.shutdown()
            self._committing.shutdown()

    def lookup(self, ids: Sequence[str]) -> list[Filed]:
        """Return the records of those ids that are filed."""
        if any(not page.ids.isdisjoint(ids) for page in self._in_flight):
            self.wait()
        return self._blank_removed(self._documents.lookup(self._filer, ids))

    def _blank_removed(self, records: list[Filed]) -> list[Filed]:
        """Blank the revision and state of what is about to be retired, so that a source which has it again sends it."""
        if not self.pending_removals:
            return records
        return [Filed(record.id, "", "") if record.id in self.pending_removals else record for record in records]

    def positions(self, items: Sequence[str]) -> dict[str, str]:
        """Return the latest position of each item that has one, whether or not its page is committed yet."""
        saved = self._documents.positions(self._filer.source_id, items) if self._serves_saved_positions else {}
        return saved | {item: self._new_positions[item] for item in items if item in self._new_positions}

    def add_positions(self, positions: Mapping[str, str]) -> None:
        """Answer with a page's positions from now on."""
        self._new_positions.update(positions)

    def hide_positions(self) -> None:
        """Answer with none of the positions so far, for a run that starts afresh."""
        self._serves_saved_positions = False
        self._new_positions = {}

    def scan(self, prefix: str, after: str | None, limit: int) -> list[Filed]:
        """Return the first records whose ids start with `prefix` and come after `after`."""
        if self._has_in_flight(prefix):
            self.wait()
        prefetched = self._prefetched.get((prefix, after, limit))
        self._prefetched = {}
        records = prefetched.result() if prefetched else self._documents.scan(self._filer, prefix, after, limit)
        if len(records) == limit:  # The source will want the next ones, and this process is idle meanwhile.
            last_id = records[-1].id
            next_scan = self._preparing.submit(self._documents.scan, self._filer, prefix, last_id, limit)
            self._prefetched[prefix, last_id, limit] = next_scan
        return self._blank_removed(records)

    def _has_in_flight(self, prefix: str) -> bool:
        """Return whether a page in flight changes a document whose id starts with `prefix`."""
        return any(id.startswith(prefix) for page in self._in_flight for id in page.ids)
