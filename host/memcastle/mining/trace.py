"""Note all that a run's source learns, for as long as the run has had nothing to file.

A deterministic source that is given the same request, the same files and the same answers from `filed` does the same
again. So a later run can check those, and need not start it: see `services/mining/idle_runs.py`.
"""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple

from memcastle.model.contract import Filed, Page
from memcastle.model.filing import Filer
from memcastle.model.identities import Bookmark
from memcastle.palace.backend import Documents
from memcastle.sandbox.grants import HostCall

if TYPE_CHECKING:
    from memcastle.sandbox.filed import Records

MAX_KEYS = 200_000
"""How many paths and ids a trace holds. A run that reads or asks about more is not traced."""

_LASTING_REFUSALS = (None, "not-text", "too-large")  # Only a change to the file could end these.


class Question(NamedTuple):
    """One call to `filed`, with a digest of its answer."""

    method: str
    arguments: Sequence[Any]
    answer: str

    def has_same_answer(self, documents: Documents, filer: Filer) -> bool:
        """Ask the palace again, and return whether it answers as it did."""
        rows: Iterable[Sequence[str]]
        if self.method == "positions":
            rows = sorted(documents.positions(filer.source_id, *self.arguments).items())
        elif self.method == "lookup":
            rows = documents.lookup(filer, *self.arguments)
        else:
            rows = documents.scan(filer, *self.arguments)
        return _digest(rows) == self.answer


class Trace:
    """What one run has read and asked. Only the run's own thread uses it."""

    def __init__(self) -> None:
        self.is_idle = True
        """Whether the run has so far filed nothing, and has met nothing that may be otherwise next time."""
        self.filer: Filer | None = None
        self.bookmark = Bookmark()
        """The one from which the run started."""
        self.questions: list[Question] = []
        self.paths: set[str] = set()
        """The files that were read, and the roots that were listed."""
        self.unreadable: set[str] = set()
        """Those of `paths` whose reading failed."""
        self.offered: list[str] = []
        """The ids of the documents that the source gave. The run is idle only if all of them are forgotten."""
        self._keys = 0

    def begin(self, filer: Filer, bookmark: Bookmark, records: "Records") -> "Records":
        """Note how the run starts, and return `records` with every question to them noted."""
        self.filer = filer
        self.bookmark = bookmark
        return _TracedRecords(records, self)

    def give_up(self) -> None:
        """Stop tracing, since a later run could not be taken to do the same."""
        self.is_idle = False
        self.questions = []
        self.paths = set()
        self.unreadable = set()
        self.offered = []

    def note_page(self, page: Page) -> None:
        """Note a page of the source. An attempt counts as work, since the next run tries a failed one again."""
        if page.removed or page.positions or page.attempting is not None:
            self.give_up()
        elif self.is_idle:
            self.offered += [raw.id for raw in page.documents]
            self._count_keys(len(page.documents))

    def note_call(self, call: HostCall) -> None:
        """Note a use of one of the host's imports."""
        if not self.is_idle:
            return
        if call.capability == "files" and call.refusal == "failed":
            self.unreadable.add(call.target)
        elif call.capability not in ("files", "filed") or call.refusal not in _LASTING_REFUSALS:
            self.give_up()
            return
        if call.capability == "files" and call.target not in self.paths:
            self.paths.add(call.target)
            self._count_keys(1)

    def note_question(self, method: str, arguments: Sequence[Any], rows: Iterable[Sequence[str]], keys: int) -> None:
        """Note a call to `filed` that names so many `keys`, and the rows of its answer."""
        if self.is_idle:
            self.questions.append(Question(method, arguments, _digest(rows)))
            self._count_keys(max(keys, 1))

    def _count_keys(self, keys: int) -> None:
        self._keys += keys
        if self._keys > MAX_KEYS:
            self.give_up()


class _TracedRecords:
    """Passes a source's questions on, and tells the trace of each."""

    def __init__(self, records: "Records", trace: Trace) -> None:
        self._records = records
        self._trace = trace

    def lookup(self, ids: Sequence[str]) -> Sequence[Filed]:
        found = self._records.lookup(ids)
        self._trace.note_question("lookup", [ids], found, keys=len(ids))
        return found

    def scan(self, prefix: str, after: str | None, limit: int) -> Sequence[Filed]:
        found = self._records.scan(prefix, after, limit)
        self._trace.note_question("scan", [prefix, after, limit], found, keys=1)
        return found

    def positions(self, items: Sequence[str]) -> Mapping[str, str]:
        found = self._records.positions(items)
        self._trace.note_question("positions", [items], sorted(found.items()), keys=len(items))
        return found


def _digest(rows: Iterable[Sequence[str]]) -> str:
    text = "\0".join(chain.from_iterable(rows))  # Nothing that is stored holds a NUL.
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()
