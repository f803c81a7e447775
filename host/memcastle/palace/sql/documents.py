"""Look up the documents that are filed, and commit the pages of a mine."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

from memcastle.model import filing, prune_rules, times
from memcastle.model.contract import Filed, Removal
from memcastle.model.filing import Filer, FilingPage, Known, KnownDrawer, Placement, Tally
from memcastle.model.frozen import replace
from memcastle.model.identities import Bookmark
from memcastle.model.jobs import Fence
from memcastle.model.reconciliation import Holding
from memcastle.palace.sql.dialect import PALACE_LOCK, Part, Session, reads, writes
from memcastle.palace.sql.holdings import all_holdings
from memcastle.palace.sql.page_writer import PageWriter, Planned
from memcastle.palace.sql.runs import advance
from memcastle.palace.sql.thread_tombstones import ThreadTombstones, recall_threads
from memcastle.palace.sql.waiting import IMPORT_LOCK

# The documents of one collection, with their rooms and wings. `_select_in_collection` supplies the values.
_FROM_COLLECTION = """
    FROM documents o CROSS JOIN rooms r ON r.row = o.room CROSS JOIN wings w ON w.row = r.wing
    WHERE o.collection = (SELECT row FROM collections WHERE source = :source AND name = :collection)
"""

# What a source is told of each filed document, and what decides whether that is stale.
_FILED = f"SELECT o.id, o.revision, o.state, o.recipe, o.owner, w.name {_FROM_COLLECTION} AND o.status = 'filed'"
_FILED_BY_ID = f"{_FILED} AND o.id IN :ids ORDER BY o.id"
_FILED_IN_RANGE = f"{_FILED} AND o.id >= :first AND o.id < :end ORDER BY o.id LIMIT :limit"

# What `filing.plan` must know of some documents: their own columns, their drawers and their forgotten parts.
_KNOWN_DOCUMENTS = f"""
    SELECT o.row, o.id, o.status, o.revision, o.recipe, o.updated_at, o.read_at, o.valid_from,
        o.owner, w.name, r.name, o.name, o.title, o.project, o.pruned
    {_FROM_COLLECTION} AND o.id IN :ids
"""
_KNOWN_DRAWERS = """
    SELECT document, id, content_hash, chunk, valid_to IS NULL, ending IS NOT NULL
    FROM drawers LEFT JOIN memories ON drawer = row WHERE document IN :rows ORDER BY row DESC
"""
_KNOWN_MARKS = "SELECT document, marks FROM tombstones WHERE document IN :rows AND marks IS NOT NULL"

_FROM_CURRENT_DRAWERS = "FROM drawers d WHERE d.document = o.row AND d.valid_to IS NULL"

# The filed documents among some ids, each with its owner's locator and its number of current drawers.
_REMOVAL_CANDIDATES = f"""
    SELECT o.row, o.id, (SELECT locator FROM sources WHERE id = o.owner), (SELECT count(*) {_FROM_CURRENT_DRAWERS})
    {_FROM_COLLECTION} AND o.status = 'filed' AND o.id IN :ids
"""

_COUNT_OWNED = "SELECT count(*) FROM documents WHERE owner = :owner AND status = 'filed'"

_FIRST_CHARACTER = "\x01"  # No id has a NUL.
_LAST_CHARACTER = "\U0010ffff"


class _Stored(NamedTuple):
    """What the palace has of a document. The defaults are for one that is new."""

    row: int = 0
    known: Known | None = None
    pruned: str | None = None


class SqlDocuments(Part):
    """The `Documents` part of the backend protocol."""

    @reads
    def lookup(self, db: Session, filer: Filer, ids: Sequence[str]) -> list[Filed]:
        return _select_filed(db, filer, _FILED_BY_ID, ids=ids)

    @reads
    def scan(self, db: Session, filer: Filer, prefix: str, after: str | None, limit: int) -> list[Filed]:
        """Read the ids that have the prefix as one range, which the index of ids can serve."""
        first = prefix if after is None or after < prefix else after + _FIRST_CHARACTER
        return _select_filed(db, filer, _FILED_IN_RANGE, first=first, end=prefix + _LAST_CHARACTER, limit=limit)

    @reads
    def positions(self, db: Session, source_id: str, items: Sequence[str]) -> dict[str, str]:
        sql = "SELECT item, state FROM positions WHERE source = :source AND item IN :items"
        return dict(db.rows(sql, source=source_id, items=items))

    @writes
    def commit(self, db: Session, filer: Filer, fence: Fence, page: FilingPage, bookmark: Bookmark | None) -> Tally:
        """File a page under its collection's lock, so that pages of other collections can be filed beside it."""
        db.lock(PALACE_LOCK, shared=True)
        db.lock(IMPORT_LOCK, shared=True)
        db.lock(f"collection {filer.source} {filer.collection}")
        requested_by = advance(db, filer.source_id, fence, page.progress, bookmark)
        tally = Tally()
        now = times.now()
        writer = PageWriter(db, filer, fence.job_id, requested_by, page.read_at, now)
        recall_threads(db, filer, page.documents)
        writer.file(_plan_documents(db, filer, page, now, tally))
        writer.touch(page.touched)
        writer.save_positions(page.positions, page.starts_afresh)
        writer.retire(_plan_removals(db, filer, page.removed, tally))
        if tally["documents"] or tally["removed"]:
            db.announce("drawer", "updated" if tally["retired"] or tally["superseded"] else "created")
        return tally

    @reads
    def preview(self, db: Session, filer: Filer, page: FilingPage) -> Tally:
        tally = Tally()
        _plan_documents(db, filer, page, times.now(), tally)
        _plan_removals(db, filer, page.removed, tally)
        return tally

    @reads
    def holdings(self, db: Session, filer: Filer) -> list[Holding]:
        return all_holdings(db, filer)

    @reads
    def weigh(self, db: Session, filer: Filer, removed: Sequence[Removal]) -> tuple[int, int]:
        to_retire = _plan_removals(db, filer, removed, Tally())
        owned = db.value(_COUNT_OWNED, owner=filer.source_id)
        return len(to_retire), owned


def _select_in_collection(db: Session, filer: Filer, sql: str, **values: Any) -> list[Any]:
    return db.rows(sql, source=filer.source, collection=filer.collection, **values)


def _select_filed(db: Session, filer: Filer, sql: str, **values: Any) -> list[Filed]:
    """Run a form of `_FILED`. A stale document gets no revision, and as a rule no state, so that it is sent again."""
    is_stale = cache(partial(filing.is_stale, filer))  # Most documents have the same recipe, owner and wing.
    records = []
    for id, revision, state, recipe, owner, wing in _select_in_collection(db, filer, sql, **values):
        if is_stale(recipe, owner, wing):
            records.append(Filed(id, "", state if filer.has_lasting_state else ""))
        else:
            records.append(Filed(id, revision, state))
    return records


def _plan_documents(db: Session, filer: Filer, page: FilingPage, now: times.Micros, tally: Tally) -> list[Planned]:
    """Return a plan for each document of the page that needs writing, and count every outcome in `tally`."""
    known_by_id = _load_known(db, filer, [document.id for document in page.documents])
    tombstones = ThreadTombstones(db, filer.source, filer.collection, page.documents)
    plans = []
    for document in page.documents:
        row, known, digest = known_by_id.get(document.id, _Stored())
        if known is None and tombstones.covers(document):
            tally["forgotten"] += 1
            continue
        document = tombstones.without_quotations(document)
        is_dated_ahead = known is not None and filing.is_dated_ahead(known, document, now)
        if known and is_dated_ahead:
            known = replace(known, valid_from=now)
        if known and digest is not None:
            digest = prune_rules.digest_if_still_pruned(known, digest, document)
        if digest is None:
            plan = filing.plan(filer, known, document, page.read_at, now, tally)
        else:
            # Only its revision and recipe are saved, so that it is not sent yet again.
            plan = filing.plan(filer, known, prune_rules.as_pruned(document), page.read_at, now, Tally())
            tally["unchanged"] += 1
        if plan:
            plans.append(Planned(row, known, plan, is_dated_ahead, digest))
    return plans


def _load_known(db: Session, filer: Filer, ids: list[str]) -> dict[str, _Stored]:
    """Return, by id, the stored state of those of the documents that the palace has."""
    found = _select_in_collection(db, filer, _KNOWN_DOCUMENTS, ids=ids) if ids else []
    if not found:
        return {}
    rows = [values[0] for values in found]

    drawers: dict[int, list[KnownDrawer]] = defaultdict(list)
    for row, drawer_id, content_hash, chunk, is_current, is_corrected in db.rows(_KNOWN_DRAWERS, rows=rows):
        drawers[row].append(KnownDrawer(drawer_id, content_hash.hex(), chunk, is_current, is_corrected))
    marks: dict[int, frozenset[int]] = defaultdict(frozenset)
    for row, marks_json in db.rows(_KNOWN_MARKS, rows=rows):
        marks[row] |= frozenset(json.loads(marks_json))

    known_by_id = {}
    for row, id, status, revision, recipe, updated_at, read_at, valid_from, *placement, pruned in found:
        owner, wing, room, name, title, project = placement
        known = Known(
            status=status,
            revision=revision,
            recipe=recipe,
            updated_at=updated_at,
            read_at=read_at,
            valid_from=valid_from,
            placement=Placement(owner, wing, room, name, title, project),
            drawers=drawers[row],
            forgotten=marks[row],
        )
        known_by_id[id] = _Stored(row, known, pruned)
    return known_by_id


def _plan_removals(db: Session, filer: Filer, removed: Iterable[Removal], tally: Tally) -> list[int]:
    """Return the rows of the documents that these removals may retire, and count them in `tally`."""
    removals = {removal.id: removal for removal in removed}
    if not removals:
        return []
    rows = []
    for row, id, owners_locator, drawers in _select_in_collection(db, filer, _REMOVAL_CANDIDATES, ids=list(removals)):
        if filing.may_retire(filer, removals[id], owners_locator):
            rows.append(row)
            tally.update(removed=1, retired=drawers)
    return rows
