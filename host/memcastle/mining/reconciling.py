"""Read an origin from the start, as if nothing were filed, and compare it with the palace."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from memcastle.mining.failures import explained
from memcastle.mining.prepare import Preparer, admit
from memcastle.mining.reading import PageReader
from memcastle.mining.report import Report
from memcastle.mining.run_spec import RunSpec
from memcastle.model import times
from memcastle.model.cleaning import Cleaner
from memcastle.model.contract import Filed, RawDocument, Skip
from memcastle.model.filing import FilingPage, Incoming
from memcastle.model.jobs import Progress
from memcastle.model.reconciliation import DocumentState, Holding, Reconciliation, Standing
from memcastle.palace.backend import Backend
from memcastle.sandbox.grants import is_within
from memcastle.sandbox.runner import Sandbox


class _NothingFiled:
    def lookup(self, ids: Sequence[str]) -> list[Filed]:
        return []

    def scan(self, prefix: str, after: str | None, limit: int) -> list[Filed]:
        return []

    def positions(self, items: Sequence[str]) -> dict[str, str]:
        return {}


def reconcile(palace: Backend, sandbox: Sandbox, spec: RunSpec, report: Report) -> Reconciliation:
    clean = Cleaner(spec.settings.redact)
    with explained(spec.source, report):
        identity = spec.scoped(sandbox.identify(spec.request))
        key = spec.key(identity)
        filer = spec.filer(key, clean(identity.collection), "wing")
        sandbox.show_records(_NothingFiled())
        reader = PageReader(sandbox, spec, identity, report)
        prepare = Preparer(filer, "room", spec.settings.chunk_chars, clean)
        held = {each.id: each for each in palace.documents.holdings(filer)}
        states: dict[str, DocumentState] = {}
        unread: set[str] = set()

        def standing(document: Incoming) -> Standing:
            """Stale means that mining would change its text."""
            if (holding := held.get(document.id)) is None or holding.forgotten:
                return "forgotten" if holding else "missing"
            if document.uri == holding.uri:  # From the same place, an earlier text is an edit too.
                document = replace(document, updated_at=None)
            tally = palace.documents.preview(filer, FilingPage([document], [], [], times.now(), Progress()))
            return "stale" if tally["created"] or tally["superseded"] or tally["retired"] else "filed"

        for page in reader.pages():
            differing: list[RawDocument] = []
            for each in [*page.skipped, *(admit(raw, clean) for raw in page.documents)]:
                if isinstance(each, Skip):
                    report.skip(each)
                    unread.add(each.item.rstrip("/"))
                elif each.id in held and held[each.id].revision == each.revision:
                    states[each.id] = _state(held[each.id], "filed")
                else:
                    differing.append(each)
                    unread.add(each.id)
            for document in (prepare(raw, *normalized) for raw, normalized in reader.normalize(differing)):
                if isinstance(document, Incoming):
                    holding = held.get(document.id) or Holding(document.id, "", None, "", False, 0, 0)
                    states[document.id] = _state(holding._replace(uri=document.uri), standing(document))
            report.progress(Progress(len(states), None, "comparing"))

    for holding in held.values():
        is_ours = holding.owner == key.id or any(is_within(holding.uri or "", each) for each in identity.covers)
        if is_ours and holding.id not in states and not holding.forgotten:
            # What an option left out, or what could not be read, may well be there still.
            unknown = bool(spec.request.options) or not unread.isdisjoint(_names_for(holding))
            states[holding.id] = _state(holding, "unknown" if unknown else "gone")
    return Reconciliation(key.source, key.locator, [states[id] for id in sorted(states)], report.result()["skips"])


def _state(holding: Holding, status: Standing) -> DocumentState:
    return DocumentState(holding.id, holding.uri, status, holding.drawers - holding.lagging, holding.lagging)


def _names_for(holding: Holding) -> Iterator[str]:
    """What a skip might call the document or something that holds it: any run of its address's parts."""
    for address in (holding.id, holding.uri or ""):
        parts = address.split("/")
        yield from ("/".join(parts[start:end]) for end in range(1, len(parts) + 1) for start in range(end))
