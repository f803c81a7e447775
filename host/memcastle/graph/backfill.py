"""Have an extractor read every drawer that it has not, a batch at a time. What is saved is never read again."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from typing import Any

from memcastle.graph.providers.provider import ROLE
from memcastle.graph.readers import Loads, Reader
from memcastle.jobs.lease import Lease
from memcastle.model import limits
from memcastle.model.drawers import Drawer
from memcastle.model.events import Observer
from memcastle.model.extraction import BUILT_IN, Extracted, ExtractionTally
from memcastle.model.jobs import Progress
from memcastle.model.queries import Filter
from memcastle.model.text import count
from memcastle.palace.backend import Backend
from memcastle.palace.graph_part import Extractions
from memcastle.palace.optional import GRAPH

_DRAWERS_PER_LOAD = 200
_FAILURES_SHOWN = 5


def extractions_of(palace: Backend) -> Extractions:
    """Return the part of a palace that stores what is extracted, or raise `store::unsupported`."""
    return GRAPH.require(palace, "store entities and facts").extractions


class Backfill:
    """Saves what one extractor finds, and adds its counts to the result of the job."""

    def __init__(
        self,
        palace: Backend,
        reader: Reader,
        lease: Lease,
        observer: Observer,
        on_progress: Callable[[Progress], None],
        *,
        typos: bool,
    ) -> None:
        """With `typos`, a misspelt name joins the entity that it stands for."""
        self._palace = palace
        self._extractions = extractions_of(palace)
        self._reader = reader
        self._lease = lease
        self._observer = observer
        self._on_progress = on_progress
        self._typos = typos
        self._done = 0
        self._total = 0
        self._failures = 0
        self._failures_in_a_row = 0
        self._max_failures_in_a_row = limits.EXTRACTION_FAILURES
        self._last_cause = ""

        counts = {"drawers": 0, "entities": 0, "relations": 0, "closed": 0, "failed": 0, "extractors": {}}
        self._result: dict[str, Any] = counts | (lease.result or {})
        lease.result = self._result

    def run(self, where: Filter, *, with_failed: bool) -> None:
        """Read the unread drawers that pass a filter, each once. `with_failed` includes those that failed before."""
        backlog = self._extractions.backlog(self._reader.name, where)
        self._total = backlog.unread
        if with_failed:
            # Those may well fail again, and must not keep the job from reaching the others.
            self._max_failures_in_a_row += backlog.failed
        else:
            self._total -= backlog.failed

        self._read_loads(self._loads(where, with_failed))

    def read(self, drawers: Sequence[Drawer]) -> None:
        """Read these drawers, and save what is found."""
        self._read_loads([drawers])

    def _read_loads(self, loads: Loads) -> None:
        with closing(self._reader.read(loads, self._note_failure)) as batches:
            for batch in batches:
                self._save(batch)
                self._check_failures(batch)
                self._lease.wait()  # Raises if the job has been told to stop.

    def _loads(self, where: Filter, with_failed: bool) -> Iterator[list[Drawer]]:
        """Yield the unread drawers, a few at a time. Those that can wait come last."""
        postponed = []
        for drawers in self._unread(where, with_failed):
            postponed += [drawer.id for drawer in drawers if self._reader.can_wait(drawer)]
            yield [drawer for drawer in drawers if not self._reader.can_wait(drawer)]
        for start in range(0, len(postponed), _DRAWERS_PER_LOAD):
            yield self._palace.drawers.many(postponed[start : start + _DRAWERS_PER_LOAD])

    def _unread(self, where: Filter, with_failed: bool) -> Iterator[list[Drawer]]:
        position = 0
        while True:
            name = self._reader.name
            ids, position = self._extractions.unread(name, where, position, _DRAWERS_PER_LOAD, with_failed=with_failed)
            if not ids:
                return
            yield self._palace.drawers.many(ids)

    def _save(self, batch: list[Extracted]) -> None:
        name = self._reader.name
        self._done += len(batch)
        message = f"{count(self._done, 'drawer')} read"
        if name != BUILT_IN:
            message += f" by {name}"
        progress = Progress(self._done, max(self._total, self._done), message)
        tally = self._extractions.save(name, batch, self._lease.fence, progress, typos=self._typos)
        self._add_to_result(tally, failed=sum(extracted.extraction is None for extracted in batch))
        self._lease.progress = progress
        self._lease.has_advanced = True
        self._on_progress(progress)

    def _add_to_result(self, tally: ExtractionTally, failed: int) -> None:
        read_by = dict(self._result["extractors"])
        read_by[self._reader.name] = read_by.get(self._reader.name, 0) + tally.drawers
        self._result["extractors"] = read_by
        self._result["drawers"] = max(read_by.values())
        self._result["entities"] += tally.mentions
        self._result["relations"] += tally.facts
        self._result["failed"] += failed

    def _note_failure(self, drawer: Drawer, cause: str, quote: str) -> None:
        self._failures += 1
        self._last_cause = cause
        if self._failures <= _FAILURES_SHOWN:
            # A worker writes this to its log, which `forget` does not reach.
            shown = cause if self._lease.job.background else cause + quote
            self._observer.log("warning", f"the drawer {drawer.short_id} was not read: {shown}")

    def _check_failures(self, batch: list[Extracted]) -> None:
        """Raise if drawer after drawer has failed, as with a model that can take only short texts."""
        if any(extracted.extraction is not None for extracted in batch):
            self._failures_in_a_row = 0
            return
        self._failures_in_a_row += len(batch)
        if self._failures_in_a_row >= self._max_failures_in_a_row and self._reader.name != BUILT_IN:
            cause = self._last_cause.removeprefix(ROLE.name).strip()
            raise ROLE.failed(f"failed on {self._failures_in_a_row:,} drawers in a row, and at last {cause}")
