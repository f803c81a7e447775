"""Forget: delete the rows, then have the database get rid of their bytes."""

from dataclasses import dataclass, field

from memcastle.model import forgetting, times
from memcastle.model.forgetting import Forgotten, Target, Tombstone
from memcastle.palace.sql.derived import DERIVED
from memcastle.palace.sql.dialect import PALACE, Part, Session, reads, writes
from memcastle.palace.sql.facts import fact, set_fact
from memcastle.palace.sql.rows import as_json, chain_of, mark_for_refetch, rows_of_documents

TOMBSTONE_COLUMNS = ("document", "target", "marks", "created_at")
# A URL's letter case does not matter here, and a path's does.
_UNDER = """
    SELECT row FROM documents
    WHERE substr(CASE WHEN lower(uri) LIKE 'http%' THEN lower(uri) ELSE uri END || '/', 1, :chars) IN :starts
"""
_CHILDREN = """
    SELECT child.row FROM links JOIN documents child ON child.row = links.document
    JOIN documents parent ON parent.collection = child.collection AND parent.id = links.target
    WHERE links.kind = 'child-of' AND child.status = 'retired' AND parent.row IN :rows
"""
_COPIES = """
    SELECT id FROM drawers
    WHERE content_hash IN (SELECT content_hash FROM drawers WHERE row IN :rows) AND NOT (row IN :rows)
    ORDER BY row LIMIT 10
"""
_TEXTS = "SELECT row, valid_to IS NULL, content FROM drawers JOIN texts ON drawer = row WHERE document = :row"
_BLANK = "title = NULL, metadata = '{}'"


@dataclass
class _Doomed:
    drawers: set[int] = field(default_factory=set)
    documents: list[int] = field(default_factory=list)
    marks: dict[int, frozenset[int]] = field(default_factory=dict)
    """For the documents that lose only some of their drawers."""


class SqlErasure(Part):
    @reads
    def preview(self, db: Session, target: Target) -> Forgotten:
        return _count(db, target, _doomed(db, target))

    def forget(self, target: Target) -> Forgotten:
        result = self._erase(target)
        self.scrub()
        return result

    @writes
    def _erase(self, db: Session, target: Target) -> Forgotten:
        db.lock(PALACE)
        result = _count(db, target, doomed := _doomed(db, target))
        if doomed.drawers or doomed.documents:
            _erase(db, doomed, target.label)
        return result

    def scrub(self) -> None:
        """If this is cut short, the note that it is due stays, and the next call finishes it."""
        if due := self._due():
            self._database.scrub()
            self._scrubbed(due)

    @reads
    def _due(self, db: Session) -> str | None:
        return fact(db, "scrub_due")

    @writes
    def _scrubbed(self, db: Session, due: str) -> None:
        db.run("DELETE FROM facts WHERE key = 'scrub_due' AND value = :due", due=due)

    @writes
    def undo(self, db: Session, target: Target) -> int:
        db.lock(PALACE)
        lift = "DELETE FROM tombstones WHERE target = :label OR document IN :rows RETURNING document"
        documents = sorted({*db.column(lift, label=target.label, rows=_covered(db, target))})
        db.run(
            """UPDATE documents SET status = 'retired' WHERE status = 'forgotten' AND row IN :rows
            AND row NOT IN (SELECT document FROM tombstones WHERE marks IS NULL)""",
            rows=documents,
        )
        mark_for_refetch(db, documents)
        return len(documents)

    @reads
    def tombstones(self, db: Session) -> list[Tombstone]:
        sql = "SELECT target, count(DISTINCT document), max(created_at) FROM tombstones GROUP BY 1 ORDER BY 3"
        return [Tombstone(label, count, times.to_datetime(at)) for label, count, at in db.rows(sql)]


def schedule_scrub(db: Session) -> None:
    set_fact(db, "scrub_due", str(times.now()))


def _covered(db: Session, target: Target) -> list[int]:
    rows = db.column("SELECT row FROM documents WHERE owner IN :ids", ids=target.source_ids)
    for uri in {uri.lower() if uri.lower().startswith("http") else uri for uri in target.uris}:
        rows += db.column(_UNDER, chars=len(uri) + 1, starts=[f"{uri}/", f"{uri}#"])
    return rows


def _count(db: Session, target: Target, doomed: _Doomed) -> Forgotten:
    copies = db.column(_COPIES, rows=[*doomed.drawers])
    return Forgotten(target.label, len(doomed.documents), len(doomed.drawers), copies)


def _doomed(db: Session, target: Target) -> _Doomed:
    doomed = _Doomed()
    if target.drawer_id is None:
        standing = "SELECT row FROM documents WHERE status != 'forgotten' AND row IN :rows"
        rows = db.column(standing, rows=_covered(db, target))
        # What was deleted before its parent moved still has the old address.
        doomed.documents = sorted({*rows, *db.column(_CHILDREN, rows=rows)})
    else:
        doomed.drawers = set(chain_of(db, target.drawer_id))
        touched = "SELECT DISTINCT document FROM drawers WHERE document IS NOT NULL AND row IN :rows"
        for document in db.column(touched, rows=[*doomed.drawers]):
            _doom_part(db, doomed, document, target.whole_document)
    doomed.drawers.update(rows_of_documents(db, doomed.documents))
    # A replacement that was written by hand belongs to no document, but is a version too.
    by_hand = """SELECT later.id FROM drawers d CROSS JOIN drawers later ON later.id = d.superseded_by
        WHERE d.document IN :rows AND later.document IS NULL"""
    for successor in db.column(by_hand, rows=doomed.documents):
        doomed.drawers.update(chain_of(db, successor))
    return doomed


def _doom_part(db: Session, doomed: _Doomed, document: int, whole: bool) -> None:
    texts = db.rows(_TEXTS, row=document)
    staying = [text for row, current, text in texts if current and row not in doomed.drawers]
    if whole or not staying:
        doomed.documents.append(document)
        return
    going = forgetting.marks_of(text for row, _, text in texts if row in doomed.drawers)
    doomed.marks[document] = marks = going - forgetting.marks_of(staying)
    # Earlier cuts may have put the same words into drawers of another chain.
    doomed.drawers.update(
        row for row, current, text in texts if not current and forgetting.strike([text], marks) != [text]
    )


def _erase(db: Session, doomed: _Doomed, label: str) -> None:
    now, drawers, partly = times.now(), [*doomed.drawers], [*doomed.marks]
    for link in ("supersedes", "superseded_by"):
        gone = "(SELECT id FROM drawers WHERE row IN :rows)"
        db.run(f"UPDATE drawers SET {link} = NULL WHERE {link} IN {gone}", rows=drawers)
    # So that no import brings them back. A mined drawer has its document's tombstone for that.
    db.run(
        """INSERT INTO facts SELECT 'forgotten ' || id, '' FROM drawers WHERE row IN :rows
        AND document IS NULL ON CONFLICT DO NOTHING""",
        rows=drawers,
    )
    for derived in DERIVED:
        derived.erase(db, drawers)
    db.run("DELETE FROM texts WHERE drawer IN :rows", rows=drawers)
    db.run("DELETE FROM drawers WHERE row IN :rows", rows=drawers)
    db.run("DELETE FROM links WHERE document IN :rows", rows=[*doomed.documents, *partly])
    db.run(
        f"""UPDATE documents SET status = 'forgotten', {_BLANK}, revision = '', state = '',
        name = NULL, tags = '[]' WHERE row IN :rows""",
        rows=doomed.documents,
    )
    db.run(f"UPDATE documents SET {_BLANK} WHERE row IN :rows", rows=partly)
    relabelled = rows_of_documents(db, partly)
    for derived in DERIVED:
        derived.refresh(db, rewritten=[], relabelled=relabelled)
    marks = dict.fromkeys(doomed.documents) | {row: as_json(sorted(each)) for row, each in doomed.marks.items()}
    db.insert("tombstones", TOMBSTONE_COLUMNS, [(row, label, each, now) for row, each in marks.items()])
    schedule_scrub(db)
    db.announce("drawer", "deleted")
