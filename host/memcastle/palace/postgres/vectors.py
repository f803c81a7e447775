"""The vector index: pgvector's HNSW, one for each space."""

from array import array
from collections.abc import Sequence

from memcastle.model.text import count
from memcastle.model.vectors import Vector
from memcastle.palace.postgres.server import Server
from memcastle.palace.postgres.session import lock_key
from memcastle.palace.sql.dialect import Session, StoredSpace, batches

_BATCH = 2_000
_LEAST_BREADTH = 200
_UNINDEXED = "SELECT count(*) FROM vectors WHERE NOT EXISTS (SELECT FROM vector_index i WHERE i.vector = row)"


class HnswIndex:
    def __init__(self, server: Server) -> None:
        self._server = server

    def add(self, db: Session, space: StoredSpace, vectors: Sequence[tuple[int, Vector]]) -> None:
        rows = [(row, space.row, _literal(vector)) for row, vector in vectors]
        db.insert("vector_index", ("vector", "space", "embedding"), rows)

    def nearest(self, db: Session, space: StoredSpace, query: Vector, count: int) -> list[int]:
        db.run(f"SET LOCAL hnsw.ef_search = {max(count, _LEAST_BREADTH)}")
        sql = f"""SELECT vector FROM vector_index WHERE space = {space.row}
            ORDER BY {_embedding(space)} <=> :query::halfvec LIMIT :count"""
        return db.column(sql, query=_literal(query), count=count)

    def settle(self, space: StoredSpace) -> None:
        """Building a graph at once is much faster than adding to it, so this waits for a job's end."""
        name = f"vector_index_{space.row}"
        with self._server.connection() as connection, connection.transaction():
            connection.execute(f"SELECT pg_advisory_xact_lock({lock_key('vectors')})")
            if connection.execute("SELECT to_regclass(%s)", [name]).fetchall() == [(None,)]:
                connection.execute(
                    f"""CREATE INDEX {name} ON vector_index
                    USING hnsw (({_embedding(space)}) halfvec_cosine_ops) WHERE space = {space.row}"""
                )

    def invalidate(self, db: Session) -> None:
        """Its rows go with theirs."""

    def reset(self, db: Session) -> None:
        graphs = "SELECT indexname FROM pg_indexes WHERE schemaname = 'memcastle' AND indexname ~ :name"
        for name in db.column(graphs, name=r"^vector_index_\d+$"):
            db.run(f"DROP INDEX {name}")
        db.run("TRUNCATE vector_index")
        for space in map(StoredSpace._make, db.rows("SELECT row, dimensions FROM spaces")):
            for rows in batches(db.column("SELECT row FROM vectors WHERE space = :row", row=space.row), _BATCH):
                self.add(db, space, db.rows("SELECT row, vector FROM vectors WHERE row IN :rows", rows=rows))

    def fault(self, db: Session) -> str | None:
        lacking = db.value(_UNINDEXED)
        return f"the vector index lacks {count(lacking, 'vector')}" if lacking else None


def _embedding(space: StoredSpace) -> str:
    return f"embedding::halfvec({space.dimensions})"


def _literal(vector: Vector) -> str:
    return str(array("b", vector).tolist())
