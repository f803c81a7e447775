"""Index vectors with pgvector: they are copied to the table `vector_index`, with an HNSW graph for each space.

Deleting a vector cascades to its copy, and the scrub's vacuum takes that out of the graph.
"""

from array import array
from collections.abc import Sequence

from memcastle.model.text import count
from memcastle.model.vectors import Vector
from memcastle.palace.postgres.server import Server
from memcastle.palace.postgres.session import lock_key
from memcastle.palace.sql.dialect import Session, StoredSpace, batches

_BATCH_SIZE = 2_000
_MIN_EF_SEARCH = 200  # How many candidates a search of the graph keeps.

# The vectors that have no copy in `vector_index`.
_COUNT_UNINDEXED = "SELECT count(*) FROM vectors WHERE NOT EXISTS (SELECT FROM vector_index i WHERE i.vector = row)"

_INDEX_NAMES = "SELECT indexname FROM pg_indexes WHERE schemaname = 'memcastle' AND indexname ~ :pattern"


class HnswIndex:
    """The `VectorIndex` of PostgreSQL."""

    def __init__(self, server: Server) -> None:
        self._server = server

    def add(self, db: Session, space: StoredSpace, vectors: Sequence[tuple[int, Vector]]) -> None:
        rows = [(row, space.row, _literal(vector)) for row, vector in vectors]
        db.insert("vector_index", ("vector", "space", "embedding"), rows)

    def nearest(self, db: Session, space: StoredSpace, query: Vector, count: int) -> list[int]:
        db.run(f"SET LOCAL hnsw.ef_search = {max(count, _MIN_EF_SEARCH)}")
        # The space and the expression are spelt as in `settle`, so that the planner can use that partial index.
        sql = f"""SELECT vector FROM vector_index WHERE space = {space.row}
            ORDER BY {_embedding(space)} <=> :query::halfvec LIMIT :count"""
        return db.column(sql, query=_literal(query), count=count)

    def settle(self, space: StoredSpace) -> None:
        """Build the space's graph, unless it has one.

        Building a graph at once is much faster than adding to it, so this waits for a job's end.
        """
        name = f"vector_index_{space.row}"
        with self._server.connection() as connection, connection.transaction():
            connection.execute(f"SELECT pg_advisory_xact_lock({lock_key('vectors')})")
            ((existing_index,),) = connection.execute("SELECT to_regclass(%s)", [name]).fetchall()
            if existing_index is None:
                connection.execute(
                    f"""CREATE INDEX {name} ON vector_index
                    USING hnsw (({_embedding(space)}) halfvec_cosine_ops) WHERE space = {space.row}"""
                )

    def reset(self, db: Session) -> None:
        """Drop every graph, and copy all vectors again. `settle` builds the graphs anew."""
        for name in db.column(_INDEX_NAMES, pattern=r"^vector_index_\d+$"):
            db.run(f"DROP INDEX {name}")
        db.run("TRUNCATE vector_index")
        for space_row, dimensions in db.rows("SELECT row, dimensions FROM spaces"):
            space = StoredSpace(space_row, dimensions)
            for rows in batches(db.column("SELECT row FROM vectors WHERE space = :row", row=space_row), _BATCH_SIZE):
                self.add(db, space, db.rows("SELECT row, vector FROM vectors WHERE row IN :rows", rows=rows))

    def find_problem(self, db: Session) -> str | None:
        """Return what is wrong with the index, if anything is."""
        lacking = db.value(_COUNT_UNINDEXED)
        return f"the vector index lacks {count(lacking, 'vector')}" if lacking else None


def _embedding(space: StoredSpace) -> str:
    """Return the expression that a space's graph indexes. The column has no fixed size, and a graph needs one."""
    return f"embedding::halfvec({space.dimensions})"


def _literal(vector: Vector) -> str:
    """Write a vector of signed bytes as pgvector reads it: `[1, -2, 3]`."""
    return str(array("b", vector).tolist())
