"""The loop of a run: decide what each page needs, hand that to the writer, and retire at the end."""

import json
from dataclasses import replace

from memcastle.jobs.lease import Lease
from memcastle.mining.prepare import Preparer, admit, is_older
from memcastle.mining.reading import PageReader
from memcastle.mining.report import Report
from memcastle.mining.run_spec import RunSpec
from memcastle.mining.writer import Writer
from memcastle.model import limits, times
from memcastle.model.cleaning import Cleaner
from memcastle.model.contract import Identity, Normalized, Page, RawDocument, Removal, Skip
from memcastle.model.errors import Conflict
from memcastle.model.events import Observer
from memcastle.model.filing import FilingPage, Incoming, Tally, Touch
from memcastle.model.identities import Bookmark, SourceKey
from memcastle.model.names import fits_a_key, name_from
from memcastle.model.text import count
from memcastle.palace.backend import Backend
from memcastle.sandbox.runner import Sandbox


class PageLoop:
    """Without a lease it is a dry run."""

    def __init__(
        self,
        palace: Backend,
        sandbox: Sandbox,
        spec: RunSpec,
        identity: Identity,
        key: SourceKey,
        lease: Lease | None,
        report: Report,
        user: Observer,
    ) -> None:
        self._documents, self._sandbox, self._spec = palace.documents, sandbox, spec
        self._lease, self._report, self._user = lease, report, user
        self._clean = clean = Cleaner(spec.settings.redact)
        self._locator = key.locator
        self._removed: dict[str, Removal] = {}

        saved = palace.runs.bookmark(key)
        chosen = spec.wing or saved.wing
        wing = chosen or name_from(clean(identity.wing), spec.source)
        self._filer = spec.filer(key, clean(identity.collection), wing)
        covers = tuple(map(clean, identity.covers))
        self._bookmark = Bookmark(None, f"{spec.recipe} {wing}", chosen, covers)

        room = name_from(clean(identity.room), "documents")
        self._prepare = Preparer(self._filer, room, spec.settings.chunk_chars, clean)
        self._reader = PageReader(sandbox, spec, identity, report, lease)
        self._writer = Writer(palace.documents, self._filer, report, sandbox.clock)
        sandbox.show_records(self._writer)
        self._drops_positions = False
        is_resumed = lease is not None and saved.job_id == lease.job.id
        is_outdated = (saved.recipe, saved.wing) != (self._bookmark.recipe, chosen)
        if is_outdated or (spec.full and not is_resumed):
            self._start_afresh()
        else:
            self._reader.cursor = saved.cursor

    def _start_afresh(self) -> None:
        self._drops_positions, self._writer.has_positions = True, False

    def run(self) -> None:
        from_the_start = self._reader.cursor is None
        try:
            self._file_pages()
            self._retire()
        finally:
            self._writer.close()
        tally, seen = self._report.tally, self._report.seen
        if tally["documents"] or tally["unchanged"] or tally["removed"]:
            return
        if from_the_start or (seen and self._documents.weigh(self._filer, [])[1] == 0):
            why = "everything was skipped or filtered out" if seen else "it is empty"
            self._report.log("warning", f"nothing was filed from {self._locator}: {why}")

    def _file_pages(self) -> None:
        most = self._spec.settings.max_documents
        self._reader.page_size = min(most or limits.PAGE_DOCUMENTS, limits.PAGE_DOCUMENTS)
        read_at = times.now()
        for page in self._reader.pages(self._start_afresh):
            self._file(page, read_at)
            read_at = times.now()
            if most:
                # Only what was really filed counts, or a few bad documents would stop every run.
                self._writer.wait()
                if (left := most - self._report.tally["documents"]) <= 0:
                    self._report.truncated = not page.done
                    return
                self._reader.page_size = min(left, limits.PAGE_DOCUMENTS)

    def _file(self, page: Page, read_at: times.Micros) -> None:
        admitted = self._admit(page)
        filed = self._writer.lookup([*admitted]) if admitted else []
        touched = []
        for record in filed:
            if record.revision == admitted[record.id].revision:
                self._report.tally["unchanged"] += 1
                if (state := admitted.pop(record.id).state) != record.state:
                    touched.append(Touch(record.id, record.revision, state))
        self._report.tally.update(unchanged=page.unchanged, filtered=page.filtered)
        due = self._reader.normalize([*admitted.values()])

        positions = {
            item: state
            for item, state in page.positions.items()
            if fits_a_key(item) and self._clean.leaves(item, state)
        }
        afresh, self._drops_positions = self._drops_positions, False
        filing = FilingPage([], touched, [], read_at, self._report.now(), positions, afresh)
        # Removals wait for the end of the run, and until then the saved cursor must not pass them.
        self._submit(due, filing, None if self._removed else self._bookmark_here())

    def _admit(self, page: Page) -> dict[str, RawDocument]:
        """The page's documents that can be filed, each once. Notes its skips and its removals."""
        admitted: dict[str, RawDocument] = {}
        for each in [*page.skipped, *(admit(raw, self._clean) for raw in page.documents)]:
            if isinstance(each, Skip):
                self._report.skip(each)
            elif each.id in admitted and is_older(each, admitted[each.id]):
                self._report.add(Tally(outdated=1))
            else:
                admitted[each.id] = each
                self._removed.pop(each.id, None)
        assert self._sandbox.filed is not None
        may_see = self._sandbox.filed.may_see
        self._removed |= {each.id: each for each in page.removed if may_see(each.id)}
        return admitted

    def _bookmark_here(self) -> Bookmark:
        """A cursor that is not JSON, is too long or holds a secret is not kept: it is only a speed-up."""
        cursor = self._reader.cursor or ""
        try:
            fit = len(cursor) <= limits.CURSOR_CHARS and self._clean.json(value := json.loads(cursor)) == value
        except (ValueError, RecursionError):
            fit = False
        return replace(self._bookmark, cursor=cursor if fit else None)

    def _submit(self, due: list[tuple[RawDocument, Normalized]], page: FilingPage, bookmark: Bookmark | None) -> None:
        def commit(documents: list[Incoming]) -> Tally:
            ready = replace(page, documents=documents)
            if self._lease is None:
                return self._documents.preview(self._filer, ready)
            return self._documents.commit(self._filer, self._lease.fence, ready, bookmark)

        ids = [*(raw.id for raw, _ in due), *(each.id for each in page.touched)]
        self._writer.submit(ids, lambda: [self._prepare(raw, *normalized) for raw, normalized in due], commit)

    def _retire(self) -> None:
        if not self._removed:
            return
        self._writer.wait()
        removed, tally = list(self._removed.values()), self._report.tally
        going, owned = self._documents.weigh(self._filer, removed)
        staying = max(owned - going, tally["documents"] + tally["unchanged"] + tally["filtered"])
        if going >= limits.LARGE_RETIREMENT and going > staying and not self._spec.yes:
            self._ask_before_retiring(f"{count(going, 'document')} of {going + staying:,}")
        page = FilingPage([], [], removed, times.now(), self._report.now())
        self._submit([], page, self._bookmark_here())

    def _ask_before_retiring(self, share: str) -> None:
        situation = self._report.say(f"{share} from {self._locator} are gone or now ignored")
        if self._spec.dry_run:
            self._report.log("warning", f"{situation}; retiring them will need --yes")
        elif not self._user.confirm(f"{situation}. Retire them? They stay in history."):
            raise Conflict(
                "mining::retirement_refused",
                f"{situation}, so none was retired",
                "If a disk is not mounted, mount it and mine again. If they are really gone, add --yes.",
            )
