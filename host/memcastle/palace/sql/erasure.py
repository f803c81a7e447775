"""Forget text: delete its rows, leave tombstones, and then have the database scrub its bytes from the disk."""

from dataclasses import dataclass, field
from typing import Literal

from memcastle.model import forgetting, times
from memcastle.model.addresses import Fit, NamedAddress
from memcastle.model.errors import StoreFailed, has_code
from memcastle.model.events import Observer
from memcastle.model.forgetting import Forgotten, Target, Tombstone
from memcastle.palace.sql.annotations import delete_annotations
from memcastle.palace.sql.coverage import find_coverage, rows_of_project
from memcastle.palace.sql.derived import DERIVED
from memcastle.palace.sql.dialect import PALACE_LOCK, Part, Session, reads, writes
from memcastle.palace.sql.graph.erasing import facts_that_outlive
from memcastle.palace.sql.leftovers import find_leftovers
from memcastle.palace.sql.reprojecting import notes
from memcastle.palace.sql.rows import as_json, chain_of, mark_for_refetch, rows_of_documents
from memcastle.palace.sql.scrubbing import SqlScrubbing, schedule_scrub
from memcastle.palace.sql.texts import delete_texts

TOMBSTONE_COLUMNS = ("document", "target", "marks", "created_at")

_NOT_YET_FORGOTTEN = "SELECT row FROM documents WHERE status != 'forgotten' AND row IN :rows"

# Of some forgotten documents, those whose thread or folder of transcripts this label has yet to close.
_STILL_OPEN = """
    SELECT row FROM documents WHERE row IN :rows AND (:any OR kind = 'transcript')
    AND row NOT IN (SELECT document FROM tombstones WHERE target = :label)
"""

# The retired documents that are children of some documents.
_RETIRED_CHILDREN = """
    SELECT child.row FROM links JOIN documents child ON child.row = links.document
    JOIN documents parent ON parent.collection = child.collection AND parent.id = links.target
    WHERE links.kind = 'child-of' AND child.status = 'retired' AND parent.row IN :rows
"""

_DOCUMENTS_OF_DRAWERS = "SELECT DISTINCT document FROM drawers WHERE document IS NOT NULL AND row IN :rows"

# The drawers that were written by hand to replace drawers of some documents.
_WRITTEN_SUCCESSORS = """
    SELECT later.id FROM drawers d CROSS JOIN drawers later ON later.id = d.superseded_by
    WHERE d.document IN :rows AND later.document IS NULL
"""

# Every drawer of a document, with whether it is current and its text.
_TEXTS_OF_DOCUMENT = """
    SELECT row, valid_to IS NULL, content FROM drawers JOIN drawer_texts ON drawer = row WHERE document = :row
"""

# The first few other drawers that have the same text as one of these.
_COPIES = """
    SELECT id FROM drawers
    WHERE content_hash IN (SELECT content_hash FROM drawers WHERE row IN :rows) AND NOT (row IN :rows)
    ORDER BY row LIMIT 10
"""

# Clear a column wherever it refers to one of these drawers.
_CLEAR_REFERENCES = "UPDATE drawers SET {column} = NULL WHERE {column} IN (SELECT id FROM drawers WHERE row IN :rows)"

# Keep the ids of written drawers, so that no import brings them back. A mined one has its document's tombstone.
_RECORD_ERASED_IDS = """
    INSERT INTO facts SELECT :reason || ' ' || id, '' FROM drawers WHERE row IN :rows
    AND document IS NULL ON CONFLICT DO NOTHING
"""

# These may quote the forgotten text, so they go even if only a part of the document does.
_CLEAR_LABELS = """
    UPDATE documents SET title = NULL, metadata = '{}', thread_title = NULL, activity = '[]',
        state = CASE WHEN kind IN :plain_kinds THEN state ELSE '' END
    WHERE row IN :rows
"""
_MARK_FORGOTTEN = """
    UPDATE documents SET status = 'forgotten', revision = '', state = '', name = NULL, tags = '[]', pruned = NULL
    WHERE row IN :rows
"""

# The other documents of the threads that some documents open. They may repeat the opening's title.
_REPLIES = """
    SELECT reply.row FROM documents opening
    CROSS JOIN documents reply ON reply.collection = opening.collection AND reply.thread = opening.id
    WHERE opening.row IN :rows AND opening.thread IS NULL
"""

# A thread's title may quote any of its documents.
_CLEAR_THREAD_TITLES = """
    UPDATE documents SET thread_title = NULL
    WHERE thread_title IS NOT NULL AND (collection, coalesce(thread, id)) IN (
        SELECT collection, coalesce(thread, id) FROM documents WHERE row IN :rows)
"""

_LIFT_TOMBSTONES = "DELETE FROM tombstones WHERE target IN :labels OR document IN :rows RETURNING document"

# Let forgotten documents be filed again, unless another tombstone still covers them whole.
_UNMARK_FORGOTTEN = """
    UPDATE documents SET status = 'retired' WHERE status = 'forgotten' AND row IN :rows
    AND row NOT IN (SELECT document FROM tombstones WHERE marks IS NULL)
"""

# Each target that was forgotten, with its number of documents and its latest time, oldest first.
_TOMBSTONES_BY_TARGET = "SELECT target, count(DISTINCT document), max(created_at) FROM tombstones GROUP BY 1 ORDER BY 3"


@dataclass
class _ErasurePlan:
    """The rows that one `forget` erases."""

    drawers: set[int] = field(default_factory=set)
    documents: list[int] = field(default_factory=list)
    """The documents that are forgotten whole."""
    marks: dict[int, frozenset[int]] = field(default_factory=dict)
    """The marks of the forgotten text, for each document that loses only some of its drawers."""
    lookalikes: set[int] = field(default_factory=set)
    """The documents that stay, though their addresses are much like the target's."""


class SqlErasure(Part):
    """The `Erasure` part of the backend protocol."""

    @reads
    def preview(self, db: Session, target: Target) -> Forgotten:
        return _summarize(db, target, _plan_erasure(db, target))

    def forget(self, target: Target) -> Forgotten:
        """Erase the rows in one transaction and scrub after it, since a vacuum cannot run inside one."""
        try:
            forgotten = self._erase(target)
        except StoreFailed as error:
            if not has_code(error, "store::disk_full"):
                raise
            raise self._nothing_erased(error) from None
        if not target.defer_scrub and (forgotten.drawers or forgotten.documents):
            SqlScrubbing(self._database).finish(Observer())
        return forgotten

    def _nothing_erased(self, error: StoreFailed) -> StoreFailed:
        """Return the error for a disk that is too full even to delete the rows."""
        space = self._database.space_to_scrub()
        needs = f" Erasing {space.describe()}." if space else ""
        message = f"nothing was erased, since {error.message}"
        return StoreFailed(error.code, message, f"Free some space and run the command again.{needs}")

    @writes
    def _erase(self, db: Session, target: Target) -> Forgotten:
        db.lock(PALACE_LOCK)
        plan = _plan_erasure(db, target)
        forgotten = _summarize(db, target, plan)
        if plan.drawers or plan.documents:
            _apply(db, plan, target.label)
        return forgotten

    def scrub(self) -> None:
        """Finish an earlier erasure if nothing is in the way. A mine calls this, and must not wait or fail for it."""
        SqlScrubbing(self._database).finish_if_unhindered()

    @writes
    def undo(self, db: Session, target: Target) -> int:
        db.lock(PALACE_LOCK)
        # What was forgotten by itself stays so when its project is let back in.
        covered = [] if target.project else list(find_coverage(db, target).covered)
        lifted = db.column(_LIFT_TOMBSTONES, labels=_covered_labels(db, target), rows=covered)
        documents = sorted(set(lifted))
        db.run(_UNMARK_FORGOTTEN, rows=documents)
        mark_for_refetch(db, documents)
        return len(documents)

    @reads
    def tombstones(self, db: Session) -> list[Tombstone]:
        return [
            Tombstone(label, documents, times.to_datetime(created_at))
            for label, documents, created_at in db.rows(_TOMBSTONES_BY_TARGET)
        ]


def _covered_labels(db: Session, target: Target) -> list[str]:
    """Return the target's label, and the labels of tombstones that spell an address at or under it in any way."""
    addresses = [NamedAddress(uri) for uri in target.uris]
    labels = [target.label]
    for label in db.column("SELECT DISTINCT target FROM tombstones"):
        if any(address.fit(label) == Fit.EXACT for address in addresses):
            labels.append(label)
    return labels


def _summarize(db: Session, target: Target, plan: _ErasurePlan) -> Forgotten:
    return Forgotten(
        target.label,
        documents=len(plan.documents),
        drawers=len(plan.drawers),
        copies=db.column(_COPIES, rows=list(plan.drawers)),
        leftovers=find_leftovers(db, plan.drawers, plan.lookalikes),
        facts=facts_that_outlive(db, sorted(plan.drawers)),
    )


def _plan_erasure(db: Session, target: Target) -> _ErasurePlan:
    """Find all that forgetting the target erases, with every version of each drawer."""
    plan = _ErasurePlan()
    if target.drawer_id is None:
        coverage = find_coverage(db, target)
        plan.lookalikes = coverage.lookalikes
        documents = db.column(_NOT_YET_FORGOTTEN, rows=list(coverage.covered))
        # What was deleted before its parent moved still has the old address.
        children = db.column(_RETIRED_CHILDREN, rows=documents)
        plan.documents = sorted(set(documents + children))
        if not plan.documents and (target.threads or target.label.startswith("/")):
            is_thread = bool(target.threads)
            plan.documents = db.column(_STILL_OPEN, rows=list(coverage.covered), label=target.label, any=is_thread)
        if target.project:
            written = rows_of_project(db, "drawers", target.project)
            written += [row for row, workspace in notes(db).items() if workspace in target.misfiled]
            for drawer_id in db.column("SELECT id FROM drawers WHERE row IN :rows", rows=written):
                plan.drawers.update(chain_of(db, drawer_id))
    else:
        plan.drawers = set(chain_of(db, target.drawer_id))
        for document in db.column(_DOCUMENTS_OF_DRAWERS, rows=list(plan.drawers)):
            _add_document_to_plan(db, plan, document, whole=target.whole_document)
    plan.drawers.update(rows_of_documents(db, plan.documents))
    # A replacement that was written by hand belongs to no document, but is a version too.
    for successor in db.column(_WRITTEN_SUCCESSORS, rows=plan.documents):
        plan.drawers.update(chain_of(db, successor))
    return plan


def _add_document_to_plan(db: Session, plan: _ErasurePlan, document: int, *, whole: bool) -> None:
    """Add a document that has drawers in the plan: whole if asked or if no current text is left, or else by marks."""
    texts = db.rows(_TEXTS_OF_DOCUMENT, row=document)
    kept = [text for row, is_current, text in texts if is_current and row not in plan.drawers]
    if whole or not kept:
        plan.documents.append(document)
        return
    erased = [text for row, _, text in texts if row in plan.drawers]
    marks = forgetting.marks_of(erased) - forgetting.marks_of(kept)
    plan.marks[document] = marks
    # Earlier cuts may have put the same words into drawers of another chain.
    for row, is_current, text in texts:
        if not is_current and forgetting.strike([text], marks) != [text]:
            plan.drawers.add(row)


def _apply(db: Session, plan: _ErasurePlan, label: str) -> None:
    """Erase what the plan lists, and leave a tombstone with this label for each of its documents."""
    now = times.now()
    delete_drawers(db, list(plan.drawers))
    blank_documents(db, whole=plan.documents, partial=list(plan.marks))

    # A tombstone without marks covers its whole document.
    marks_by_document: dict[int, str | None] = dict.fromkeys(plan.documents)
    for document, marks in plan.marks.items():
        marks_by_document[document] = as_json(sorted(marks))
    tombstones = [(document, label, marks_json, now) for document, marks_json in marks_by_document.items()]
    db.insert("tombstones", TOMBSTONE_COLUMNS, tombstones)

    schedule_scrub(db, label)
    db.announce("drawer", "deleted")


def delete_drawers(db: Session, drawers: list[int], reason: Literal["forgotten", "pruned"] = "forgotten") -> None:
    """Delete drawers with their texts and annotations, the references to them and all that was derived from them."""
    for column in ("supersedes", "superseded_by"):
        db.run(_CLEAR_REFERENCES.format(column=column), rows=drawers)
    db.run(_RECORD_ERASED_IDS, rows=drawers, reason=reason)
    for derived in DERIVED:
        derived.erase(db, drawers)
    delete_texts(db, drawers)
    delete_annotations(db, drawers)
    db.run("DELETE FROM drawers WHERE row IN :rows", rows=drawers)


def blank_documents(db: Session, *, whole: list[int], partial: list[int]) -> None:
    """Clear whatever may quote the forgotten text, in documents that are forgotten whole or in part."""
    db.run("DELETE FROM links WHERE document IN :rows", rows=whole + partial)
    db.run(_MARK_FORGOTTEN, rows=whole)
    replies = db.column(_REPLIES, rows=whole + partial)
    db.run(_CLEAR_LABELS, rows=whole + partial + replies, plain_kinds=forgetting.KINDS_WITH_PLAIN_STATE)
    db.run(_CLEAR_THREAD_TITLES, rows=whole + partial)
    relabelled = rows_of_documents(db, partial + replies)
    for derived in DERIVED:
        derived.refresh(db, rewritten=[], relabelled=relabelled)
