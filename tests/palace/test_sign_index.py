"""SQLite's vector index finds nearly all of the nearest vectors, while it compares only a few in full."""

from contextlib import closing

import numpy
import pytest

from memcastle.model.vectors import key_of
from memcastle.palace.sql.dialect import StoredSpace
from memcastle.palace.sqlite import vectors
from memcastle.palace.sqlite.database import SqliteDatabase

VECTORS = 4_500
TOPICS = 300


def made_up_vectors(dimensions, offset):
    """Vectors around some topics. A large `offset` puts them all into one narrow cone, as some models do."""
    rng = numpy.random.default_rng(1)
    topics = rng.normal(size=(TOPICS, dimensions))
    points = topics[rng.integers(TOPICS, size=VECTORS)] + 0.7 * rng.normal(size=(VECTORS, dimensions))
    points += offset * rng.choice([-1, 1], size=dimensions)
    return (points / abs(points).max(axis=1, keepdims=True) * 127).round().astype(numpy.int8)


@pytest.mark.parametrize(("dimensions", "offset"), [(384, 0), (384, 6), (100, 0)])
def test_the_nearest_are_found_in_blocks_and_after_them(tmp_path, monkeypatch, dimensions, offset):
    monkeypatch.setattr(vectors, "MIN_CANDIDATES", 100)
    matrix = made_up_vectors(dimensions, offset)
    space = StoredSpace(1, dimensions)
    with closing(SqliteDatabase(tmp_path / "palace", "machine")) as database:
        with database.writing() as db:
            db.run("INSERT INTO spaces VALUES (1, 'id', 'model', :dimensions)", dimensions=dimensions)
            rows = [(row, 1, key_of(str(row)), vector.tobytes()) for row, vector in enumerate(matrix, start=1)]
            db.insert("vectors", ("row", "space", "key", "vector"), rows)
        database.vectors.settle(space)

        directions = matrix / numpy.linalg.norm(matrix.astype(float), axis=1, keepdims=True)
        found = 0
        with database.reading() as db:
            assert db.value("SELECT count(*) FROM vector_signs") == VECTORS // vectors.BLOCK_ROWS
            for query in matrix[::225]:
                exact = numpy.argsort(-directions @ query)[:10] + 1
                nearest = database.vectors.nearest(db, space, query.tobytes(), 10)
                assert nearest[0] == exact[0]
                found += len(set(nearest) & set(exact.tolist()))
    assert found >= 0.95 * 200
