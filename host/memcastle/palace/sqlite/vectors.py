"""The vector index: a usearch graph in a file, and the vectors saved since, compared one by one.

The file is only a speed-up. Its name says what it holds, and one that is missing, damaged or out of
date is passed over. Deleting a vector starts a new epoch, which outdates every file.
"""

import os
import threading
import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from memcastle.model.ids import new_id
from memcastle.model.vectors import Vector
from memcastle.palace.sql.dialect import Database, Session, StoredSpace
from memcastle.palace.sql.facts import fact, set_fact
from memcastle.private_files import coded_os_errors, locked

FOLD_AT = 10_000
"""Fewer vectors than this are compared as fast as a graph is searched."""
_BATCH = 20_000
_BREADTH = 256
_AFTER = """
    SELECT row, vector FROM vectors
    WHERE row > :last AND +space = :space AND length(vector) = :dimensions ORDER BY row LIMIT :limit
"""


class _File(NamedTuple):
    last: int
    """The last row that it holds."""
    path: Path

    def is_intact(self) -> bool:
        return _checksum(self.path) == self.path.name.split(".")[3]


@dataclass
class _Loaded:
    about: tuple[str, _File | None]
    graph: Any
    last: int
    rows: list[int]
    tail: bytearray


class UsearchIndex:
    def __init__(self, database: Database) -> None:
        self._database, self._folder = database, database.folder / "vectors"
        self._loaded: dict[int, _Loaded] = {}
        self._lock = threading.Lock()

    def add(self, db: Session, space: StoredSpace, vectors: Sequence[tuple[int, Vector]]) -> None:
        """`settle` does that."""

    def nearest(self, db: Session, space: StoredSpace, query: Vector, count: int) -> list[int]:
        from usearch.compiled import MetricKind
        from usearch.index import search

        with self._lock:
            loaded, wanted = self._load(db, space), _matrix(query, space)[0]
            found: list[tuple[float, int]] = []
            if loaded.graph is not None:
                matches = loaded.graph.search(wanted, count, threads=1)
                found += zip(matches.distances.tolist(), matches.keys.tolist(), strict=True)
            if rows := loaded.rows:
                tail, most = _matrix(loaded.tail, space), min(count, len(rows))
                matches = search(tail, wanted, most, MetricKind.Cos, exact=True, threads=1)
                keys = [rows[at] for at in matches.keys.tolist()]
                found += zip(matches.distances.tolist(), keys, strict=True)
                del tail  # While there is a view of it, the buffer cannot grow.
        return [row for _, row in sorted(found)[:count]]

    def _load(self, db: Session, space: StoredSpace) -> _Loaded:
        about = (epoch := _epoch(db)), (file := self._file(space.row, epoch))
        if (loaded := self._loaded.get(space.row)) is None or loaded.about != about:
            graph = _open(file, space, view=True)
            last = file.last if file and graph is not None else 0
            loaded = self._loaded[space.row] = _Loaded(about, graph, last, [], bytearray())
        while some := _after(db, space, loaded.last):
            loaded.tail += b"".join(vector for _, vector in some)
            loaded.rows += (row for row, _ in some)
            loaded.last = some[-1][0]
        return loaded

    def settle(self, space: StoredSpace) -> None:
        with self._database.reading() as db:
            file = self._file(space.row, epoch := _epoch(db))
            newer = "SELECT count(*) FROM vectors WHERE row > :last AND +space = :space"
            if db.value(newer, last=file.last if file else 0, space=space.row) < FOLD_AT:
                return
        with locked(self._folder / "building.lock"), coded_os_errors(self._folder):
            scratch = self._folder / "next.usearch"
            last = self._build(space, self._file(space.row, epoch), scratch)
            name = f"{space.row}.{epoch}.{last}.{_checksum(scratch)}.usearch"
            with self._database.writing() as db:  # No `forget` can come between the check and the move.
                if _epoch(db) == epoch:
                    for old in self._folder.glob(f"{space.row}.*.usearch"):
                        old.unlink()
                    scratch.replace(self._folder / name)
            scratch.unlink(missing_ok=True)

    def _build(self, space: StoredSpace, file: _File | None, into: Path) -> int:
        import numpy

        graph = _open(file, space, view=False)
        last = file.last if file and graph is not None else 0
        graph = _new_graph(space) if graph is None else graph
        while True:
            with self._database.reading() as db:
                if not (some := _after(db, space, last)):
                    break
            vectors = _matrix(b"".join(vector for _, vector in some), space)
            graph.add(numpy.array([row for row, _ in some], numpy.uint64), vectors)
            last = some[-1][0]
        os.close(os.open(into, os.O_CREAT | os.O_WRONLY, 0o600))
        try:
            graph.save(str(into))
        except (RuntimeError, ValueError) as error:
            into.unlink()
            raise OSError(0, str(error)) from None
        return last

    def invalidate(self, db: Session) -> None:
        set_fact(db, "vector_epoch", new_id()[-12:])
        for path in self._folder.glob("*.usearch"):
            with coded_os_errors(path):
                path.unlink(missing_ok=True)

    reset = invalidate

    def fault(self) -> str | None:
        with self._database.reading() as db:
            files = [self._file(row, _epoch(db)) for row in db.column("SELECT row FROM spaces")]
        damaged = [file.path for file in files if file and not file.is_intact()]
        return f"the vector index {damaged[0]} is damaged" if damaged else None

    def _file(self, space: int, epoch: str) -> _File | None:
        for path in self._folder.glob(f"{space}.{epoch}.*.*.usearch"):
            with suppress(ValueError):
                return _File(int(path.name.split(".")[2]), path)
        return None


def _epoch(db: Session) -> str:
    return fact(db, "vector_epoch") or "first"


def _after(db: Session, space: StoredSpace, last: int) -> list[tuple[int, Vector]]:
    return db.rows(_AFTER, last=last, space=space.row, dimensions=space.dimensions, limit=_BATCH)


def _matrix(joined: bytes | bytearray, space: StoredSpace) -> Any:
    import numpy

    return numpy.frombuffer(joined, numpy.int8).reshape(-1, space.dimensions)


def _new_graph(space: StoredSpace) -> Any:
    from usearch.index import Index

    return Index(ndim=space.dimensions, metric="cos", dtype="i8", enable_key_lookups=False)


def _open(file: _File | None, space: StoredSpace, *, view: bool) -> Any:
    """usearch would crash on a damaged file."""
    if not (file and file.is_intact()):
        return None
    graph = _new_graph(space)
    try:
        (graph.view if view else graph.load)(str(file.path))
    except (RuntimeError, ValueError, OSError):  # It has just been replaced.
        return None
    graph.expansion_search = _BREADTH
    return graph


def _checksum(path: Path) -> str | None:
    total = 0
    try:
        with path.open("rb") as file:
            while block := file.read(1 << 20):
                total = zlib.crc32(block, total)
    except OSError:
        return None
    return f"{total:08x}"
