"""Drive a source in the real sandbox, with a fake palace in memory in place of a real one."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Self

from memcastle.catalog.catalog import code_of_uninstalled
from memcastle.catalog.granting import make_budget
from memcastle.config.config import Config
from memcastle.config.settings import MiningTable
from memcastle.mining.failures import skip_for_attempt
from memcastle.mining.prepare import is_older
from memcastle.model import limits
from memcastle.model.contract import Document, Filed, Page, PageRequest, RawDocument, Request, Skip, SourceError, Task
from memcastle.model.errors import SourceFailed
from memcastle.model.events import Observer
from memcastle.model.filing import Filer
from memcastle.model.times import Micros
from memcastle.sandbox.grants import Grants, HostCall
from memcastle.sandbox.runner import Sandbox
from memcastle_conformance.cassette import Cassette
from memcastle_conformance.refusals import hidden_table
from memcastle_registry.package import Package

DUMMY_FILER = Filer(source_id="", source="", collection="", recipe="", wing="wing", wing_is_chosen=False, locator="")
"""For preparing documents that will never be filed."""

_MAX_PAGES = 10_000


@dataclass
class FakePalace:
    """What a palace would hold after some pages. `lookup`, `scan` and `positions` answer the `filed` import."""

    documents: dict[str, RawDocument] = field(default_factory=dict)
    saved_positions: dict[str, str] = field(default_factory=dict)
    cursor: str | None = None
    skipped_items: frozenset[str] = frozenset()

    def copy(self) -> Self:
        return replace(self, documents=dict(self.documents), saved_positions=dict(self.saved_positions))

    def commit(self, page: Page) -> None:
        """Apply a page's documents, removals, positions and cursor, in the host's order.

        An older revision never replaces a newer one.
        """
        for raw in page.documents:
            filed = self.documents.get(raw.id)
            if filed is None or not is_older(raw, filed):
                self.documents[raw.id] = raw
        for removal in page.removed:
            self.documents.pop(removal.id, None)
        self.saved_positions |= page.positions
        self.skipped_items |= {skip.item for skip in page.skipped}
        self.cursor = page.cursor

    def revisions(self) -> dict[str, str]:
        """Return the revision of each document, by id."""
        return {id: raw.revision for id, raw in self.documents.items()}

    def lookup(self, ids: Sequence[str]) -> list[Filed]:
        """Return the records of those ids that are filed, in order of id."""
        found = (self.documents[id] for id in sorted(self.documents.keys() & set(ids)))
        return [Filed(raw.id, raw.revision, raw.state) for raw in found]

    def scan(self, prefix: str, after: str | None, limit: int) -> list[Filed]:
        """Return the first records whose ids start with `prefix` and come after `after`."""
        ids = [id for id in self.documents if id.startswith(prefix) and id > (after or "")]
        return self.lookup(ids)[:limit]

    def positions(self, items: Sequence[str]) -> Mapping[str, str]:
        """Return the saved position of each item that has one."""
        return {item: self.saved_positions[item] for item in items if item in self.saved_positions}


class Harness(Observer):
    """Runs a source on one request, and keeps its every host call and warning. `open_harness` makes one."""

    sandbox: Sandbox

    def __init__(self, request: Request, grants: Grants, settings: MiningTable, observer: Observer) -> None:
        self.request = request
        self.calls: list[HostCall] = []
        self.warnings: list[str] = []
        self._grants = grants
        self._settings = settings
        self._observer = observer
        self._now: Micros | None = None
        self._answers: dict[RawDocument, Document | Skip] = {}

    def notice(self, message: str) -> None:
        # Notices that come after the first host call are about faults that were injected.
        if not self.calls:
            self._observer.notice(message)

    def log(self, level: str, message: str) -> None:
        # The checks run the source many times, and the user needs each warning only once.
        if message not in self.warnings:
            self._observer.log(level, message)
        if level == "warning":
            self.warnings.append(message)

    def restart(self, now: Micros | None) -> None:
        """Go on with fresh instances of the source, whose clock stands at `now`, or else is the real one."""
        self._now = now
        self.sandbox.restart(now)

    @contextmanager
    def sibling(self) -> Iterator["Harness"]:
        """Yield a harness with a sandbox of its own, whose calls and warnings count as this one's."""
        sibling = copy(self)
        sibling.sandbox = self.sandbox.sibling()
        try:
            yield sibling
        finally:
            self.sandbox.close_siblings()

    def pages(
        self,
        palace: FakePalace,
        page_size: int = limits.PAGE_DOCUMENTS,
        *,
        full: bool = False,
        held: bool = False,
        task_bytes: int | None = None,
        task: Task | None = None,
    ) -> Iterator[Page]:
        """Yield the pages of one run, or of one `task`, from the palace's cursor. Each is committed first.

        A source that asks to wait is called again at once, as many times as the host would allow. As in a mine, an
        item that kills the source while it is being attempted becomes a skip. With `held`, the documents' bodies stay
        in the sandbox. With `task_bytes`, the pages may have tasks, which are left to the caller.
        """
        acquire = self.sandbox.acquire_held if held else self.sandbox.acquire
        if full:
            palace.cursor = None
            palace.saved_positions = {}
        self.sandbox.serve_filed(palace)
        identity = self.sandbox.identify(self.request)
        request = PageRequest(self.request, identity, None, full, page_size, limits.PAGE_BYTES, task_bytes=task_bytes)
        if task:
            request = request._replace(task=task.value)
        delays = 0
        attempting = task.attempting if task else None
        failed: tuple[str, ...] = ()
        for _ in range(_MAX_PAGES):
            try:
                page = acquire(request._replace(cursor=palace.cursor, failed=failed))
            except (SourceError, SourceFailed) as error:
                self._note_hidden_table(error.message)
                if isinstance(error, SourceError) and error.kind == "retry-after" and delays < limits.SOURCE_DELAYS:
                    delays += 1
                    continue
                if attempting is None or attempting in failed:
                    raise
                failed += (attempting,)
                page = self._recover(attempting, error, palace)
                if palace.cursor is None:  # A task that died in its first call starts again without one.
                    continue
            for skip in page.skipped:
                self._note_hidden_table(skip.detail)
            attempting = page.attempting
            palace.commit(page)
            yield page
            if page.done:
                return
        raise SourceError("failed", f"it was not done after {_MAX_PAGES:,} pages")

    def _recover(self, item: str, error: SourceError | SourceFailed, palace: FakePalace) -> Page:
        """Start a new sandbox, and return a page that only skips the item. Raise unless the item is at fault."""
        skip = skip_for_attempt(item, error, self._settings)
        if skip is None:
            raise error
        self.sandbox.respawn()
        self.restart(self._now)
        self.sandbox.identify(self.request)
        return Page(
            documents=[],
            removed=[],
            skipped=[skip],
            positions={},
            unchanged=0,
            filtered=0,
            cursor=palace.cursor or "",
            done=False,
        )

    def _note_hidden_table(self, complaint: str) -> None:
        denial = hidden_table(self._grants.sqlite, complaint) if self._grants.sqlite else None
        if denial:
            self.calls.append(denial)

    def run(
        self, palace: FakePalace, page_size: int = limits.PAGE_DOCUMENTS, *, full: bool = False
    ) -> list[RawDocument]:
        """Run the source to its end, and return every document that it gave, in order."""
        documents: list[RawDocument] = []
        for page in self.pages(palace, page_size, full=full):
            documents += page.documents
        return documents

    def normalize(self, palace: FakePalace) -> dict[str, Document | Skip]:
        """Return the source's answer for every document in the palace, in order of id.

        Each document is normalized only once, however many checks look at it. The check of purity does not use this.
        """
        raws = sorted(palace.documents.values())
        new = [raw for raw in raws if raw not in self._answers]
        if new:
            self._answers.update(zip(new, self.sandbox.normalize(new), strict=True))
        return {raw.id: self._answers[raw] for raw in raws}


@contextmanager
def open_harness(
    package: Package, request: Request, grants: Grants, cassette: Cassette | None, config: Config, observer: Observer
) -> Iterator[Harness]:
    """Start a package in a sandbox, and yield its harness. Without a cassette, requests go to the real network."""
    harness = Harness(request, grants, config.settings.mining, observer)
    budget = make_budget(package.manifest, config)
    with (
        code_of_uninstalled(package) as code,
        Sandbox(
            package.name, code, grants, budget, config.compiled_dir, harness, harness.calls.append, cassette
        ) as sandbox,
    ):
        harness.sandbox = sandbox
        yield harness
