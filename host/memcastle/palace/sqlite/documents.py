"""Read what is filed, and commit pages."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import apsw

from memcastle.model import filing, times
from memcastle.model.contract import Filed, Removal
from memcastle.model.filing import Filer, FilingPage, Known, KnownDrawer, Placement, Plan, Tally
from memcastle.model.identities import Bookmark
from memcastle.model.jobs import Fence
from memcastle.model.reconciliation import Holding
from memcastle.palace.sqlite.changes import announce
from memcastle.palace.sqlite.database import Database
from memcastle.palace.sqlite.page_writer import PageWriter
from memcastle.palace.sqlite.rows import EACH, as_json
from memcastle.palace.sqlite.runs import advance

_DOCUMENTS = """
    FROM documents o CROSS JOIN rooms r ON r.row = o.room CROSS JOIN wings w ON w.row = r.wing
    WHERE o.collection = (SELECT row FROM collections WHERE source = ? AND name = ?)
"""
_FILED = f"SELECT o.id, o.revision, o.state, o.recipe, o.owner, w.name {_DOCUMENTS} AND o.status = 'filed'"
_KNOWN = f"""
    SELECT o.row, o.id, o.status, o.revision, o.recipe, o.updated_at, o.read_at, o.valid_from,
        o.owner, w.name, r.name, o.name, o.title, o.project
    {_DOCUMENTS} AND o.id IN {EACH}
"""
_KNOWN_DRAWERS = f"""
    SELECT document, id, lower(hex(content_hash)), chunk, valid_to IS NULL
    FROM drawers WHERE document IN {EACH} ORDER BY row DESC
"""
_MARKS = f"SELECT document, marks FROM tombstones WHERE document IN {EACH} AND marks IS NOT NULL"
_REMOVABLE = f"""
    SELECT o.row, o.id, (SELECT locator FROM sources WHERE id = o.owner),
        (SELECT count(*) FROM drawers WHERE document = o.row AND valid_to IS NULL)
    {_DOCUMENTS} AND o.status = 'filed' AND o.id IN {EACH}
"""
_CURRENT = "FROM drawers d WHERE d.document = o.row AND d.valid_to IS NULL"
_HOLDINGS = f"""
    SELECT o.id, o.revision, o.uri, o.owner, o.status = 'forgotten', (SELECT count(*) {_CURRENT}),
        (SELECT count(*) {_CURRENT} AND NOT EXISTS (SELECT 1 FROM words_docsize WHERE id = d.row))
    {_DOCUMENTS} AND o.status != 'retired'
"""
_LAST_CHARACTER = "\U0010ffff"


class SqliteDocuments:
    def __init__(self, database: Database) -> None:
        self._database = database

    def lookup(self, filer: Filer, ids: Sequence[str]) -> list[Filed]:
        return self._filed(filer, f"AND o.id IN {EACH} ORDER BY o.id", as_json(ids))

    def scan(self, filer: Filer, prefix: str, after: str | None, limit: int) -> list[Filed]:
        first = prefix if after is None or after < prefix else after + "\x01"  # No id has a NUL.
        span = "AND o.id >= ? AND o.id < ? ORDER BY o.id LIMIT ?"
        return self._filed(filer, span, first, prefix + _LAST_CHARACTER, limit)

    def _filed(self, filer: Filer, condition: str, *values: Any) -> list[Filed]:
        with self._database.reading() as db:
            found = db.execute(f"{_FILED} {condition}", (filer.source, filer.collection, *values))
            return [
                Filed(id, "", "")
                if filing.is_stale(filer, recipe, owner, wing)
                else Filed(id, revision, state)
                for id, revision, state, recipe, owner, wing in found
            ]

    def positions(self, source_id: str, items: Sequence[str]) -> dict[str, str]:
        sql = f"SELECT item, state FROM positions WHERE source = ? AND item IN {EACH}"
        with self._database.reading() as db:
            return dict(db.execute(sql, (source_id, as_json(items))))

    def commit(
        self, filer: Filer, fence: Fence, page: FilingPage, bookmark: Bookmark | None
    ) -> Tally:
        tally = Tally()
        with self._database.writing() as db:
            requested_by = advance(db, filer.source_id, fence, page.progress, bookmark)
            writer = PageWriter(db, filer, fence.job_id, requested_by, page.read_at)
            for known, plan in _plans(db, filer, page, tally):
                writer.file(known, plan)
            writer.touch(page.touched)
            writer.save_positions(page.positions, page.starts_afresh)
            writer.retire(_removable(db, filer, page.removed, tally))
            writer.finish()
            if tally["documents"] or tally["removed"]:
                announce(
                    db,
                    "drawer",
                    "updated" if tally["retired"] or tally["superseded"] else "created",
                )
        return tally

    def preview(self, filer: Filer, page: FilingPage) -> Tally:
        tally = Tally()
        with self._database.reading() as db:
            list(_plans(db, filer, page, tally))
            _removable(db, filer, page.removed, tally)
        return tally

    def holdings(self, filer: Filer) -> list[Holding]:
        with self._database.reading() as db:
            return [
                Holding(*row) for row in db.execute(_HOLDINGS, (filer.source, filer.collection))
            ]

    def weigh(self, filer: Filer, removed: Sequence[Removal]) -> tuple[int, int]:
        owned = "SELECT count(*) FROM documents WHERE owner = ? AND status = 'filed'"
        with self._database.reading() as db:
            return len(_removable(db, filer, removed, Tally())), db.execute(
                owned, (filer.source_id,)
            ).get


def _plans(
    db: apsw.Connection, filer: Filer, page: FilingPage, tally: Tally
) -> Iterator[tuple[Known | None, Plan]]:
    known, now = _known(db, filer, [document.id for document in page.documents]), times.now()
    for document in page.documents:
        before = known.get(document.id)
        if plan := filing.plan(filer, before, document, page.read_at, now, tally):
            yield before, plan


def _known(db: apsw.Connection, filer: Filer, ids: list[str]) -> dict[str, Known]:
    found: list[Any] = db.execute(_KNOWN, (filer.source, filer.collection, as_json(ids))).fetchall()
    rows = (as_json([row[0] for row in found]),)
    drawers: dict[int, list[KnownDrawer]] = defaultdict(list)
    for document, *drawer in db.execute(_KNOWN_DRAWERS, rows):
        drawers[document].append(KnownDrawer(*drawer))
    marks: dict[int, frozenset[int]] = defaultdict(frozenset)
    for document, listed in db.execute(_MARKS, rows):
        marks[document] |= frozenset(json.loads(listed))
    return {
        row[1]: Known(*row[2:8], Placement(*row[8:]), drawers[row[0]], marks[row[0]])  # type: ignore[call-arg]
        for row in found
    }


def _removable(
    db: apsw.Connection, filer: Filer, removed: Iterable[Removal], tally: Tally
) -> list[int]:
    by_id = {removal.id: removal for removal in removed}
    rows = []
    for row, id, locator, drawers in db.execute(
        _REMOVABLE, (filer.source, filer.collection, as_json([*by_id]))
    ):
        if filing.may_retire(filer, by_id[id], locator):
            rows.append(row)
            tally.update(removed=1, retired=drawers)
    return rows
