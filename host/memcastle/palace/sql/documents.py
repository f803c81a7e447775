"""Read what is filed, and commit pages."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache, partial
from typing import Any

from memcastle.model import filing, times
from memcastle.model.contract import Filed, Removal
from memcastle.model.filing import Filer, FilingPage, Known, KnownDrawer, Placement, Tally
from memcastle.model.identities import Bookmark
from memcastle.model.jobs import Fence
from memcastle.model.reconciliation import Holding
from memcastle.palace.sql.dialect import PALACE, Part, Session, reads, writes
from memcastle.palace.sql.page_writer import PageWriter, Planned
from memcastle.palace.sql.runs import advance

_DOCUMENTS = """
    FROM documents o CROSS JOIN rooms r ON r.row = o.room CROSS JOIN wings w ON w.row = r.wing
    WHERE o.collection = (SELECT row FROM collections WHERE source = :source AND name = :collection)
"""
_FILED = f"SELECT o.id, o.revision, o.state, o.recipe, o.owner, w.name {_DOCUMENTS} AND o.status = 'filed'"
_KNOWN = f"""
    SELECT o.row, o.id, o.status, o.revision, o.recipe, o.updated_at, o.read_at, o.valid_from,
        o.owner, w.name, r.name, o.name, o.title, o.project
    {_DOCUMENTS} AND o.id IN :ids
"""
_KNOWN_DRAWERS = """
    SELECT document, id, content_hash, chunk, valid_to IS NULL
    FROM drawers WHERE document IN :rows ORDER BY row DESC
"""
_MARKS = "SELECT document, marks FROM tombstones WHERE document IN :rows AND marks IS NOT NULL"
_CURRENT = "FROM drawers d WHERE d.document = o.row AND d.valid_to IS NULL"
_REMOVABLE = f"""
    SELECT o.row, o.id, (SELECT locator FROM sources WHERE id = o.owner), (SELECT count(*) {_CURRENT})
    {_DOCUMENTS} AND o.status = 'filed' AND o.id IN :ids
"""
_HOLDINGS = f"""
    SELECT o.id, o.revision, o.uri, o.owner, o.status = 'forgotten', (SELECT count(*) {_CURRENT}),
        (SELECT count(*) {_CURRENT} AND NOT EXISTS (SELECT 1 FROM indexed_drawers WHERE drawer = d.row))
    {_DOCUMENTS} AND o.status != 'retired'
"""
_LAST_CHARACTER = "\U0010ffff"


class SqlDocuments(Part):
    @reads
    def lookup(self, db: Session, filer: Filer, ids: Sequence[str]) -> list[Filed]:
        return _filed(db, filer, "AND o.id IN :ids ORDER BY o.id", ids=ids)

    @reads
    def scan(self, db: Session, filer: Filer, prefix: str, after: str | None, limit: int) -> list[Filed]:
        first = prefix if after is None or after < prefix else after + "\x01"  # No id has a NUL.
        span = "AND o.id >= :first AND o.id < :end ORDER BY o.id LIMIT :limit"
        return _filed(db, filer, span, first=first, end=prefix + _LAST_CHARACTER, limit=limit)

    @reads
    def positions(self, db: Session, source_id: str, items: Sequence[str]) -> dict[str, str]:
        sql = "SELECT item, state FROM positions WHERE source = :source AND item IN :items"
        return dict(db.rows(sql, source=source_id, items=items))

    @writes
    def commit(self, db: Session, filer: Filer, fence: Fence, page: FilingPage, bookmark: Bookmark | None) -> Tally:
        db.lock(PALACE, shared=True)
        db.lock(f"collection {filer.source} {filer.collection}")
        requested_by = advance(db, filer.source_id, fence, page.progress, bookmark)
        writer, tally = PageWriter(db, filer, fence.job_id, requested_by, page.read_at), Tally()
        writer.file(_plans(db, filer, page, tally))
        writer.touch(page.touched)
        writer.save_positions(page.positions, page.starts_afresh)
        writer.retire(_removable(db, filer, page.removed, tally))
        if tally["documents"] or tally["removed"]:
            db.announce("drawer", "updated" if tally["retired"] or tally["superseded"] else "created")
        return tally

    @reads
    def preview(self, db: Session, filer: Filer, page: FilingPage) -> Tally:
        _plans(db, filer, page, tally := Tally())
        _removable(db, filer, page.removed, tally)
        return tally

    @reads
    def holdings(self, db: Session, filer: Filer) -> list[Holding]:
        return [Holding(*row) for row in _of(db, filer, _HOLDINGS)]

    @reads
    def weigh(self, db: Session, filer: Filer, removed: Sequence[Removal]) -> tuple[int, int]:
        owned = "SELECT count(*) FROM documents WHERE owner = :owner AND status = 'filed'"
        return len(_removable(db, filer, removed, Tally())), db.value(owned, owner=filer.source_id)


def _of(db: Session, filer: Filer, sql: str, **values: Any) -> list[Any]:
    return db.rows(sql, source=filer.source, collection=filer.collection, **values)


def _filed(db: Session, filer: Filer, condition: str, **values: Any) -> list[Filed]:
    is_stale = cache(partial(filing.is_stale, filer))
    return [
        Filed(id, "", "") if is_stale(recipe, owner, wing) else Filed(id, revision, state)
        for id, revision, state, recipe, owner, wing in _of(db, filer, f"{_FILED} {condition}", **values)
    ]


def _plans(db: Session, filer: Filer, page: FilingPage, tally: Tally) -> list[Planned]:
    known, now, plans = _known(db, filer, [each.id for each in page.documents]), times.now(), []
    for document in page.documents:
        row, before = known.get(document.id, (0, None))
        if plan := filing.plan(filer, before, document, page.read_at, now, tally):
            plans.append(Planned(row, before, plan))
    return plans


def _known(db: Session, filer: Filer, ids: list[str]) -> dict[str, tuple[int, Known]]:
    if not (found := _of(db, filer, _KNOWN, ids=ids) if ids else []):
        return {}
    rows = [row[0] for row in found]
    drawers: dict[int, list[KnownDrawer]] = defaultdict(list)
    for document, id, hash, chunk, is_current in db.rows(_KNOWN_DRAWERS, rows=rows):
        drawers[document].append(KnownDrawer(id, hash.hex(), chunk, is_current))
    marks: dict[int, frozenset[int]] = defaultdict(frozenset)
    for document, listed in db.rows(_MARKS, rows=rows):
        marks[document] |= frozenset(json.loads(listed))
    return {
        id: (row, Known(*rest[:6], Placement(*rest[6:]), drawers[row], marks[row]))  # type: ignore[call-arg]
        for row, id, *rest in found
    }


def _removable(db: Session, filer: Filer, removed: Iterable[Removal], tally: Tally) -> list[int]:
    by_id, rows = {removal.id: removal for removal in removed}, []
    for row, id, locator, drawers in _of(db, filer, _REMOVABLE, ids=[*by_id]) if by_id else ():
        if filing.may_retire(filer, by_id[id], locator):
            rows.append(row)
            tally.update(removed=1, retired=drawers)
    return rows
