"""Drive a source in the real sandbox, with a ledger in memory in place of a palace."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Self

from memcastle.catalog.catalog import code_of_uninstalled
from memcastle.catalog.granting import make_budget
from memcastle.config.config import Config
from memcastle.mining.prepare import is_older
from memcastle.model import limits
from memcastle.model.contract import Document, Filed, Page, PageRequest, RawDocument, Request, Skip, SourceError
from memcastle.model.events import Observer
from memcastle.sandbox.grants import Grants, HostCall
from memcastle.sandbox.runner import Sandbox
from memcastle_conformance.tapes import Tape
from memcastle_registry.package import Package

_MAX_PAGES = 10_000


@dataclass
class Ledger:
    """What a palace would hold after some pages."""

    documents: dict[str, RawDocument] = field(default_factory=dict)
    saved: dict[str, str] = field(default_factory=dict)
    cursor: str | None = None

    def copy(self) -> Self:
        return replace(self, documents=dict(self.documents), saved=dict(self.saved))

    def commit(self, page: Page) -> None:
        for removal in page.removed:
            self.documents.pop(removal.id, None)
        for raw in page.documents:
            if not is_older(raw, self.documents.get(raw.id, raw)):
                self.documents[raw.id] = raw
        self.saved |= page.positions
        self.cursor = page.cursor

    def revisions(self) -> dict[str, str]:
        return {id: raw.revision for id, raw in self.documents.items()}

    def lookup(self, ids: Sequence[str]) -> list[Filed]:
        found = (self.documents[id] for id in sorted(self.documents.keys() & {*ids}))
        return [Filed(raw.id, raw.revision, raw.state) for raw in found]

    def scan(self, prefix: str, after: str | None, limit: int) -> list[Filed]:
        return self.lookup([id for id in self.documents if id.startswith(prefix) and id > (after or "")])[:limit]

    def positions(self, items: Sequence[str]) -> Mapping[str, str]:
        return {item: self.saved[item] for item in items if item in self.saved}


class Rig(Observer):
    """Keeps every host call and every warning of the source."""

    sandbox: Sandbox

    def __init__(self, request: Request, user: Observer) -> None:
        self.request, self._user = request, user
        self.calls: list[HostCall] = []
        self.warnings: list[str] = []

    def notice(self, message: str) -> None:
        if not self.calls:  # Later ones are about faults that were injected.
            self._user.notice(message)

    def log(self, level: str, message: str) -> None:
        if message not in self.warnings:  # The checks run the source many times.
            self._user.log(level, message)
        self.warnings += [message] * (level == "warning")

    def pages(self, ledger: Ledger, size: int = limits.PAGE_DOCUMENTS, *, full: bool = False) -> Iterator[Page]:
        """One run from the ledger's cursor. Each page is committed before it is yielded."""
        if full:
            ledger.cursor, ledger.saved = None, {}
        self.sandbox.show_records(ledger)
        identity, delays = self.sandbox.identify(self.request), 0
        for _ in range(_MAX_PAGES):
            try:
                page = self.sandbox.acquire(
                    PageRequest(self.request, identity, ledger.cursor, full, size, limits.PAGE_BYTES)
                )
            except SourceError as error:
                if error.kind != "retry-after" or (delays := delays + 1) > limits.SOURCE_DELAYS:
                    raise
                continue
            ledger.commit(page)
            yield page
            if page.done:
                return
        raise SourceError("failed", f"it was not done after {_MAX_PAGES:,} pages")

    def run(self, ledger: Ledger, size: int = limits.PAGE_DOCUMENTS, *, full: bool = False) -> list[RawDocument]:
        """Every document that the run returned, in order."""
        return [raw for page in self.pages(ledger, size, full=full) for raw in page.documents]

    def normalized(self, ledger: Ledger) -> dict[str, Document | Skip]:
        raws = sorted(ledger.documents.values())
        return {raw.id: answer for raw, answer in zip(raws, self.sandbox.normalize(raws), strict=True)}


@contextmanager
def rigged(
    package: Package, request: Request, grants: Grants, tape: Tape | None, config: Config, user: Observer
) -> Iterator[Rig]:
    rig, budget = Rig(request, user), make_budget(package.manifest, config)
    with (
        code_of_uninstalled(package) as code,
        Sandbox(package.name, code, grants, budget, config.compiled_dir, rig, rig.calls.append, tape) as rig.sandbox,
    ):
        yield rig
