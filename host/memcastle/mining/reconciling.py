"""Read an origin from the start, as if nothing were filed, and compare it with the palace."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from memcastle.mining.failures import translate_source_errors
from memcastle.mining.prepare import Preparer, admit
from memcastle.mining.reading import PageReader
from memcastle.mining.report import Report
from memcastle.mining.run_spec import RunSpec
from memcastle.model import times
from memcastle.model.cleaning import Cleaner
from memcastle.model.contract import Filed, Identity, Page, RawDocument, Skip
from memcastle.model.filing import FilingPage, Incoming
from memcastle.model.jobs import Progress
from memcastle.model.reconciliation import DocumentState, DocumentStatus, Holding, Reconciliation
from memcastle.palace.backend import Backend
from memcastle.palace.optional import HOLDINGS
from memcastle.sandbox.grants import is_within
from memcastle.sandbox.runner import Sandbox


def reconcile(palace: Backend, sandbox: Sandbox, spec: RunSpec, report: Report) -> Reconciliation:
    """Return how each document stands, whether it is at the origin, in the palace or both. Nothing is written."""
    with translate_source_errors(spec.source, report, spec.sign_in_help):
        identity = spec.apply_account(sandbox.identify(spec.request))
        sandbox.serve_filed(_NothingFiled())
        return _Comparison(palace, sandbox, spec, identity, report).run()


class _NothingFiled:
    """Answers the `filed` import as an empty palace would, so that the source returns every document."""

    def lookup(self, ids: Sequence[str]) -> list[Filed]:
        return []

    def scan(self, prefix: str, after: str | None, limit: int) -> list[Filed]:
        return []

    def positions(self, items: Sequence[str]) -> dict[str, str]:
        return {}


class _Comparison:
    """Compares the pages of one identity with the documents that the palace holds in its collection."""

    def __init__(self, palace: Backend, sandbox: Sandbox, spec: RunSpec, identity: Identity, report: Report) -> None:
        self._documents = palace.documents
        self._spec = spec
        self._identity = identity
        self._report = report
        self._clean = Cleaner(spec.settings.redact)
        self._key = spec.key(identity)
        # Only text is compared, so any wing and room will do.
        self._filer = spec.filer(self._key, self._clean.key(identity.collection), "wing")
        self._prepare = Preparer(self._filer, "room", spec.settings.chunk_chars, self._clean)
        self._reader = PageReader(sandbox, spec, identity, report)
        self._part = HOLDINGS.find(palace)
        if self._part:
            held = self._part.owned_or_under(self._filer, identity.covers)
        else:
            held = palace.documents.holdings(self._filer)
        self._holdings = {holding.id: holding for holding in held}
        self._states: dict[str, DocumentState] = {}
        self._maybe_unread: set[str] = set()
        """What the source skipped, and the ids of the documents that it may yet skip in `normalize`."""

    def run(self) -> Reconciliation:
        for page in self._reader.pages():
            self._compare_page(page)
            self._report.progress(Progress(len(self._states), None, "comparing"))
        self._add_absent_documents()
        states = [self._states[id] for id in sorted(self._states)]
        return Reconciliation(self._key.source, self._key.locator, states, self._report.result()["skips"])

    def _compare_page(self, page: Page) -> None:
        """Give a state to each document of a page. Only those whose revision is not filed are normalized."""
        admitted = [admit(raw, self._clean) for raw in page.documents]
        self._load_holdings([raw.id for raw in admitted if not isinstance(raw, Skip)])
        differing: list[RawDocument] = []
        for outcome in [*page.skipped, *admitted]:
            if isinstance(outcome, Skip):
                self._report.skip(outcome)
                self._maybe_unread.add(outcome.item.rstrip("/"))
            elif outcome.id in self._holdings and self._holdings[outcome.id].revision == outcome.revision:
                holding = self._holdings[outcome.id]
                self._states[outcome.id] = _state(holding, "pruned" if holding.pruned else "filed")
            else:
                differing.append(outcome)
                self._maybe_unread.add(outcome.id)

        for raw, normalized in self._reader.normalize(differing):
            document = self._prepare(raw, normalized.document, normalized.cuts)
            if isinstance(document, Skip):
                continue
            if document.id not in self._holdings:
                self._states[document.id] = DocumentState(document.id, document.uri, "missing")
            else:
                holding = self._holdings[document.id]
                status = self._status_of(document, holding)
                self._states[document.id] = _state(holding._replace(uri=document.uri), status)

    def _load_holdings(self, ids: list[str]) -> None:
        """Look up those documents that have not been loaded, since another identity may have filed them elsewhere."""
        if self._part:
            missing = [id for id in ids if id not in self._holdings]
            self._holdings.update({holding.id: holding for holding in self._part.with_ids(self._filer, missing)})

    def _status_of(self, document: Incoming, holding: Holding) -> DocumentStatus:
        """Judge a document that is held in another revision. It is stale only if mining would change its text."""
        if holding.forgotten:
            return "forgotten"
        if holding.pruned:
            return "stale" if self._would_change_text(document) else "pruned"
        if document.uri == holding.uri:  # From the same place, an earlier text is an edit too.
            document = replace(document, updated_at=None)
        return "stale" if self._would_change_text(document) else "filed"

    def _would_change_text(self, document: Incoming) -> bool:
        page = FilingPage(documents=[document], touched=[], removed=[], read_at=times.now(), progress=Progress())
        tally = self._documents.preview(self._filer, page)
        return bool(tally["created"] or tally["superseded"] or tally["retired"])

    def _add_absent_documents(self) -> None:
        """Give a state to each document that the identity owns or covers, and that the source did not return."""
        for holding in self._holdings.values():
            if holding.id in self._states or holding.forgotten or holding.pruned:
                continue
            is_covered = any(is_within(holding.uri or "", address) for address in self._identity.covers)
            if holding.owner != self._key.id and not is_covered:
                continue
            # What an option left out, or what could not be read, may well be there still.
            if self._spec.request.options or not self._maybe_unread.isdisjoint(_possible_names(holding)):
                self._states[holding.id] = _state(holding, "unknown")
            else:
                self._states[holding.id] = _state(holding, "gone")


def _state(holding: Holding, status: DocumentStatus) -> DocumentState:
    searchable = holding.drawers - holding.lagging
    return DocumentState(holding.id, holding.uri, status, searchable, holding.lagging)


def _possible_names(holding: Holding) -> Iterator[str]:
    """Yield what a skip might call the document or something that holds it: any run of its address's parts."""
    for address in (holding.id, holding.uri or ""):
        parts = address.split("/")
        for end in range(1, len(parts) + 1):
            for start in range(end):
                yield "/".join(parts[start:end])
