"""Index vectors for SQLite: a usearch graph in a file, and the vectors saved since, which are compared one by one.

The file is only a speed-up. Its name, `SPACE.EPOCH.LAST_ROW.CHECKSUM.usearch`, says what it holds, and one that is
missing, damaged or out of date is passed over. Deleting a vector starts a new epoch, which outdates every file.

numpy and usearch are imported where they are used, since they are slow to load and most commands need neither.
"""

import os
import threading
import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from memcastle.model.ids import new_id
from memcastle.model.vectors import Vector
from memcastle.palace.sql.dialect import Database, Session, StoredSpace
from memcastle.palace.sql.facts import get_fact, set_fact
from memcastle.private_files import coded_os_errors, locked

MIN_VECTORS_TO_INDEX = 10_000
"""How many new vectors there must be to add them to the graph. Fewer are compared as fast as a graph is searched."""

_BATCH_SIZE = 20_000
_EXPANSION_SEARCH = 256  # How many candidates a search of the graph keeps.
_EPOCH_CHARS = 12
_CHECKSUM_BLOCK_BYTES = 1 << 20

# A space's vectors after some row, but for damaged ones of another size. The `+` keeps SQLite from using the index
# on `space`, so that it reads only the end of the table.
_VECTORS_AFTER = """
    SELECT row, vector FROM vectors
    WHERE row > :last AND +space = :space AND length(vector) = :dimensions ORDER BY row LIMIT :limit
"""
_COUNT_VECTORS_AFTER = "SELECT count(*) FROM vectors WHERE row > :last AND +space = :space"


class _GraphFile(NamedTuple):
    """A saved graph, and what its name says of it."""

    path: Path
    last_row: int
    """The row of the last vector that it holds."""
    checksum: str

    def is_intact(self) -> bool:
        return _checksum(self.path) == self.checksum


@dataclass
class _LoadedSpace:
    """What is in memory of one space: its graph, if it has a usable one, and the tail of vectors that are newer."""

    epoch: str
    file: _GraphFile | None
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
        """Bring what is in memory of a space up to date, and return it. A new epoch or file starts it afresh."""
        epoch = _epoch(db)
        file = self._find_file(space.row, epoch)
        loaded = self._loaded.get(space.row)
        if loaded is None or loaded.epoch != epoch or loaded.file != file:
            graph = _open_graph(file, space, memory_mapped=True)
            last_row = file.last_row if file and graph is not None else 0
            loaded = _LoadedSpace(epoch, file, graph, last_row)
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
            if newer_vectors < MIN_VECTORS_TO_INDEX:
                return
        with locked(self._folder / "building.lock"), coded_os_errors(self._folder):
            file = self._find_file(space.row, epoch)  # Another process may have built one while this one waited.
            scratch = self._folder / "next.usearch"
            last_row = self._build(space, file, into=scratch)
            name = f"{space.row}.{epoch}.{last_row}.{_checksum(scratch)}.usearch"
            with self._database.writing() as db:  # No `forget` can come between the check and the move.
                if _epoch(db) == epoch:
                    for old in self._folder.glob(f"{space.row}.*.usearch"):
                        old.unlink()
                    scratch.replace(self._folder / name)
            scratch.unlink(missing_ok=True)

    def _build(self, space: StoredSpace, file: _GraphFile | None, into: Path) -> int:
        """Save a graph of all the space's vectors, starting from `file` if that is usable. Return its last row."""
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
        os.close(os.open(into, os.O_CREAT | os.O_WRONLY, 0o600))  # Created here, so that only its owner can read it.
        try:
            graph.save(str(into))
        except (RuntimeError, ValueError) as error:
            into.unlink()
            raise OSError(0, str(error)) from None
        return last_row

    def invalidate(self, db: Session) -> None:
        """Start a new epoch, and delete every file, since any may hold a deleted vector."""
        set_fact(db, "vector_epoch", new_id()[-_EPOCH_CHARS:])
        for path in self._folder.glob("*.usearch"):
            with coded_os_errors(path):
                path.unlink(missing_ok=True)

    def reset(self, db: Session) -> None:
        self.invalidate(db)

    def find_problem(self) -> str | None:
        """Return what is wrong with the files of the index, if anything is."""
        with self._database.reading() as db:
            files = [self._find_file(space, _epoch(db)) for space in db.column("SELECT row FROM spaces")]
        damaged = [file.path for file in files if file and not file.is_intact()]
        return f"the vector index {damaged[0]} is damaged" if damaged else None

    def _find_file(self, space: int, epoch: str) -> _GraphFile | None:
        for path in self._folder.glob(f"{space}.{epoch}.*.*.usearch"):
            last_row, checksum = path.name.split(".")[2:4]
            with suppress(ValueError):
                return _GraphFile(path, int(last_row), checksum)
        return None


def _epoch(db: Session) -> str:
    return get_fact(db, "vector_epoch") or "first"


def _vectors_after(db: Session, space: StoredSpace, last_row: int) -> list[tuple[int, Vector]]:
    """Return the next batch of a space's vectors, each with its row."""
    return db.rows(_VECTORS_AFTER, last=last_row, space=space.row, dimensions=space.dimensions, limit=_BATCH_SIZE)


def _matrix(joined: bytes | bytearray, space: StoredSpace) -> Any:
    """Return a view of concatenated vectors as a matrix, with a row for each."""
    import numpy

    return numpy.frombuffer(joined, numpy.int8).reshape(-1, space.dimensions)


def _new_graph(space: StoredSpace) -> Any:
    from usearch.index import Index

    return Index(ndim=space.dimensions, metric="cos", dtype="i8", enable_key_lookups=False)


def _open_graph(file: _GraphFile | None, space: StoredSpace, *, memory_mapped: bool) -> Any:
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


def _checksum(path: Path) -> str | None:
    """Return a file's CRC-32 in hexadecimal, or `None` if it cannot be read."""
    crc = 0
    try:
        with path.open("rb") as file:
            while block := file.read(_CHECKSUM_BLOCK_BYTES):
                crc = zlib.crc32(block, crc)
    except OSError:
        return None
    return f"{crc:08x}"
