"""Keep the vectors of passages, and find the nearest.

Passages of equal text share one vector, which is found by its key. A drawer is listed in the table `embedded` once
it has all its passages.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from memcastle.model.drawers import Drawer
from memcastle.model.jobs import Fence, Progress
from memcastle.model.queries import Filter, unique_by
from memcastle.model.vectors import Closeness, Passage, Space, Vector, cosines
from memcastle.palace.sql.dialect import PALACE_LOCK, Condition, Part, Session, StoredSpace, batches, reads, writes
from memcastle.palace.sql.filters import condition
from memcastle.palace.sql.jobs import save_progress

# A search first asks the index for so many vectors for each drawer that it wants, and then for the most that it may.
_PASSAGES_PER_DRAWER = 4
_MAX_INDEX_RESULTS = 1_000
_SCAN_BATCH_SIZE = 2_000

# The drawers that have no passages in a space yet. The caller adds which ones, here and in the next three.
_FROM_UNEMBEDDED = """
    FROM drawer_details d
    WHERE NOT EXISTS (SELECT 1 FROM embedded e WHERE e.space = :space AND e.drawer = d.row)
"""

# Every hybrid search asks what is missing, and counting is far quicker than looking each drawer up.
_IS_ALL_EMBEDDED = "SELECT (SELECT count(*) FROM embedded WHERE space = :space) = (SELECT count(*) FROM drawers)"

# The drawers that have their passages in a space.
_EMBEDDED_DRAWERS = """
    SELECT d.row FROM embedded e CROSS JOIN drawer_details d ON d.row = e.drawer WHERE e.space = :space
"""

# The drawers that have a passage with one of some vectors.
_DRAWERS_WITH_VECTORS = """
    SELECT p.vector, d.id, d.content_hash FROM passages p CROSS JOIN drawer_details d ON d.row = p.drawer
    WHERE p.vector IN :vectors
"""

# Drawers' passages in a space, with their vectors. A vector of another size is damaged, and is left out.
_PASSAGES = """
    SELECT d.id, d.content_hash, p.start, v.vector FROM drawers d
    CROSS JOIN passages p ON p.space = :space AND p.drawer = d.row
    CROSS JOIN vectors v ON v.row = p.vector
    WHERE length(v.vector) = :dimensions
"""

_DELETE_PASSAGES = "DELETE FROM passages WHERE space IN :spaces AND drawer IN :drawers RETURNING vector"
_DELETE_EMBEDDED = "DELETE FROM embedded WHERE space IN :spaces AND drawer IN :drawers"
_DELETE_UNUSED_VECTORS = """
    DELETE FROM vectors WHERE row IN :rows AND NOT EXISTS (SELECT 1 FROM passages WHERE vector = vectors.row)
"""
_DELETE_EMPTY_SPACES = "DELETE FROM spaces WHERE NOT EXISTS (SELECT 1 FROM vectors WHERE space = spaces.row)"


class SqlVectors(Part):
    """The `Vectors` part of the backend protocol."""

    @reads
    def spaces(self, db: Session) -> list[Space]:
        rows = db.rows("SELECT id, model, dimensions FROM spaces ORDER BY row")
        return [Space(id, model, dimensions) for id, model, dimensions in rows]

    @reads
    def missing(self, db: Session, space: str, where: Filter, limit: int) -> tuple[list[str], int]:
        return _unembedded_ids(db, space, condition(db, where), limit)

    @reads
    def known(self, db: Session, space: str, keys: Sequence[int]) -> set[int]:
        return set(_rows_by_key(db, _find_space(db, space), keys))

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
        db.lock(PALACE_LOCK, shared=True)
        db.lock("vectors")
        save_progress(db, fence, progress)
        stored = _open_space(db, space)
        drawer_rows = _unembedded_rows(db, stored, [drawer.id for drawer, _ in passages])
        vector_rows = _rows_by_key(db, stored, [passage.key for _, group in passages for passage in group])

        # Pass over a drawer that is gone, is embedded already, has other text by now, or lacks a vector.
        to_save: dict[int, Sequence[Passage]] = {}
        for drawer, group in passages:
            row = drawer_rows.get((drawer.id, drawer.content_hash))
            if row and all(passage.key in vector_rows or passage.key in vectors for passage in group):
                to_save[row] = group

        needed_keys = {passage.key for group in to_save.values() for passage in group}
        new_keys = sorted(needed_keys - vector_rows.keys())
        vector_rows |= _insert_vectors(db, stored, {key: vectors[key] for key in new_keys})
        _insert_passages(db, stored, to_save, vector_rows)

    def settle(self, space: str) -> None:
        stored = self._read_space(space)
        if stored.row:
            self._database.vectors.settle(stored)

    @reads
    def _read_space(self, db: Session, space: str) -> StoredSpace:
        return _find_space(db, space)

    @reads
    def nearest(self, db: Session, space: str, query: Vector, where: Filter, limit: int) -> list[str]:
        """Ask the index for a few vectors and then for many, and filter their drawers.

        If the filter leaves too few even of those, it leaves few enough drawers to compare one by one.
        """
        stored = _find_space(db, space)
        if not stored.row:
            return []
        allowed = condition(db, where)
        few = _PASSAGES_PER_DRAWER * limit
        counts = [few, _MAX_INDEX_RESULTS] if few < _MAX_INDEX_RESULTS else [_MAX_INDEX_RESULTS]
        for count in counts:
            vectors = self._database.vectors.nearest(db, stored, query, count)
            ranks = {vector: rank for rank, vector in enumerate(vectors)}
            rows = db.rows(f"{_DRAWERS_WITH_VECTORS} AND {allowed.sql}", vectors=vectors, **allowed.values)
            ids = _best_of_each_text([(ranks[vector], id, content_hash) for vector, id, content_hash in rows])
            if len(ids) >= limit:
                return ids[:limit]
        return _compare_all(db, stored, query, allowed)[:limit]

    @reads
    def closeness(self, db: Session, space: str, query: Vector, ids: Sequence[str]) -> dict[str, list[Closeness]]:
        stored = _find_space(db, space)
        rows = db.rows(f"{_PASSAGES} AND d.id IN :ids", space=stored.row, dimensions=stored.dimensions, ids=ids)
        by_drawer: dict[str, list[Closeness]] = defaultdict(list)
        for (id, _, start, _), cosine in zip(rows, _cosines(query, rows), strict=True):
            by_drawer[id].append(Closeness(cosine, start))
        return {id: sorted(passages, reverse=True) for id, passages in by_drawer.items()}

    @writes
    def drop(self, db: Session, space: str, where: Filter) -> None:
        db.lock(PALACE_LOCK)
        allowed = condition(db, where)
        stored = _find_space(db, space)
        drawers = db.column(f"{_EMBEDDED_DRAWERS} AND {allowed.sql}", space=stored.row, **allowed.values)
        unembed(db, drawers, stored.row)


class SqlOwners(Part):
    """The optional part `owners`."""

    @reads
    def unembedded(
        self, db: Session, space: str, where: Filter, owners: Sequence[str], limit: int
    ) -> tuple[list[str], int]:
        allowed = condition(db, where)
        sql = f"{allowed.sql} AND coalesce(d.owner, '') IN :owners"
        owned = Condition(sql, allowed.values | {"owners": list(owners)}, is_broad=False)
        return _unembedded_ids(db, space, owned, limit)


def _unembedded_ids(db: Session, space: str, allowed: Condition, limit: int) -> tuple[list[str], int]:
    """Return the ids of the last drawers that meet a condition and have no passages, and how many there are."""
    values = allowed.values | {"space": _find_space(db, space).row}
    if db.value(_IS_ALL_EMBEDDED, space=values["space"]):
        return [], 0
    from_missing = f"{_FROM_UNEMBEDDED} AND {allowed.sql}"
    ids = db.column(f"SELECT d.id {from_missing} ORDER BY d.row DESC LIMIT :limit", limit=limit, **values)
    total = db.value(f"SELECT count(*) {from_missing}", **values) if ids else 0
    return ids, total


def unembed(db: Session, drawers: Sequence[int], space: int | None = None) -> None:
    """Delete these drawers' passages in one space or in all, and then the vectors and spaces that are left unused."""
    spaces = [space] if space else db.column("SELECT row FROM spaces")
    vectors = db.column(_DELETE_PASSAGES, spaces=spaces, drawers=drawers)
    db.run(_DELETE_EMBEDDED, spaces=spaces, drawers=drawers)
    db.run(_DELETE_UNUSED_VECTORS, rows=vectors)
    db.run(_DELETE_EMPTY_SPACES)


def _find_space(db: Session, space: str) -> StoredSpace:
    """Return the space of that id. An unknown one gets row 0, which statements find empty."""
    rows = db.rows("SELECT row, dimensions FROM spaces WHERE id = :id", id=space)
    return StoredSpace._make(rows[0]) if rows else StoredSpace(row=0, dimensions=0)


def _open_space(db: Session, space: Space) -> StoredSpace:
    """Return a space as it is stored, and create it if need be."""
    if not _find_space(db, space.id).row:
        db.run("INSERT INTO spaces (id, model, dimensions) VALUES (:id, :model, :dimensions)", **space.to_json())
    return _find_space(db, space.id)


def _unembedded_rows(db: Session, space: StoredSpace, ids: Sequence[str]) -> dict[tuple[str, str], int]:
    """Return the rows of those of the drawers that have no passages in the space, by id and content hash."""
    rows = db.rows(f"SELECT d.id, d.content_hash, d.row {_FROM_UNEMBEDDED} AND d.id IN :ids", space=space.row, ids=ids)
    return {(id, content_hash.hex()): row for id, content_hash, row in rows}


def _rows_by_key(db: Session, space: StoredSpace, keys: Sequence[int]) -> dict[int, int]:
    """Return the rows of the stored vectors that have these keys."""
    sql = "SELECT key, row FROM vectors WHERE space = :space AND key IN :keys"
    return dict(db.rows(sql, space=space.row, keys=keys))


def _insert_vectors(db: Session, space: StoredSpace, vectors: Mapping[int, Vector]) -> dict[int, int]:
    """Store and index new vectors, and return their rows by key."""
    rows = dict(zip(vectors, db.reserve("vectors", len(vectors)), strict=True))
    values = [(rows[key], space.row, key, vector) for key, vector in vectors.items()]
    db.insert("vectors", ("row", "space", "key", "vector"), values)
    db.database.vectors.add(db, space, [(rows[key], vector) for key, vector in vectors.items()])
    return rows


def _insert_passages(
    db: Session, space: StoredSpace, by_drawer: Mapping[int, Sequence[Passage]], vector_rows: Mapping[int, int]
) -> None:
    """List drawers as embedded, and store their passages. `vector_rows` has the row for each passage's key."""
    db.insert("embedded", ("space", "drawer"), [(space.row, drawer) for drawer in by_drawer])
    values = []
    for drawer, passages in by_drawer.items():
        for start, key in passages:
            values.append((space.row, drawer, start, vector_rows[key]))
    db.insert("passages", ("space", "drawer", "start", "vector"), values)


def _compare_all(db: Session, space: StoredSpace, query: Vector, allowed: Condition) -> list[str]:
    """Return the ids of the drawers that meet the condition, nearest first, without the help of the index."""
    scored: list[tuple[float, str, bytes]] = []
    drawers = db.column(f"{_EMBEDDED_DRAWERS} AND {allowed.sql}", space=space.row, **allowed.values)
    for batch in batches(drawers, _SCAN_BATCH_SIZE):
        rows = db.rows(f"{_PASSAGES} AND d.row IN :rows", space=space.row, dimensions=space.dimensions, rows=batch)
        for (id, content_hash, _, _), cosine in zip(rows, _cosines(query, rows), strict=True):
            scored.append((-cosine, id, content_hash))
    return _best_of_each_text(scored)


def _best_of_each_text(scored: list[tuple[float, str, bytes]]) -> list[str]:
    """Sort entries of a distance, an id and a content hash, and return the first id for each hash."""
    return [id for _, id, _ in unique_by(sorted(scored), lambda entry: entry[2])]


def _cosines(query: Vector, rows: Sequence[Sequence[bytes]]) -> list[float]:
    """Return the cosine between the query and the vector that ends each row."""
    return cosines(query, [row[-1] for row in rows])
