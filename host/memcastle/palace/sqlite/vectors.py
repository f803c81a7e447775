"""Index vectors for SQLite: a usearch graph in a file, and the vectors saved since, which are compared one by one.

The file is only a speed-up. Its name says what it holds, and one that is missing, damaged or out of date is passed
over. Dropping vectors starts a new epoch, which outdates every file. Erasing some does not: they are blanked in the
file. Files change only inside a writing transaction, so no erasure can come between a check and a change.

numpy and usearch are imported where they are used, since they are slow to load and most commands need neither.
"""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from memcastle.model.ids import new_id
from memcastle.model.vectors import Vector
from memcastle.palace.sql.dialect import Database, Session, StoredSpace
from memcastle.palace.sql.facts import get_fact, set_fact
from memcastle.palace.sqlite import graph_files
from memcastle.palace.sqlite.graph_files import GraphFile
from memcastle.private_files import coded_os_errors, locked

MIN_VECTORS_TO_INDEX = 10_000
"""How many new vectors there must be to add them to the graph. Fewer are compared as fast as a graph is searched."""

_BATCH_SIZE = 20_000
_EXPANSION_SEARCH = 256  # How many candidates a search of the graph keeps.
_EPOCH_CHARS = 12

# A space's vectors after some row, but for damaged ones of another size. The `+` keeps SQLite from using the index
# on `space`, so that it reads only the end of the table.
_VECTORS_AFTER = """
    SELECT row, vector FROM vectors
    WHERE row > :last AND +space = :space AND length(vector) = :dimensions ORDER BY row LIMIT :limit
"""
_COUNT_VECTORS_AFTER = "SELECT count(*) FROM vectors WHERE row > :last AND +space = :space"


@dataclass
class _LoadedSpace:
    """What is in memory of one space: its graph, if it has a usable one, and the tail of vectors that are newer."""

    epoch: str
    last_erasure: str | None
    file: GraphFile | None
    graph: Any
    last_row: int
    """The row of the last vector in the graph or the tail."""
    tail_rows: list[int] = field(default_factory=list)
    tail_vectors: bytearray = field(default_factory=bytearray)


class UsearchIndex:
    """The `VectorIndex` of SQLite."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._folder = database.folder / "vectors"
        self._loaded: dict[int, _LoadedSpace] = {}
        self._loaded_lock = threading.Lock()

    def add(self, db: Session, space: StoredSpace, vectors: Sequence[tuple[int, Vector]]) -> None:
        """Do nothing: `nearest` reads new vectors from their table until `settle` adds them to the graph."""

    def nearest(self, db: Session, space: StoredSpace, query: Vector, count: int) -> list[int]:
        if not find_spec("usearch"):
            return []  # It has no wheel for some platforms. The caller then compares every vector.
        from usearch.compiled import MetricKind
        from usearch.index import search

        distances_and_rows: list[tuple[float, int]] = []
        with self._loaded_lock:
            loaded = self._load(db, space)
            query_array = _matrix(query, space)[0]
            if loaded.graph is not None:
                matches = loaded.graph.search(query_array, count, threads=1)
                distances_and_rows += zip(matches.distances.tolist(), matches.keys.tolist(), strict=True)
            if loaded.tail_rows:
                tail = _matrix(loaded.tail_vectors, space)
                tail_count = min(count, len(loaded.tail_rows))
                matches = search(tail, query_array, tail_count, MetricKind.Cos, exact=True, threads=1)
                rows = [loaded.tail_rows[index] for index in matches.keys.tolist()]
                distances_and_rows += zip(matches.distances.tolist(), rows, strict=True)
                del tail  # While there is a view of the buffer, it cannot grow.
        return [row for _, row in sorted(distances_and_rows)[:count]]

    def _load(self, db: Session, space: StoredSpace) -> _LoadedSpace:
        """Bring what is in memory of a space up to date, and return it. Any change but growth starts it afresh."""
        epoch = _epoch(db)
        file = self._find_file(space.row, epoch)
        loaded = self._loaded.get(space.row)
        last_erasure = get_fact(db, "vector_erasure")
        if loaded is None or (loaded.epoch, loaded.last_erasure, loaded.file) != (epoch, last_erasure, file):
            graph = _open_graph(file, space, memory_mapped=True)
            last_row = file.last_row if file and graph is not None else 0
            loaded = _LoadedSpace(epoch, last_erasure, file, graph, last_row)
            self._loaded[space.row] = loaded
        while batch := _vectors_after(db, space, loaded.last_row):
            loaded.tail_vectors += b"".join(vector for _, vector in batch)
            loaded.tail_rows.extend(row for row, _ in batch)
            loaded.last_row = loaded.tail_rows[-1]
        return loaded

    def settle(self, space: StoredSpace) -> None:
        """Replace the space's file by one that has the newer vectors too, if there are enough of those."""
        with self._database.reading() as db:
            epoch = _epoch(db)
            file = self._find_file(space.row, epoch)
            newer_vectors = db.value(_COUNT_VECTORS_AFTER, last=file.last_row if file else 0, space=space.row)
            if newer_vectors < MIN_VECTORS_TO_INDEX or not find_spec("usearch"):
                return
        with locked(self._folder / "building.lock"), coded_os_errors(self._folder):
            file = self._find_file(space.row, epoch)  # Another process may have built one while this one waited.
            graph, last_row = self._build(space, file)
            with self._database.writing() as db:
                if _epoch(db) == epoch:
                    built = GraphFile(self._folder, space.row, epoch, last_row, checksum="")
                    # What was erased during the build must not reach the disk again.
                    graph_files.save(graph, built, _stored_hashes(db, space.row))

    def _build(self, space: StoredSpace, file: GraphFile | None) -> tuple[bytearray, int]:
        """Return the bytes of a graph of all the space's vectors, and its last row. It extends `file` if it can."""
        import numpy

        graph = _open_graph(file, space, memory_mapped=False)
        last_row = file.last_row if file and graph is not None else 0
        if graph is None:
            graph = _new_graph(space)
        while True:
            with self._database.reading() as db:
                batch = _vectors_after(db, space, last_row)
            if not batch:
                break
            rows = [row for row, _ in batch]
            vectors = _matrix(b"".join(vector for _, vector in batch), space)
            graph.add(numpy.array(rows, numpy.uint64), vectors)
            last_row = rows[-1]
        return graph.save(), last_row

    def note_erasure(self, db: Session) -> None:
        """Have every process load its tail again, without the erased vectors."""
        set_fact(db, "vector_erasure", new_id())

    def scrub(self, db: Session) -> None:
        """Leave no vector in any file but those that the table has. `db` must be a writing transaction."""
        for path in graph_files.all_paths(self._folder):
            file = GraphFile.at(path)
            with coded_os_errors(path):
                if file and file.epoch == _epoch(db):
                    graph_files.erase_deleted(file, _stored_hashes(db, file.space))
                else:
                    path.unlink(missing_ok=True)

    def invalidate(self, db: Session) -> None:
        """Start a new epoch, and delete every file, since any may hold a deleted vector."""
        set_fact(db, "vector_epoch", new_id()[-_EPOCH_CHARS:])
        for path in graph_files.all_paths(self._folder):
            with coded_os_errors(path):
                path.unlink(missing_ok=True)

    def reset(self, db: Session) -> None:
        self.invalidate(db)

    def paths(self) -> list[Path]:
        """Return the files of the index."""
        return graph_files.all_paths(self._folder)

    def find_problem(self) -> str | None:
        """Return what is wrong with the files of the index, if anything is."""
        with self._database.reading() as db:
            files = [self._find_file(space, _epoch(db)) for space in db.column("SELECT row FROM spaces")]
        damaged = [file.path for file in files if file and not file.is_intact()]
        return f"the vector index {damaged[0]} is damaged" if damaged else None

    def _find_file(self, space: int, epoch: str) -> GraphFile | None:
        for path in graph_files.all_paths(self._folder):
            file = GraphFile.at(path)
            if file and (file.space, file.epoch) == (space, epoch) and not file.is_being_erased:
                return file
        return None


def _epoch(db: Session) -> str:
    return get_fact(db, "vector_epoch") or "first"


def _vectors_after(db: Session, space: StoredSpace, last_row: int) -> list[tuple[int, Vector]]:
    """Return the next batch of a space's vectors, each with its row."""
    return db.rows(_VECTORS_AFTER, last=last_row, space=space.row, dimensions=space.dimensions, limit=_BATCH_SIZE)


def _stored_hashes(db: Session, space_row: int) -> set[int]:
    """Return the `hash` of each of a space's vectors, which takes a fraction of the memory that they would."""
    dimensions = db.value("SELECT dimensions FROM spaces WHERE row = :row", row=space_row)
    space = StoredSpace(space_row, dimensions or 0)
    hashes: set[int] = set()
    last_row = 0
    while batch := _vectors_after(db, space, last_row):
        hashes.update(hash(vector) for _, vector in batch)
        last_row = batch[-1][0]
    return hashes


def _matrix(joined: bytes | bytearray, space: StoredSpace) -> Any:
    """Return a view of concatenated vectors as a matrix, with a row for each."""
    import numpy

    return numpy.frombuffer(joined, numpy.int8).reshape(-1, space.dimensions)


def _new_graph(space: StoredSpace) -> Any:
    from usearch.index import Index

    return Index(ndim=space.dimensions, metric="cos", dtype="i8", enable_key_lookups=False)


def _open_graph(file: GraphFile | None, space: StoredSpace, *, memory_mapped: bool) -> Any:
    """Return the graph in a file, or `None` if there is no usable one. A memory-mapped graph cannot be added to."""
    if file is None or not file.is_intact():  # usearch would crash on a damaged file.
        return None
    graph = _new_graph(space)
    try:
        if memory_mapped:
            graph.view(str(file.path))
        else:
            graph.load(str(file.path))
    except (RuntimeError, ValueError, OSError):  # The file has just been replaced.
        return None
    graph.expansion_search = _EXPANSION_SEARCH
    return graph
