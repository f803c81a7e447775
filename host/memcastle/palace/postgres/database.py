"""PostgreSQL, as the shared SQL needs it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from memcastle.model import limits
from memcastle.model.errors import StoreFailed
from memcastle.palace.postgres import schema
from memcastle.palace.postgres.server import Server, name_for
from memcastle.palace.postgres.session import PostgresSession
from memcastle.palace.postgres.vectors import HnswIndex
from memcastle.palace.postgres.words import GinIndex
from memcastle.palace.sql.changes import save_changes
from memcastle.palace.sql.dialect import Database, Session
from memcastle.palace.sql.facts import fact, set_fact

T = TypeVar("T")

_READ = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
# A process that is stopped half way must not keep its locks for ever.
_WRITE = f"""BEGIN ISOLATION LEVEL READ COMMITTED;
    SET LOCAL idle_in_transaction_session_timeout = '{limits.SERVER_PATIENCE_SECS}s'"""
_EVICT = """
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE application_name = %s AND datname = current_database() AND usename = current_user
    AND xact_start IS NOT NULL AND pid != pg_backend_pid()
"""
_WITH_TEXT = "texts, words, drawers, documents, links, vectors, vector_index"


class PostgresDatabase(Database):
    backend, is_shared = "postgresql", True
    vectors: HnswIndex

    def __init__(self, server: Server, folder: Path, machine: str) -> None:
        self.location, self.folder = server.location, folder
        self.words, self.vectors = GinIndex(), HnswIndex(server)
        self._server, self._machine, self._is_current = server, machine, False

    @contextmanager
    def reading(self) -> Iterator[Session]:
        with self._transaction(_READ) as db:
            yield db

    @contextmanager
    def writing(self) -> Iterator[Session]:
        with self._transaction(_WRITE) as db:
            # Another machine may have migrated since this process started.
            db.lock("migration", shared=True)
            schema.check_version(str(fact(db, "version")), self.location)
            yield db
            save_changes(db)

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Session]:
        """If the block raises, the connection is closed, which rolls it back."""
        with self._server.connection() as connection:
            if not self._is_current and (state := schema.state(connection, self.location)).pending:
                what = "has an older schema" if state.version else "has no palace yet"
                raise StoreFailed("store::not_migrated", f"{self.location} {what}", "Run `memcastle migrate`.")
            self._is_current = True
            connection.execute(begin)
            yield PostgresSession(self, connection)
            connection.execute("COMMIT")

    def retry(self, transaction: Callable[[], T]) -> T:
        return self._server.retry(transaction)

    def evict(self, owner: str) -> None:
        with self._server.connection() as connection:
            connection.execute(_EVICT, [name_for(owner)])

    def has_tags(self, tags: str) -> str:
        return f"d.tags::jsonb @> :{tags}::jsonb"

    def has_metadata(self, path: str, value: str) -> str:
        return f"""EXISTS (SELECT FROM jsonb_path_query(d.metadata::jsonb, (:{path} || '[*]')::jsonpath) found
            WHERE lower(coalesce(found #>> '{{}}', 'null') COLLATE "C") = :{value})"""

    def machine(self, db: Session) -> str:
        return fact(db, f"machine {self._machine}") or self._machine

    def adopt_machine(self, db: Session, id: str, name: str) -> None:
        if name != id and not db.value("SELECT 1 FROM sources WHERE machine = :id", id=id):
            set_fact(db, f"machine {id}", name)

    def scrub(self) -> None:
        """Dead rows go. What is in the server's log and backups is out of reach."""
        with self._server.connection() as connection:
            connection.execute(f"VACUUM (ANALYZE) {_WITH_TEXT}")

    def faults(self) -> dict[str, str]:
        with self.reading() as db:
            fault = self.vectors.fault(db)
        return {"vectors": fault} if fault else {}

    def reindex(self, db: Session) -> None:
        for table in ("drawers", "documents", "links", "texts", "vectors", "passages"):
            db.run(f"REINDEX TABLE {table}")
