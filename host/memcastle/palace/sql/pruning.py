"""Prune drawers, give their space back, and let them be mined again.

A pruned document keeps its row, its status, its revision and its state. So sources take it for filed, and do not send
it again. Its column `pruned` holds a digest of the text that it had, by which a later revision is told from an edit.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence

from memcastle.model.events import Observer
from memcastle.model.prune_rules import WAS_RETIRED, Verdict, is_in_project, pruned_metadata, text_digest
from memcastle.model.pruning import HeldThread, PruneCriteria
from memcastle.palace.sql.dialect import PALACE_LOCK, Part, Session, batches, reads, writes
from memcastle.palace.sql.erasure import delete_drawers
from memcastle.palace.sql.facts import get_fact, set_fact
from memcastle.palace.sql.held_threads import CHANGED_AT, Batch, plan_batches
from memcastle.palace.sql.rows import as_json, mark_for_refetch
from memcastle.palace.sql.scrubbing import SqlScrubbing, schedule_scrub

_BATCH_SIZE = 5_000
_COMPACTION_DUE = "compaction_due"

_DRAWERS = """
    SELECT row, document, content_hash, valid_to IS NULL FROM drawers WHERE id IN :ids ORDER BY document, chunk
"""

_EMPTIED_DOCUMENTS = """
    SELECT row, status, metadata FROM documents o
    WHERE row IN :rows AND pruned IS NULL AND NOT EXISTS (SELECT 1 FROM drawers WHERE document = o.row)
"""

_MARK_PRUNED = """
    UPDATE documents SET pruned = :digest, metadata = :metadata,
        name = NULL, title = NULL, thread_title = NULL, tags = '[]', activity = '[]'
    WHERE row = :row
"""

_PRUNED_DOCUMENTS = f"""
    SELECT o.row, c.source, o.collection, coalesce(o.thread, o.id), o.project, {CHANGED_AT}
    FROM documents o CROSS JOIN collections c ON c.row = o.collection WHERE o.pruned IS NOT NULL
"""

# Those of some documents whose thread has a tombstone. Without their rows, it might pass for one that is all forgotten.
_BESIDE_TOMBSTONES = """
    SELECT row FROM documents WHERE row IN :rows AND (collection, coalesce(thread, id)) IN (
        SELECT o.collection, coalesce(o.thread, o.id) FROM tombstones t CROSS JOIN documents o ON o.row = t.document)
"""

# Without a `valid_from`, a document gets the dates of its origin when it is filed again.
_UNMARK_PRUNED = "UPDATE documents SET pruned = NULL, status = 'retired', valid_from = 0 WHERE row IN :rows"

_DELETE_EMPTY_DOCUMENTS = """
    DELETE FROM documents WHERE row IN :rows AND NOT EXISTS (SELECT 1 FROM drawers WHERE document = documents.row)
"""


class SqlPruning(Part):
    """The optional part `pruning`."""

    def threads(self, sources: Sequence[str]) -> Iterator[HeldThread]:
        for batch in self._plan_batches(sources):
            yield from self._read(batch)

    @reads
    def _plan_batches(self, db: Session, sources: Sequence[str]) -> list[Batch]:
        return list(plan_batches(db, sources))

    @reads
    def _read(self, db: Session, batch: Batch) -> list[HeldThread]:
        return batch(db)

    def take(self, sources: Sequence[str], choose: Callable[[HeldThread], Verdict | None]) -> Iterator[Verdict]:
        for batch in self._plan_batches(sources):
            yield from self._take(batch, choose)

    @writes
    def _take(self, db: Session, batch: Batch, choose: Callable[[HeldThread], Verdict | None]) -> list[Verdict]:
        db.lock(PALACE_LOCK)
        verdicts = [verdict for verdict in map(choose, batch(db)) if verdict]
        ids = [drawer.id for verdict in verdicts if not verdict.protection for drawer in verdict.drawers]
        if ids:
            _prune_drawers(db, ids)
            schedule_scrub(db)
            set_fact(db, _COMPACTION_DUE, "")
            db.announce("drawer", "deleted")
        return verdicts

    def shrink(self, observer: Observer) -> None:
        if self._is_compaction_due():
            SqlScrubbing(self._database).finish(observer)
            self._database.compact()
            self._mark_compacted()

    @reads
    def _is_compaction_due(self, db: Session) -> bool:
        return get_fact(db, _COMPACTION_DUE) is not None

    @writes
    def _mark_compacted(self, db: Session) -> None:
        db.run("DELETE FROM facts WHERE key = :key", key=_COMPACTION_DUE)

    def size(self) -> int:
        return self._database.size()

    @reads
    def preview_undo(self, db: Session, criteria: PruneCriteria) -> dict[str, int]:
        return Counter(_find_pruned(db, criteria).values())

    @writes
    def undo(self, db: Session, criteria: PruneCriteria) -> dict[str, int]:
        """Delete the documents' rows where that is safe, so that a mine or an import takes them for new."""
        db.lock(PALACE_LOCK)
        sources_by_row = _find_pruned(db, criteria)
        for rows in batches(sources_by_row, _BATCH_SIZE):
            mark_for_refetch(db, rows)
            db.run(_UNMARK_PRUNED, rows=rows)
            db.run("DELETE FROM links WHERE document IN :rows", rows=rows)  # Only an import can have given it any.
            needed = db.column(_BESIDE_TOMBSTONES, rows=rows)
            db.run(_DELETE_EMPTY_DOCUMENTS, rows=list(set(rows) - set(needed)))
        return Counter(sources_by_row.values())


def _prune_drawers(db: Session, ids: list[str]) -> None:
    """Delete drawers, and mark each document that is left without any as pruned."""
    drawers = db.rows(_DRAWERS, ids=ids)
    current_hashes = defaultdict(list)
    for _, document, content_hash, is_current in drawers:
        if is_current:
            current_hashes[document].append(content_hash.hex())
    delete_drawers(db, [row for row, *_ in drawers], reason="pruned")

    documents = {document for _, document, *_ in drawers if document is not None}
    updates = []
    for row, status, metadata in db.rows(_EMPTIED_DOCUMENTS, rows=list(documents)):
        digest = text_digest(current_hashes[row]) if status == "filed" else WAS_RETIRED
        updates.append({"row": row, "digest": digest, "metadata": as_json(pruned_metadata(json.loads(metadata)))})
    db.run_many(_MARK_PRUNED, updates)
    db.run("DELETE FROM links WHERE document IN :rows", rows=[update["row"] for update in updates])


def _find_pruned(db: Session, criteria: PruneCriteria) -> dict[int, str]:
    """Return, by row, the source of each pruned document whose thread meets the criteria."""
    documents = db.rows(_PRUNED_DOCUMENTS)
    in_project = set()
    too_recent = set()
    for _, _, collection, thread, project, changed_at in documents:
        if criteria.project and is_in_project(project, criteria.project):
            in_project.add((collection, thread))
        if criteria.before is not None and changed_at >= criteria.before:
            too_recent.add((collection, thread))
    found = {}
    for row, source, collection, thread, _, _ in documents:
        has_source = not criteria.sources or source in criteria.sources
        has_project = not criteria.project or (collection, thread) in in_project
        if has_source and has_project and (collection, thread) not in too_recent:
            found[row] = source
    return found
