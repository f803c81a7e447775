"""Tell an extractor which drawers to read, and store what it has found."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from memcastle.model import times
from memcastle.model.claims import claim_id
from memcastle.model.drawers import Drawer, happened_at
from memcastle.model.extraction import Backlog, Extracted, Extraction, ExtractionTally, FoundName
from memcastle.model.jobs import Fence, Progress
from memcastle.model.queries import Filter
from memcastle.palace.sql.dialect import PALACE_LOCK, Part, Session, batches, reads, writes
from memcastle.palace.sql.filters import condition
from memcastle.palace.sql.graph.erasing import unextract
from memcastle.palace.sql.graph.spellings import Speller, entities_of, lock_graph, rename_entities
from memcastle.palace.sql.jobs import save_progress

_CLEAR_BATCH_SIZE = 500

# The drawers that an extractor reads, each with its mark if it has one. A written replacement of one counts too.
_FROM_UNREAD = """
    FROM drawer_details d LEFT JOIN extractions x ON x.drawer = d.row AND x.extractor = :extractor
    WHERE (d.chunk IS NOT NULL OR d.kind = 'note' OR d.supersedes IS NOT NULL)
        AND (x.drawer IS NULL OR x.failed) AND {passes_filter}
"""
_UNREAD = f"SELECT d.id, d.row {_FROM_UNREAD} AND d.row > :after ORDER BY d.row LIMIT :limit"
_BACKLOG = f"SELECT count(*), count(x.drawer) {_FROM_UNREAD}"

_STILL_UNREAD = """
    SELECT id, content_hash, row FROM drawers WHERE id IN :ids
    AND NOT EXISTS (SELECT 1 FROM extractions WHERE drawer = row AND extractor = :extractor AND NOT failed)
"""
_READ = "SELECT d.row FROM drawer_details d WHERE d.row IN (SELECT drawer FROM extractions) AND {passes_filter}"

_CLAIM_COLUMNS = (
    "id subject predicate object confidence valid_from created_at drawer span_start span_end extractor job_id"
).split()


class SqlExtractions(Part):
    """The `Extractions` of the optional part `graph`."""

    @reads
    def unread(
        self, db: Session, extractor: str, where: Filter, after: int, limit: int, *, with_failed: bool = True
    ) -> tuple[list[str], int]:
        allowed = condition(db, where)
        sql = _UNREAD.format(passes_filter=allowed.sql if with_failed else f"x.drawer IS NULL AND {allowed.sql}")
        rows = db.rows(sql, extractor=extractor, after=after, limit=limit, **allowed.values)
        return [id for id, _ in rows], rows[-1][1] if rows else after

    @reads
    def backlog(self, db: Session, extractor: str, where: Filter) -> Backlog:
        allowed = condition(db, where)
        return Backlog(*db.rows(_BACKLOG.format(passes_filter=allowed.sql), extractor=extractor, **allowed.values)[0])

    @writes
    def save(
        self, db: Session, extractor: str, batch: Sequence[Extracted], fence: Fence, progress: Progress, *, typos: bool
    ) -> ExtractionTally:
        lock_graph(db)
        save_progress(db, fence, progress)
        unread = db.rows(_STILL_UNREAD, ids=[drawer.id for drawer, _ in batch], extractor=extractor)
        rows = {(id, content_hash.hex()): row for id, content_hash, row in unread}
        marks: dict[int, bool] = {}
        found: dict[int, tuple[Drawer, Extraction]] = {}
        for drawer, extraction in batch:
            row = rows.get((drawer.id, drawer.content_hash))
            if row is not None:
                marks[row] = extraction is None
                if extraction is not None:
                    found[row] = drawer, extraction

        db.run("DELETE FROM extractions WHERE drawer IN :rows AND extractor = :name", rows=list(marks), name=extractor)
        values = [(row, extractor, has_failed) for row, has_failed in marks.items()]
        db.insert("extractions", ("drawer", "extractor", "failed"), values)
        return _Writer(db, extractor, fence.job_id, typos).write(found)

    def clear(self, where: Filter) -> int:
        """Take a transaction for each batch, so that no other writer waits for long."""
        drawers = self._drawers_read(where)
        for rows in batches(drawers, _CLEAR_BATCH_SIZE):
            self._clear(rows)
        return len(drawers)

    @reads
    def _drawers_read(self, db: Session, where: Filter) -> list[int]:
        allowed = condition(db, where)
        return db.column(_READ.format(passes_filter=allowed.sql), **allowed.values)

    @writes
    def _clear(self, db: Session, drawers: Sequence[int]) -> None:
        db.lock(PALACE_LOCK)
        unextract(db, drawers)
        db.announce("entity", "deleted")


class _Writer:
    """Adds the mentions and the claims of one batch."""

    def __init__(self, db: Session, extractor: str, job_id: str, typos: bool) -> None:
        self._db = db
        self._extractor = extractor
        self._job_id = job_id
        self._speller = Speller(db, typos=typos)
        self._now = times.now()

    def write(self, found: dict[int, tuple[Drawer, Extraction]]) -> ExtractionTally:
        """Store what was found in each drawer, by the drawer's row."""
        names = {row: _names_in(extraction) for row, (_, extraction) in found.items()}
        self._speller.preload(name for in_drawer in names.values() for name in in_drawer)
        mentions: list[tuple[int, int]] = []
        claims: dict[str, list[Any]] = {}
        for row, (drawer, extraction) in found.items():
            spellings = {name: self._speller.row_of(name) for name in names[row]}
            mentions += [(row, spelling) for spelling in dict.fromkeys(spellings.values())]
            for values in self._claims_of(row, drawer, extraction, spellings):
                claims.setdefault(values[0], values)
        tally = ExtractionTally(len(found), self._add_mentions(mentions), self._add_claims(claims))
        if tally.mentions or tally.facts:
            self._db.announce("entity", "updated")
        return tally

    def _claims_of(
        self, row: int, drawer: Drawer, extraction: Extraction, spellings: dict[FoundName, int]
    ) -> list[list[Any]]:
        """Return the values of a drawer's claims, in the order of `_CLAIM_COLUMNS`."""
        claims = []
        for subject, predicate, object, confidence, span in extraction.relations:
            id = claim_id(drawer.id, subject.name, predicate, object.name)
            statement = (spellings[subject], predicate, spellings[object], confidence)
            dates = (min(_began_at(drawer), self._now), self._now)
            claims.append([id, *statement, *dates, row, *(span or (None, None)), self._extractor, self._job_id])
        return claims

    def _add_mentions(self, mentions: list[tuple[int, int]]) -> int:
        """Insert those of some pairs of a drawer and a spelling that are new, and return their number."""
        if not mentions:
            return 0
        db = self._db
        drawers = list({drawer for drawer, _ in mentions})
        existing = set(db.rows("SELECT drawer, spelling FROM mentions WHERE drawer IN :rows", rows=drawers))
        new = [(*mention, self._extractor, self._now) for mention in mentions if mention not in existing]
        db.insert("mentions", ("drawer", "spelling", "extractor", "created_at"), new)
        counts = Counter(spelling for _, spelling, _, _ in new)
        updates = [{"row": row, "more": more} for row, more in counts.items()]
        db.run_many("UPDATE spellings SET mentions = mentions + :more WHERE row = :row", updates)
        rename_entities(db, entities_of(db, counts))
        return len(new)

    def _add_claims(self, claims: dict[str, list[Any]]) -> int:
        """Insert those of some claims, by id, that are new, and return their number."""
        if not claims:
            return 0
        existing = set(self._db.column("SELECT id FROM claims WHERE id IN :ids", ids=list(claims)))
        new = [values for id, values in claims.items() if id not in existing]
        self._db.insert("claims", _CLAIM_COLUMNS, new)
        return len(new)


def _names_in(extraction: Extraction) -> list[FoundName]:
    ends = [end for relation in extraction.relations for end in (relation.subject, relation.object)]
    return list(dict.fromkeys([*extraction.names, *ends]))


def _began_at(drawer: Drawer) -> times.Micros:
    """Return when a drawer's text was said. An edit holds from when it was made, and not from its document's date."""
    return times.to_micros(drawer.valid_from if drawer.supersedes else happened_at(drawer))
