"""Index vectors for SQLite: their signs pick the candidates, which are then compared in full.

The signs are kept in `vector_signs`, in blocks for fixed ranges of rows. They are only a speed-up, since the vectors of
a range without a block are all compared. Rows are never used twice, so a range that is full gains no vector, and a
trigger deletes the block of one that loses any.
"""

import heapq
from collections.abc import Iterator, Sequence
from pathlib import Path

from memcastle.model.vectors import Vector, cosines
from memcastle.palace.sql.dialect import Database, Session, StoredSpace
from memcastle.palace.sqlite import signs
from memcastle.palace.sqlite.signs import Block
from memcastle.private_files import coded_os_errors

BLOCK_ROWS = 1_024

# The signs pick the most of these: a number, so many for each vector that is wanted, and a share of all.
MIN_CANDIDATES = 1_500
_CANDIDATES_PER_RESULT = 4
_SHARE_OF_CANDIDATES = 0.01

# Vectors of another size are damaged, and are left out. The `+` keeps SQLite from using the index on `space`.
_VECTORS = "SELECT row, vector FROM vectors WHERE +space = :space AND length(vector) = :dimensions"
_INDEXED_RANGES = "SELECT first_row FROM vector_signs WHERE space = :space"
_BLOCK = "SELECT centre, vector_rows, signs FROM vector_signs WHERE space = :space AND first_row = :first_row"
_SAVE_BLOCK = """
    INSERT OR IGNORE INTO vector_signs VALUES (:space, :first_row, :last_row, :centre, :vector_rows, :signs)
"""


class SignIndex:
    """The `VectorIndex` of SQLite."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, db: Session, space: StoredSpace, vectors: Sequence[tuple[int, Vector]]) -> None:
        """Do nothing: `nearest` reads new vectors from their table until `settle` gives them a block."""

    def nearest(self, db: Session, space: StoredSpace, query: Vector, count: int) -> list[int]:
        distances_and_rows = []
        for vectors in _candidates(db, space, query, count):
            for row, cosine in zip(vectors, cosines(query, list(vectors.values())), strict=True):
                distances_and_rows.append((-cosine, row))
        return [row for _, row in heapq.nsmallest(count, distances_and_rows)]

    def settle(self, space: StoredSpace) -> None:
        """Give a block to each full range that lacks one, in a short transaction each."""
        with self._database.reading() as db:
            first_rows = _ranges_to_index(db, space)
        for first_row in first_rows:
            with self._database.writing() as db:
                _index_range(db, space, first_row)

    def reset(self, db: Session) -> None:
        db.run("DELETE FROM vector_signs")

    def find_problem(self) -> str | None:
        """Return what is wrong with the index, if anything is."""
        with self._database.reading() as db:
            for space in _spaces(db):
                for first_row in db.column(_INDEXED_RANGES, space=space.row):
                    block = _sound_block(db, space, first_row)
                    if block is None or block != signs.make_block(_range(db, space, first_row), block.centre):
                        return "the vector index is out of step with the vectors"
        return None


def renew_index(db: Session) -> None:
    """Add every missing block, within this transaction."""
    for space in _spaces(db):
        for first_row in _ranges_to_index(db, space):
            _index_range(db, space, first_row)


def delete_old_index(palace_folder: Path) -> None:
    """Delete the files in which version 0.1 kept its index, if there are any. They hold copies of vectors."""
    old_folder = palace_folder / "vectors"
    with coded_os_errors(old_folder):
        if old_folder.exists():
            import shutil  # Every command loads this module, and few palaces are so old.

            shutil.rmtree(old_folder)


def _ranges_to_index(db: Session, space: StoredSpace) -> list[int]:
    """Return the first rows of the full ranges that lack a block. There are none for a space of few vectors."""
    if _centre(db, space) is None:
        return []
    indexed = set(db.column(_INDEXED_RANGES, space=space.row))
    full_ranges = range(1, _last_row(db) - BLOCK_ROWS + 2, BLOCK_ROWS)
    return [first_row for first_row in full_ranges if first_row not in indexed]


def _index_range(db: Session, space: StoredSpace, first_row: int) -> None:
    centre = _centre(db, space)
    if centre is None:  # Another process has dropped the vectors meanwhile.
        return
    block = signs.make_block(_range(db, space, first_row), centre)
    db.run(_SAVE_BLOCK, space=space.row, first_row=first_row, last_row=first_row + BLOCK_ROWS - 1, **block._asdict())


def _candidates(db: Session, space: StoredSpace, query: Vector, count: int) -> Iterator[dict[int, Vector]]:
    """Yield, in batches and by row, the vectors among which the nearest `count` are to be found."""
    last_row = _last_row(db)
    unindexed = []

    def blocks() -> Iterator[Block]:
        for first_row in range(1, last_row + 1, BLOCK_ROWS):
            block = _sound_block(db, space, first_row)
            if block:
                yield block
            else:
                unindexed.append(first_row)

    wanted = max(MIN_CANDIDATES, count * _CANDIDATES_PER_RESULT, int(last_row * _SHARE_OF_CANDIDATES))
    rows = signs.most_alike(blocks(), query, wanted)
    yield dict(db.rows(f"{_VECTORS} AND row IN :rows", space=space.row, dimensions=space.dimensions, rows=rows))
    for first_row in unindexed:
        yield _range(db, space, first_row)


def _sound_block(db: Session, space: StoredSpace, first_row: int) -> Block | None:
    """Return the block of the range that starts at this row, unless it is missing or cannot be read."""
    for fields in db.rows(_BLOCK, space=space.row, first_row=first_row):
        block = Block._make(fields)
        if block.fits(space.dimensions):
            return block
    return None


def _range(db: Session, space: StoredSpace, first_row: int) -> dict[int, Vector]:
    """Return a space's vectors in the range that starts at this row."""
    sql = f"{_VECTORS} AND row >= :first AND row < :end ORDER BY row"
    return dict(db.rows(sql, space=space.row, dimensions=space.dimensions, first=first_row, end=first_row + BLOCK_ROWS))


def _centre(db: Session, space: StoredSpace) -> bytes | None:
    """Return the centre that a space's blocks share, or `None` if it has too few vectors to be indexed.

    The centre outlives erased vectors, so it must be the mean of too many to say anything about one.
    """
    block = _sound_block(db, space, db.value(f"{_INDEXED_RANGES} LIMIT 1", space=space.row))
    if block:
        return block.centre
    # The keys are hashes, so their order gives a fair sample.
    sql = "SELECT vector FROM vectors WHERE space = :space AND length(vector) = :dimensions ORDER BY key LIMIT :limit"
    sample = db.column(sql, space=space.row, dimensions=space.dimensions, limit=BLOCK_ROWS)
    return signs.find_centre(sample, space.dimensions) if len(sample) == BLOCK_ROWS else None


def _last_row(db: Session) -> int:
    return db.value("SELECT max(row) FROM vectors") or 0


def _spaces(db: Session) -> list[StoredSpace]:
    return [StoredSpace._make(fields) for fields in db.rows("SELECT row, dimensions FROM spaces")]
