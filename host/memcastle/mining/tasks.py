"""Run a source's tasks in several sandboxes at once, and give their pages in order.

Each sandbox starts on its task early, but the run's thread listens to only one at a time. The others read their files
meanwhile, and wait at their first call to `filed`. That is answered when all earlier tasks have gone to the writer. So
a task sees what it would have seen in a single sandbox, and the palace ends the same.
"""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from memcastle.jobs.lease import Lease
from memcastle.mining.reading import PageReader
from memcastle.mining.report import Report
from memcastle.mining.run_spec import RunSpec
from memcastle.model import limits
from memcastle.model.contract import Identity, Normalized, Page, PageRequest, RawDocument, Task
from memcastle.sandbox.runner import Sandbox
from memcastle.sandbox.spawn import usable_cores

DEFAULT_MAX_PROCESSES = 4
"""More would only wait for the writer."""
TASK_BYTES = 8 * limits.MIB

_TASKS_PER_PROCESS = 2  # Starting a process takes about as long as one task.
# A task reads ahead only until its first page ends, so that page may take a good part of the time limit.
_TASK_PAGE_TIME_SHARE = 1 / 4
_MAX_TASK_PAGE_SECS = 5


class ParallelReader(PageReader):
    """Reads the pages of one identity, and lets the source leave work to tasks. Their pages come among the others.

    `cursor` moves only when a page's tasks are done, and the caller must normalize each page before it takes the next.
    """

    def __init__(
        self, sandbox: Sandbox, spec: RunSpec, identity: Identity, report: Report, lease: Lease | None = None
    ) -> None:
        super().__init__(sandbox, spec, identity, report, lease)
        self._max_processes = spec.settings.source_processes or min(usable_cores(), DEFAULT_MAX_PROCESSES)
        self._asked_from: str | None = None
        """The cursor from which the latest page was asked for."""
        self._siblings: list[Sandbox] = []
        self._task_reader: _TaskReader | None = None
        """The reader of the latest page, if that is a task's."""

    def _next_request(self) -> PageRequest:
        self._asked_from = self.cursor
        request = super()._next_request()
        # In a dry run, `filed` shows no task what an earlier one gave. And with `max_documents`, the size of each page
        # depends on what the one before has filed.
        if self._spec.dry_run or self._spec.settings.max_documents:
            return request
        return request._replace(task_bytes=TASK_BYTES)

    def pages(self, on_restart: Callable[[], None] | None = None) -> Iterator[Page]:
        for page in super().pages(on_restart):
            if not page.tasks:
                yield page
                continue
            self.cursor = self._asked_from
            yield page._replace(done=False)
            # An attempt may kill its sandbox, and must not take along a stream that has more pages to give.
            yield from self._task_pages(page.tasks, may_use_own=page.done)
            self.cursor = page.cursor
            yield Page([], [], [], {}, unchanged=0, filtered=0, cursor=page.cursor, done=page.done)
        self._sandbox.close_siblings()

    def normalize(self, raws: list[RawDocument]) -> list[tuple[RawDocument, Normalized]]:
        if self._task_reader:
            return self._task_reader.normalize(raws)
        return super().normalize(raws)

    def _task_pages(self, tasks: Sequence[Task], *, may_use_own: bool) -> Iterator[Page]:
        """Yield the pages of each task in turn. A sandbox whose task is done starts on the first that is waiting."""
        waiting = iter(tasks)
        started: deque[_TaskReader] = deque()
        for sandbox, task in zip(self._sandboxes_for(len(tasks), may_use_own), waiting, strict=False):
            started.append(self._start(sandbox, task))
        while started:
            reader = started.popleft()
            self._task_reader = reader
            # Every page has the time at which its task started, so that a later task never passes for older.
            self.read_at = reader.read_at
            for page in reader.pages():
                yield page._replace(done=False)
            for task in islice(waiting, 1):
                started.append(self._start(reader.sandbox, task))
        self._task_reader = None

    def _sandboxes_for(self, tasks: int, may_use_own: bool) -> Iterator[Sandbox]:
        """Yield the sandboxes that so many tasks are worth, each as soon as it is ready."""
        wanted = max(1, min(self._max_processes, tasks // _TASKS_PER_PROCESS))
        ready = [self._sandbox, *self._siblings] if may_use_own else list(self._siblings)
        new = [self._sandbox.sibling() for _ in range(wanted - len(ready))]
        self._siblings += new
        yield from ready[: self._max_processes]
        for sibling in new:
            sibling.identify(self._spec.request)
            yield sibling

    def _start(self, sandbox: Sandbox, task: Task) -> "_TaskReader":
        reader = _TaskReader(sandbox, self._spec, self._identity, self._report, self._lease, task)
        reader.read_ahead()
        return reader


class _TaskReader(PageReader):
    """Reads the pages of one task."""

    def __init__(
        self, sandbox: Sandbox, spec: RunSpec, identity: Identity, report: Report, lease: Lease | None, task: Task
    ) -> None:
        super().__init__(sandbox, spec, identity, report, lease)
        self.sandbox = sandbox
        self._task = task
        self._attempting = task.attempting

    def read_ahead(self) -> None:
        """Have the sandbox start on the first page."""
        self.sandbox.read_ahead(self._next_request())

    def _next_request(self) -> PageRequest:
        seconds = min(self._spec.settings.source_timeout_secs * _TASK_PAGE_TIME_SHARE, _MAX_TASK_PAGE_SECS)
        return super()._next_request()._replace(task=self._task.value, task_secs=seconds)
