"""Keep the vectors of passages, and find the nearest."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from memcastle.model.drawers import Drawer
from memcastle.model.jobs import Fence, Progress
from memcastle.model.queries import Filter, unique_by
from memcastle.model.vectors import Closeness, Passage, Space, Vector
from memcastle.palace.sql.dialect import PALACE, Condition, Part, Session, StoredSpace, batches, reads, writes
from memcastle.palace.sql.filters import condition
from memcastle.palace.sql.jobs import save_progress

_PASSAGES_PER_DRAWER = 4
_WIDEST_SEARCH = 1_000
_SCAN_BATCH = 2_000
_MISSING = """
    FROM drawer_details d
    WHERE NOT EXISTS (SELECT 1 FROM embedded e WHERE e.space = :space AND e.drawer = d.row) AND
"""
_CHOSEN = """
    SELECT d.row FROM embedded e CROSS JOIN drawer_details d ON d.row = e.drawer WHERE e.space = :space
"""
_HOLDERS = """
    SELECT p.vector, d.id, d.content_hash FROM passages p CROSS JOIN drawer_details d ON d.row = p.drawer
    WHERE p.vector IN :vectors AND
"""
_PASSAGES = """
    SELECT d.id, d.content_hash, p.start, v.vector FROM drawers d
    CROSS JOIN passages p ON p.space = :space AND p.drawer = d.row
    CROSS JOIN vectors v ON v.row = p.vector
    WHERE length(v.vector) = :dimensions AND
"""
_UNUSED = "NOT EXISTS (SELECT 1 FROM passages WHERE vector = vectors.row)"


class SqlVectors(Part):
    @reads
    def spaces(self, db: Session) -> list[Space]:
        return [Space(*row) for row in db.rows("SELECT id, model, dimensions FROM spaces ORDER BY row")]

    @reads
    def missing(self, db: Session, space: str, where: Filter, limit: int) -> tuple[list[str], int]:
        sql, values, _ = condition(db, where)
        values["space"] = _stored(db, space).row
        last = f"SELECT d.id {_MISSING} {sql} ORDER BY d.row DESC LIMIT :limit"
        ids = db.column(last, limit=limit, **values)
        return ids, db.value(f"SELECT count(*) {_MISSING} {sql}", **values) if ids else 0

    @reads
    def known(self, db: Session, space: str, keys: Sequence[int]) -> set[int]:
        return {*_rows_by_key(db, _stored(db, space).row, keys)}

    @writes
    def save(
        self,
        db: Session,
        space: Space,
        vectors: Mapping[int, Vector],
        passages: Sequence[tuple[Drawer, Sequence[Passage]]],
        fence: Fence,
        progress: Progress,
    ) -> None:
        db.lock(PALACE, shared=True)
        db.lock("vectors")
        save_progress(db, fence, progress)
        if not _stored(db, space.id).row:
            add = "INSERT INTO spaces (id, model, dimensions) VALUES (:id, :model, :dimensions)"
            db.run(add, **space.to_json())
        stored = _stored(db, space.id)
        waiting = f"SELECT d.id, d.content_hash, d.row {_MISSING} d.id IN :ids"
        found = db.rows(waiting, space=stored.row, ids=[drawer.id for drawer, _ in passages])
        drawers = {(id, hash.hex()): row for id, hash, row in found}
        rows = _rows_by_key(db, stored.row, [part.key for _, parts in passages for part in parts])
        due = {
            row: parts
            for drawer, parts in passages
            if (row := drawers.get((drawer.id, drawer.content_hash)))
            and all(part.key in rows or part.key in vectors for part in parts)
        }
        new = sorted({part.key for parts in due.values() for part in parts} - rows.keys())
        rows.update(zip(new, db.reserve("vectors", len(new)), strict=True))
        added = [(rows[key], stored.row, key, vectors[key]) for key in new]
        db.insert("vectors", "row space key vector".split(), added)
        self._database.vectors.add(db, stored, [(rows[key], vectors[key]) for key in new])
        db.insert("embedded", ("space", "drawer"), [(stored.row, row) for row in due])
        db.insert(
            "passages",
            "space drawer start vector".split(),
            [(stored.row, row, at, rows[key]) for row, parts in due.items() for at, key in parts],
        )

    def settle(self, space: str) -> None:
        if (stored := self._stored(space)).row:
            self._database.vectors.settle(stored)

    @reads
    def _stored(self, db: Session, space: str) -> StoredSpace:
        return _stored(db, space)

    @reads
    def nearest(self, db: Session, space: str, query: Vector, where: Filter, limit: int) -> list[str]:
        """Ask the index for more and more. If the filter leaves too few even of those, it leaves few
        enough to compare one by one."""
        if not (stored := _stored(db, space)).row:
            return []
        allowed = condition(db, where)
        for count in sorted({min(_PASSAGES_PER_DRAWER * limit, _WIDEST_SEARCH), _WIDEST_SEARCH}):
            near = self._database.vectors.nearest(db, stored, query, count)
            ranks = {row: rank for rank, row in enumerate(near)}
            holders = db.rows(f"{_HOLDERS} {allowed.sql}", vectors=near, **allowed.values)
            ids = _distinct([(ranks[vector], id, hash) for vector, id, hash in holders])
            if len(ids) >= limit:
                return ids[:limit]
        return _compare_all(db, stored, query, allowed)[:limit]

    @reads
    def closeness(self, db: Session, space: str, query: Vector, ids: Sequence[str]) -> dict[str, list[Closeness]]:
        stored = _stored(db, space)
        rows = db.rows(f"{_PASSAGES} d.id IN :ids", space=stored.row, dimensions=stored.dimensions, ids=ids)
        found: dict[str, list[Closeness]] = defaultdict(list)
        for (id, _, start, _), cosine in zip(rows, _cosines(query, rows), strict=True):
            found[id].append(Closeness(cosine, start))
        return {id: sorted(each, reverse=True) for id, each in found.items()}

    @writes
    def drop(self, db: Session, space: str, where: Filter) -> None:
        db.lock(PALACE)
        sql, values, _ = condition(db, where)
        row = _stored(db, space).row
        unembed(db, db.column(f"{_CHOSEN} AND {sql}", space=row, **values), row)


def unembed(db: Session, drawers: Sequence[int], space: int | None = None) -> None:
    """Delete these drawers' passages, and the vectors and spaces that nothing else has."""
    spaces = [space] if space else db.column("SELECT row FROM spaces")
    theirs = {"spaces": spaces, "drawers": drawers}
    which = "WHERE space IN :spaces AND drawer IN :drawers"
    vectors = db.column(f"DELETE FROM passages {which} RETURNING vector", **theirs)
    db.run(f"DELETE FROM embedded {which}", **theirs)
    if db.run(f"DELETE FROM vectors WHERE row IN :rows AND {_UNUSED}", rows=vectors):
        db.database.vectors.invalidate(db)
    db.run("DELETE FROM spaces WHERE NOT EXISTS (SELECT 1 FROM vectors WHERE space = spaces.row)")


def _stored(db: Session, space: str) -> StoredSpace:
    """Row 0 if there is none."""
    found = db.rows("SELECT row, dimensions FROM spaces WHERE id = :id", id=space)
    return StoredSpace(*found[0]) if found else StoredSpace(0, 0)


def _rows_by_key(db: Session, space: int, keys: Sequence[int]) -> dict[int, int]:
    sql = "SELECT key, row FROM vectors WHERE space = :space AND key IN :keys"
    return dict(db.rows(sql, space=space, keys=keys))


def _compare_all(db: Session, space: StoredSpace, query: Vector, allowed: Condition) -> list[str]:
    scored: list[tuple[float, str, bytes]] = []
    drawers = db.column(f"{_CHOSEN} AND {allowed.sql}", space=space.row, **allowed.values)
    for some in batches(drawers, _SCAN_BATCH):
        rows = db.rows(f"{_PASSAGES} d.row IN :rows", space=space.row, dimensions=space.dimensions, rows=some)
        cosines = zip(rows, _cosines(query, rows), strict=True)
        scored += ((-cosine, id, hash) for (id, hash, _, _), cosine in cosines)
    return _distinct(scored)


def _distinct(scored: list[tuple[float, str, bytes]]) -> list[str]:
    return [id for _, id, _ in unique_by(sorted(scored), lambda each: each[2])]


def _cosines(query: Vector, rows: Sequence[Sequence[bytes]]) -> list[float]:
    """With the vector that ends each row."""
    import numpy

    joined = numpy.frombuffer(b"".join([query, *(row[-1] for row in rows)]), numpy.int8)
    matrix = joined.reshape(len(rows) + 1, -1).astype(numpy.float32)
    lengths = numpy.sqrt(numpy.einsum("ij,ij->i", matrix, matrix)).clip(min=1)
    products = numpy.einsum("ij,j->i", matrix[1:], matrix[0])
    cosines: list[float] = (products / lengths[1:] / lengths[0]).tolist()
    return cosines
