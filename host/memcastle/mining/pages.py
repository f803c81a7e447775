"""The loop of a run: take a page from the source, and hand it to the writer."""

import json
import time
from dataclasses import replace

from memcastle.mining.order import Order
from memcastle.mining.prepare import Cleaner, Preparer, admit, is_older
from memcastle.mining.report import Report
from memcastle.mining.writer import Writer
from memcastle.model import limits, times
from memcastle.model.contract import (
    Document,
    Identity,
    Page,
    PageRequest,
    RawDocument,
    Removal,
    Skip,
    SourceError,
    Uncut,
)
from memcastle.model.errors import Conflict
from memcastle.model.events import Observer
from memcastle.model.filing import Filer, FilingPage, Incoming, Tally, Touch
from memcastle.model.jobs import Bookmark, SourceKey
from memcastle.model.names import name_from
from memcastle.model.text import count
from memcastle.palace.backend import Backend
from memcastle.sandbox.runner import Sandbox

_Due = tuple[RawDocument, Document, list[int] | None]


def normalize(
    sandbox: Sandbox, order: Order, report: Report, raws: list[RawDocument]
) -> list[_Due]:
    pairs: list[tuple[RawDocument, Document]] = []
    for raw, answer in zip(raws, sandbox.normalize(raws), strict=True):
        if isinstance(answer, Skip):
            report.skip(answer)
        else:
            pairs.append((raw._replace(body=""), answer))
    uncut = [Uncut(raw.id, document.text, document.boundaries) for raw, document in pairs]
    cuts = sandbox.chunk(uncut, order.settings.chunk_chars)
    return [(*pair, each) for pair, each in zip(pairs, cuts, strict=True)]


class PageLoop:
    def __init__(
        self,
        palace: Backend,
        sandbox: Sandbox,
        order: Order,
        identity: Identity,
        key: SourceKey,
        job_id: str,
        report: Report,
        user: Observer,
    ) -> None:
        self._documents = palace.documents
        self._sandbox = sandbox
        self._order = order
        self._identity = identity
        self._job_id, self._report, self._user = job_id, report, user
        self._clean = clean = Cleaner(order.settings.redact)

        saved = palace.runs.bookmark(key)
        chosen = order.wing or saved.wing
        wing = chosen or name_from(clean(identity.wing), order.source)
        self._filer = Filer(
            key.id,
            key.source,
            clean(identity.collection),
            order.recipe,
            wing,
            bool(order.wing),
            key.locator,
        )
        self._bookmark = Bookmark(
            None, f"{order.recipe} {wing}", chosen, tuple(map(clean, identity.covers))
        )
        resumes = not order.full and (saved.recipe, saved.wing) == (self._bookmark.recipe, chosen)
        self._cursor = saved.cursor if resumes else None

        room = name_from(clean(identity.room), "documents")
        self._prepare = Preparer(self._filer, room, order.settings.chunk_chars, clean)
        self._writer = Writer(palace.documents, self._filer, report, sandbox.clock)
        sandbox.show_records(self._writer)
        self._starts_afresh = not resumes
        self._writer.has_positions = resumes
        self._restarted = False
        self._removed: dict[str, Removal] = {}
        self._allowance = order.settings.max_documents or 1 << 62

    def run(self) -> None:
        from_the_start = self._cursor is None
        try:
            self._file_pages()
            self._retire()
        finally:
            self._writer.close()
        tally = self._report.tally
        if from_the_start and not (tally["documents"] or tally["unchanged"] or tally["removed"]):
            why = "everything was skipped or filtered out" if self._report.seen else "it is empty"
            self._report.log("warning", f"nothing was filed from {self._identity.locator}: {why}")

    def _file_pages(self) -> None:
        previous, repeats = None, 0
        while True:
            read_at = times.now()
            page = self._acquire()
            repeats = repeats + 1 if page == previous else 0
            if repeats >= limits.IDLE_PAGES:
                raise SourceError(
                    "failed", f"it returned the same page {repeats} times without finishing"
                )
            self._file(page, read_at)
            previous = page
            if page.done or self._allowance <= 0:
                self._report.truncated = not page.done
                return

    def _acquire(self) -> Page:
        order, delays = self._order, 0
        while True:
            size = min(limits.PAGE_DOCUMENTS, self._allowance)
            try:
                request = PageRequest(
                    order.request, self._identity, self._cursor, order.full, size, limits.PAGE_BYTES
                )
                return self._sandbox.acquire(request)
            except SourceError as error:
                delays += 1
                if (
                    error.kind == "invalid-cursor"
                    and self._cursor is not None
                    and not self._restarted
                ):
                    self._report.log("info", f"starting afresh: {error.message}")
                    self._cursor, self._restarted = None, True
                    self._starts_afresh, self._writer.has_positions = True, False
                elif error.kind == "retry-after":
                    self._sit_out(error, delays)
                else:
                    raise

    def _sit_out(self, error: SourceError, delays: int) -> None:
        until = time.strftime("%H:%M:%S", time.localtime(time.time() + error.seconds))
        if error.seconds > self._order.settings.max_wait_secs or delays > limits.SOURCE_DELAYS:
            raise SourceError(
                error.kind, f"{error.message}, for {error.seconds:,} s (until {until})"
            )
        self._writer.wait()
        self._report.notice(
            f"{error.message}: waiting until {until}. Ctrl-C is safe; the next run resumes."
        )
        time.sleep(error.seconds)

    def _file(self, page: Page, read_at: times.Micros) -> None:
        report, visible = self._report, self._sandbox.filed
        assert visible is not None
        admitted: dict[str, RawDocument] = {}
        for each in [*page.skipped, *(admit(raw, self._clean) for raw in page.documents)]:
            if isinstance(each, Skip):
                report.skip(each)
            elif each.id in admitted and is_older(each, admitted[each.id]):
                report.add(Tally(outdated=1))
            else:
                admitted[each.id] = each
                self._removed.pop(each.id, None)
        self._removed |= {each.id: each for each in page.removed if visible.may_see(each.id)}

        filed = {each.id: each for each in self._writer.lookup([*admitted])} if admitted else {}
        same = {id for id, each in filed.items() if each.revision == admitted[id].revision}
        touched = [
            Touch(id, filed[id].revision, admitted[id].state)
            for id in same
            if filed[id].state != admitted[id].state
        ]
        report.tally.update(unchanged=page.unchanged + len(same), filtered=page.filtered)
        due = normalize(
            self._sandbox,
            self._order,
            report,
            [raw for id, raw in admitted.items() if id not in same],
        )
        self._allowance -= len(due)

        self._cursor = page.cursor
        # Removals wait for the end of the run, and until then the saved cursor must not pass them.
        bookmark = None if self._removed else self._bookmark_here()
        positions = {
            item: state for item, state in page.positions.items() if self._clean.leaves(item, state)
        }
        self._submit(
            due,
            FilingPage([], touched, [], read_at, report.now(), positions, self._starts_afresh),
            bookmark,
        )
        self._starts_afresh = False

    def _bookmark_here(self) -> Bookmark:
        """A cursor that is not JSON, is too long or holds a secret is not kept: it is only a speed-up."""
        cursor = self._cursor or ""
        try:
            fit = (
                len(cursor) <= limits.CURSOR_CHARS
                and self._clean.json(value := json.loads(cursor)) == value
            )
        except (ValueError, RecursionError):
            fit = False
        return replace(self._bookmark, cursor=cursor if fit else None)

    def _submit(self, due: list[_Due], page: FilingPage, bookmark: Bookmark | None) -> None:
        def commit(documents: list[Incoming]) -> Tally:
            ready = replace(page, documents=documents)
            if self._order.dry_run:
                return self._documents.preview(self._filer, ready)
            return self._documents.commit(self._filer, self._job_id, ready, bookmark)

        ids = [*(raw.id for raw, _, _ in due), *(each.id for each in page.touched)]
        self._writer.submit(ids, lambda: [self._prepare(*each) for each in due], commit)

    def _retire(self) -> None:
        if not self._removed:
            return
        self._writer.wait()
        removed, tally = list(self._removed.values()), self._report.tally
        going, owned = self._documents.weigh(self._filer, removed)
        staying = max(owned - going, tally["documents"] + tally["unchanged"] + tally["filtered"])
        if going >= limits.LARGE_RETIREMENT and going > staying and not self._order.yes:
            self._ask_before_retiring(f"{count(going, 'document')} of {going + staying:,}")
        page = FilingPage([], [], removed, times.now(), self._report.now())
        self._submit([], page, self._bookmark_here())

    def _ask_before_retiring(self, share: str) -> None:
        situation = self._report.say(
            f"{share} from {self._identity.locator} are gone or now ignored"
        )
        if self._order.dry_run:
            self._report.log("warning", f"{situation}; retiring them will need --yes")
        elif not self._user.confirm(f"{situation}. Retire them? They stay in history."):
            raise Conflict(
                "mining::retirement_refused",
                f"{situation}, so none was retired",
                "If a disk is not mounted, mount it and mine again. If they are really gone, add --yes.",
            )
