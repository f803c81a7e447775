"""The loop of a run: decide what each page needs, hand that to the writer, and retire at the end.

The loop runs on the run's own thread, ahead of the commits. `writer` describes the threads and their order.
"""

import json
from dataclasses import replace

from memcastle.jobs.lease import Lease
from memcastle.mining.prepare import Preparer, admit, is_older
from memcastle.mining.report import Report
from memcastle.mining.reprojecting import Projects
from memcastle.mining.run_spec import RunSpec
from memcastle.mining.tasks import ParallelReader
from memcastle.mining.writer import Writer
from memcastle.model import limits, times
from memcastle.model.cleaning import Cleaner
from memcastle.model.contract import Identity, Normalized, Page, RawDocument, Skip
from memcastle.model.errors import Conflict
from memcastle.model.events import Observer
from memcastle.model.filing import FilingPage, Incoming, Tally, Touch
from memcastle.model.identities import Bookmark, SourceKey
from memcastle.model.names import fits_a_key, name_from
from memcastle.model.text import count
from memcastle.palace.backend import Backend
from memcastle.sandbox.runner import Sandbox


class PageLoop:
    """Files the pages of one run. Without a lease it is a dry run, which counts the same and writes nothing."""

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
        clean = Cleaner(spec.settings.redact)
        self._clean = clean
        self._documents = palace.documents
        self._sandbox = sandbox
        self._spec = spec
        self._locator = key.locator
        self._lease = lease
        self._report = report
        self._user = user
        self._must_drop_positions = False
        self._saves_bookmark = True
        self._saves_positions = True

        saved = palace.runs.bookmark(key)
        chosen_wing = spec.wing or saved.wing
        wing = chosen_wing or name_from(clean(identity.wing), spec.source)
        self._filer = spec.filer(key, clean.key(identity.collection), wing)
        covers = tuple(clean.key(address) for address in identity.covers)
        self._bookmark = Bookmark(cursor=None, recipe=f"{spec.recipe} {wing}", wing=chosen_wing, covers=covers)

        default_room = name_from(clean(identity.room), "documents")
        projects = Projects(palace, spec.home)
        self._prepare = Preparer(self._filer, default_room, spec.settings.chunk_chars, clean, projects.workspace)
        self._reader = ParallelReader(sandbox, spec, identity, report, lease)
        self._writer = Writer(palace.documents, self._filer, report, sandbox.clock)
        sandbox.serve_filed(report.trace.begin(self._filer, saved, self._writer))

        # Under another recipe or wing, the documents behind the saved cursor must be processed again.
        is_outdated = saved.recipe != self._bookmark.recipe or saved.wing != chosen_wing
        # A full run ignores the cursors of other jobs, but goes on from the one that it saved itself.
        is_resumed = lease is not None and saved.job_id == lease.job.id
        if spec.only:
            self._start_part(is_first_run=not saved.recipe, is_outdated=is_outdated)
            return
        if is_outdated and lease:
            projects.correct(clean)
        if is_outdated or (spec.full and not is_resumed):
            self._start_afresh()
        else:
            self._reader.cursor = saved.cursor

    def _start_part(self, *, is_first_run: bool, is_outdated: bool) -> None:
        """Prepare to read one part of the identity, so that a run of the whole still finds all that it has to do.

        The two share the positions, unless those were saved under another recipe: only the whole may replace them.
        """
        self._saves_bookmark = is_first_run
        if is_outdated and not is_first_run:
            self._saves_positions = False
            self._writer.hide_positions()

    def _start_afresh(self) -> None:
        """Hide the saved positions from the source, and have the next page's commit drop them."""
        self._must_drop_positions = True
        self._report.started_afresh = True
        self._writer.hide_positions()

    def run(self) -> None:
        """File every page, and then retire the documents that the source removed."""
        is_from_the_start = self._reader.cursor is None
        try:
            self._file_pages()
            self._retire()
        finally:
            # The pages that were handed over before a failure are still committed.
            self._writer.close()
        self._warn_if_nothing_filed(is_from_the_start)

    def _warn_if_nothing_filed(self, is_from_the_start: bool) -> None:
        """Warn of a run that found nothing to file, unless it merely found nothing new."""
        tally = self._report.tally
        seen = self._report.seen
        if tally["documents"] or tally["unchanged"] or tally["removed"]:
            return
        if is_from_the_start or (seen and self._owns_nothing()):
            reason = "everything was skipped or filtered out" if seen else "it is empty"
            self._report.log("warning", f"nothing was filed from {self._locator}: {reason}")

    def _owns_nothing(self) -> bool:
        _, owned = self._documents.weigh(self._filer, [])
        return owned == 0

    def _file_pages(self) -> None:
        """File pages until the source is done, or `max_documents` have been filed."""
        max_documents = self._spec.settings.max_documents
        self._reader.page_size = min(max_documents or limits.PAGE_DOCUMENTS, limits.PAGE_DOCUMENTS)
        for page in self._reader.pages(on_restart=self._start_afresh):
            self._file_page(page, self._reader.read_at)
            if max_documents:
                # Only what was really filed counts, or a few bad documents would stop every run.
                self._writer.wait()
                remaining = max_documents - self._report.tally["documents"]
                if remaining <= 0:
                    self._report.truncated = not page.done
                    return
                self._reader.page_size = min(remaining, limits.PAGE_DOCUMENTS)

    def _file_page(self, page: Page, read_at: times.Micros) -> None:
        """Have a page's new and changed documents normalized, and hand them to the writer."""
        self._report.trace.note_page(page)
        admitted = self._admit(page)
        touched = self._drop_unchanged(admitted)
        self._report.tally.update(unchanged=page.unchanged, filtered=page.filtered)
        # This cannot be left to another thread: the sandbox keeps the bodies only until the next page.
        normalized = self._reader.normalize(list(admitted.values()))

        positions = {
            item: position
            for item, position in page.positions.items()
            if fits_a_key(item) and self._clean.keeps_unchanged(item, position)
        }
        self._writer.add_positions(positions)
        filing = FilingPage(
            documents=[],
            touched=touched,
            removed=[],
            read_at=read_at,
            progress=self._report.current_progress(),
            positions=positions if self._saves_positions else {},
            starts_afresh=self._must_drop_positions,
        )
        self._must_drop_positions = False
        # Removals wait for the end of the run, and until then the saved cursor must not pass them.
        bookmark = None if self._writer.pending_removals else self._current_bookmark()
        self._submit(normalized, filing, bookmark)

    def _admit(self, page: Page) -> dict[str, RawDocument]:
        """Return the page's documents that can be filed, each once and by id. Note its skips and its removals."""
        for skip in page.skipped:
            self._report.skip(skip)
        admitted: dict[str, RawDocument] = {}
        for raw in page.documents:
            outcome = admit(raw, self._clean)
            if isinstance(outcome, Skip):
                self._report.skip(outcome)
            elif outcome.id in admitted and is_older(outcome, admitted[outcome.id]):
                self._report.add(Tally(outdated=1))
            else:
                admitted[outcome.id] = outcome
                self._writer.pending_removals.pop(outcome.id, None)  # An earlier page removed it, and it is back.

        # The contract does not order a page's lists, and a removal outweighs a document of the same page.
        # A source may not remove what it is not allowed to see.
        assert self._sandbox.filed is not None
        may_see = self._sandbox.filed.may_see
        self._writer.pending_removals |= {removal.id: removal for removal in page.removed if may_see(removal.id)}
        return admitted

    def _drop_unchanged(self, admitted: dict[str, RawDocument]) -> list[Touch]:
        """Take out of `admitted` the documents whose revision is filed, and return those that have a new state."""
        if not admitted:
            return []
        touched = []
        for record in self._writer.lookup(list(admitted)):
            if record.revision == admitted[record.id].revision:
                self._report.tally["unchanged"] += 1
                raw = admitted.pop(record.id)
                if raw.state != record.state:
                    touched.append(Touch(record.id, record.revision, raw.state))
        return touched

    def _current_bookmark(self) -> Bookmark | None:
        """Return the bookmark for the reader's cursor. A cursor is only a speed-up, so an unfit one is left out."""
        if self._spec.only:  # Its cursor says nothing of the other parts.
            return self._bookmark if self._saves_bookmark else None
        cursor = self._reader.cursor or ""
        return replace(self._bookmark, cursor=cursor if self._can_save(cursor) else None)

    def _can_save(self, cursor: str) -> bool:
        """Return whether a cursor is JSON, is short enough and holds no secret."""
        if len(cursor) > limits.CURSOR_CHARS:
            return False
        try:
            return self._clean.keeps_cursor(json.loads(cursor))
        except (ValueError, RecursionError):
            return False

    def _submit(
        self, normalized: list[tuple[RawDocument, Normalized]], page: FilingPage, bookmark: Bookmark | None
    ) -> None:
        """Have the writer prepare these documents, and commit them as part of `page`."""

        # These two run on the writer's threads, when the loop may be at a later page. So the cursor and the
        # progress reach them as arguments, and they read nothing that the loop changes.
        def prepare() -> list[Incoming | Skip]:
            outcomes = [self._prepare(raw, document, cuts) for raw, (document, cuts) in normalized]
            # A blank document is filed all the same, since it retires what was there.
            blank = [outcome for outcome in outcomes if isinstance(outcome, Incoming) and not outcome.pieces]
            return outcomes + [Skip(document.uri or document.id, "no text") for document in blank]

        def commit(documents: list[Incoming]) -> Tally:
            ready = replace(page, documents=documents)
            if self._lease is None:
                return self._documents.preview(self._filer, ready)
            return self._documents.commit(self._filer, self._lease.fence, ready, bookmark)

        ids = [raw.id for raw, _ in normalized]
        ids += [touch.id for touch in page.touched]
        self._writer.submit(ids, prepare, commit)

    def _retire(self) -> None:
        """Commit the run's removals, with the cursor that they held back. Ask first if most documents would go."""
        if not self._writer.pending_removals:
            return
        self._writer.wait()  # The counts below must include every page.
        removals = list(self._writer.pending_removals.values())
        tally = self._report.tally
        retiring, owned = self._documents.weigh(self._filer, removals)
        staying = max(owned - retiring, tally["documents"] + tally["unchanged"] + tally["filtered"])
        if retiring >= limits.LARGE_RETIREMENT and retiring > staying and not self._spec.yes:
            self._confirm_retirement(retiring, total=retiring + staying)
        # They go a page at a time, so that other writers get their turn. Only the last page moves the cursor.
        for start in range(0, len(removals), limits.PAGE_DOCUMENTS):
            end = start + limits.PAGE_DOCUMENTS
            progress = self._report.current_progress()
            page = FilingPage(
                documents=[], touched=[], removed=removals[start:end], read_at=times.now(), progress=progress
            )
            self._submit([], page, self._current_bookmark() if end >= len(removals) else None)

    def _confirm_retirement(self, retiring: int, total: int) -> None:
        """Raise unless the user agrees to retire so many documents. A dry run only warns."""
        share = f"{count(retiring, 'document')} of {total:,}"
        situation = self._report.sanitize(f"{share} from {self._locator} are gone or now ignored")
        if self._spec.dry_run:
            self._report.log("warning", f"{situation}; retiring them will need --yes")
        elif not self._user.confirm(f"{situation}. Retire them? They stay in history."):
            raise Conflict(
                "mining::retirement_refused",
                f"{situation}, so none was retired",
                "If a disk is not mounted, mount it and mine again. If they are really gone, add --yes.",
            )
