"""Implement `Database` for PostgreSQL, so that the shared SQL runs on it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from memcastle.model import limits
from memcastle.model.errors import MemcastleError, StoreFailed
from memcastle.palace.postgres import schema, word_counts
from memcastle.palace.postgres.server import Connection, Server, application_name_for
from memcastle.palace.postgres.session import PostgresSession
from memcastle.palace.postgres.statistics import analyze_outgrown_tables
from memcastle.palace.postgres.vectors import HnswIndex
from memcastle.palace.postgres.waiting import reporting_waits
from memcastle.palace.postgres.words import GinIndex
from memcastle.palace.sql.changes import save_changes
from memcastle.palace.sql.dialect import Database, Session, WaitUntil
from memcastle.palace.sql.facts import get_fact, set_fact
from memcastle.palace.sql.moments import update_moments
from memcastle.palace.sql.tables import TABLES, Handling

T = TypeVar("T")

_BEGIN_READING = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"

# A process that is stopped half way must not keep its locks for ever.
_BEGIN_WRITING = f"""BEGIN ISOLATION LEVEL READ COMMITTED;
    SET LOCAL idle_in_transaction_session_timeout = '{limits.SERVER_TIMEOUT_SECS}s'"""

# The server renews its statistics soon enough for a palace that grows by smaller writes.
_ROWS_OF_A_LARGE_WRITE = 100

# End those connections of another process that are inside a transaction, which frees their locks.
_EVICT = """
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE application_name = %s AND datname = current_database() AND usename = current_user
    AND xact_start IS NOT NULL AND pid != pg_backend_pid()
"""

# The other transactions in this database that can still see deleted rows. A vacuum, and the server's own workers,
# which have no user, keep none.
_OPEN_TRANSACTIONS = """
    SELECT l.virtualxid FROM pg_stat_activity a JOIN pg_locks l ON l.pid = a.pid
    WHERE l.locktype = 'virtualxid' AND l.virtualxid = l.virtualtransaction
    AND a.datname = current_database() AND a.pid != pg_backend_pid() AND a.usesysid IS NOT NULL
    AND (a.backend_xmin IS NOT NULL OR a.backend_xid IS NOT NULL)
    AND a.pid NOT IN (SELECT pid FROM pg_stat_progress_vacuum)
"""

# The tables that hold text, or traces of it. Some exist only in SQLite, so the server is asked which of them it has.
_ERASED_TABLES = [table for table, handling in TABLES.items() if Handling.ERASED in handling]
_EXISTING_TABLES = """
    SELECT string_agg(quote_ident(tablename), ', ') FROM pg_tables
    WHERE schemaname = current_schema() AND tablename = ANY(%s)
"""

# The planner's statistics quote common values. ANALYZE renews them, but leaves those of an empty table as they were.
_CLEAR_STATISTICS_OF_EMPTY_TABLES = """
    SELECT pg_clear_attribute_stats(s.schemaname, s.tablename, s.attname, s.inherited)
    FROM pg_stats s JOIN pg_class c ON c.relname = s.tablename AND c.relnamespace = current_schema()::regnamespace
    WHERE s.schemaname = current_schema() AND c.reltuples = 0
"""
_FIRST_VERSION_THAT_CLEARS_STATISTICS = 180_000  # PostgreSQL 18, as `server_version` gives it.

_SIZE = """
    SELECT sum(pg_total_relation_size(oid)) FROM pg_class
    WHERE relkind = 'r' AND relnamespace = current_schema()::regnamespace
"""


def _tables_with_text(connection: Connection) -> str:
    """Return the tables that hold text, or traces of it, joined by commas for use in a statement."""
    [(tables,)] = connection.execute(_EXISTING_TABLES, [_ERASED_TABLES]).fetchall()
    return str(tables)


class PostgresDatabase(Database):
    """A PostgreSQL database, which several machines may use at once."""

    backend = "postgresql"
    is_shared = True
    vectors: HnswIndex

    def __init__(self, server: Server, folder: Path, machine: str) -> None:
        self.location = server.location
        self.folder = folder
        self.words = GinIndex()
        self.vectors = HnswIndex(server)
        self._server = server
        self._machine = machine
        self._is_known_to_be_migrated = False

    @contextmanager
    def reading(self) -> Iterator[Session]:
        with self._transaction(_BEGIN_READING) as connection:
            yield PostgresSession(self, connection)

    @contextmanager
    def writing(self) -> Iterator[Session]:
        with self._transaction(_BEGIN_WRITING) as connection, reporting_waits(self._server, connection):
            db = PostgresSession(self, connection)
            # Another machine may have migrated since this process started.
            db.lock("migration", shared=True)
            schema.check_version(str(get_fact(db, "version")), self.location)
            yield db
            word_counts.save_counts(db)
            update_moments(db)
            save_changes(db)
        if db.inserted_rows >= _ROWS_OF_A_LARGE_WRITE:
            # The write has succeeded, and must not be reported as failed, or be repeated, for the sake of statistics.
            with suppress(MemcastleError), self._server.connection() as connection:
                analyze_outgrown_tables(connection)

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Connection]:
        """Run the block in a transaction. If it raises, the connection is closed, which rolls that back."""
        with self._server.connection() as connection:
            self._check_migrated(connection)
            connection.execute(begin)
            yield connection
            connection.execute("COMMIT")

    def _check_migrated(self, connection: Connection) -> None:
        """Raise if a migration is pending. Once this has passed, it is not checked again."""
        if self._is_known_to_be_migrated:
            return
        state = schema.state(connection, self.location)
        if state.pending:
            problem = "has an older schema" if state.version else "has no palace yet"
            raise StoreFailed("store::not_migrated", f"{self.location} {problem}", "Run `memcastle migrate`.")
        self._is_known_to_be_migrated = True

    def retry(self, transaction: Callable[[], T]) -> T:
        return self._server.retry(transaction)

    def evict(self, owner: str) -> None:
        with self._server.connection() as connection:
            connection.execute(_EVICT, [application_name_for(owner)])

    def has_tags(self, tags: str) -> str:
        return f"d.tags::jsonb @> :{tags}::jsonb"

    def each_tag(self) -> str:
        return "json_array_elements_text(d.tags::json)"

    def has_metadata(self, path: str, value: str) -> str:
        # `[*]` yields the items of a list, or a lone value itself. Under "C", `lower` changes only ASCII letters.
        return f"""EXISTS (SELECT FROM jsonb_path_query(d.metadata::jsonb, (:{path} || '[*]')::jsonpath) found
            WHERE lower(coalesce(found #>> '{{}}', 'null') COLLATE "C") = :{value})"""

    def machine(self, db: Session) -> str:
        """Return this computer's id, or the name that an import has given it."""
        return get_fact(db, f"machine {self._machine}") or self._machine

    def adopt_machine(self, db: Session, id: str, name: str) -> None:
        """Have that computer go on filing under `name`, unless it has filed here under its id already."""
        if name != id and not db.value("SELECT 1 FROM sources WHERE machine = :id", id=id):
            set_fact(db, f"machine {id}", name)

    def scrub(self, wait_until: WaitUntil) -> None:
        """Vacuum dead rows away, and renew the statistics that may quote them.

        What is in the server's log and backups is out of reach.

        A vacuum passes over the rows that an open transaction can see, without a word, so those must end first.
        """
        with self.writing() as db:
            word_counts.drop_unused_words(db)
        earlier = self._open_transactions()
        wait_until(lambda: earlier.isdisjoint(self._open_transactions()))
        with self._server.connection() as connection:
            connection.execute(f"VACUUM (ANALYZE) {_tables_with_text(connection)}")
            if connection.info.server_version >= _FIRST_VERSION_THAT_CLEARS_STATISTICS:
                connection.execute(_CLEAR_STATISTICS_OF_EMPTY_TABLES)

    def compact(self) -> None:
        """Write the tables with text anew, which locks each in turn. A plain vacuum only frees pages for reuse."""
        with self._server.connection() as connection:
            connection.execute(f"VACUUM (FULL) {_tables_with_text(connection)}")

    def size(self) -> int:
        with self.reading() as db:
            return int(db.value(_SIZE))

    def _open_transactions(self) -> set[str]:
        with self._server.connection() as connection:
            return {id for (id,) in connection.execute(_OPEN_TRANSACTIONS).fetchall()}

    def check_integrity(self) -> dict[str, str]:
        with self.reading() as db:
            problems = {"words": word_counts.find_problem(db), "vectors": self.vectors.find_problem(db)}
        return {check: problem for check, problem in problems.items() if problem}

    def reindex(self, db: Session) -> None:
        for table in ("drawers", "documents", "links", "texts", "vectors", "passages", "moments", "tag_moments"):
            db.run(f"REINDEX TABLE {table}")
