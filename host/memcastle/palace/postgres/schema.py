"""Apply the numbered migrations, and those of Procrastinate, the queue whose tables lie beside the palace's.

The fact `version` counts the former, and the fact `procrastinate` names the last of the latter.
"""

from importlib.util import find_spec
from pathlib import Path

from psycopg import errors

from memcastle.model import redaction
from memcastle.model.errors import StoreFailed
from memcastle.model.ids import new_id
from memcastle.model.status import Schema
from memcastle.palace.postgres.server import CONNECTION_SETUP_SQL, Connection
from memcastle.palace.postgres.session import PostgresSession, lock_key
from memcastle.palace.postgres.statistics import analyze_large_tables
from memcastle.palace.postgres.word_counts import save_counts
from memcastle.palace.sql.dialect import Database
from memcastle.palace.sql.moments import update_moments
from memcastle.palace.sql.versions import refill_word_index, schema_at

_MIGRATIONS = sorted((Path(__file__).parent / "migrations").glob("*.sql"))
_SET_FACT = "INSERT INTO facts VALUES (%s, %s) ON CONFLICT (key) DO UPDATE SET value = excluded.value"
_MIN_PGVECTOR_VERSION = [0, 7]
_EMPTIES_WORD_INDEX = "0005_terms"  # The last migration that does.


def state(connection: Connection, location: str) -> Schema:
    """Return the schema's version and all pending migrations, or raise if the schema is too new."""
    facts = _read_facts(connection)
    palace = schema_at(int(facts.get("version", 0)), _MIGRATIONS, location)
    queue_pending = [f"procrastinate {path.stem}" for path in _pending_queue_scripts(facts.get("procrastinate"))]
    return Schema(palace.version, palace.latest_version, palace.pending + queue_pending)


def migrate(connection: Connection, database: Database) -> None:
    """Apply all pending migrations in one transaction, so that either all take effect or none does."""
    location = database.location
    connection.execute(CONNECTION_SETUP_SQL)  # The extension may have been created since the connection was opened.
    with connection.transaction():
        connection.execute(f"SELECT pg_advisory_xact_lock({lock_key('migration')})")
        before = state(connection, location)
        if not before.pending:
            return
        is_new = before.version == 0
        if is_new:
            _prepare_database(connection, location)
        queue_scripts = _pending_queue_scripts(_read_facts(connection).get("procrastinate"))
        for path in _MIGRATIONS[before.version :] + queue_scripts:
            connection.execute(path.read_bytes())
        db = PostgresSession(database, connection)
        if is_new:
            connection.execute(_SET_FACT, ["id", new_id()])
            connection.execute(_SET_FACT, ["redaction", str(redaction.VERSION)])
        elif _EMPTIES_WORD_INDEX in before.pending:
            refill_word_index(db)
            save_counts(db)
        update_moments(db)
        if not is_new:
            analyze_large_tables(connection)
        connection.execute(_SET_FACT, ["version", str(before.latest_version)])
        if queue_scripts:
            connection.execute(_SET_FACT, ["procrastinate", _queue_migrations()[-1].name])


def check_version(version: str, location: str) -> None:
    """Raise if a schema of that version is too new for this memcastle."""
    schema_at(int(version), _MIGRATIONS, location)


def _read_facts(connection: Connection) -> dict[str, str]:
    """Return all facts, of which there are none before the first migration."""
    table_exists = "SELECT FROM pg_tables WHERE schemaname = 'memcastle' AND tablename = 'facts'"
    if not connection.execute(table_exists).rowcount:
        return {}
    return dict(connection.execute("SELECT key, value FROM memcastle.facts").fetchall())


def _queue_migrations() -> list[Path]:
    """Return the migrations of the installed Procrastinate, in order."""
    spec = find_spec("procrastinate")  # Importing it would slow every command.
    assert spec and spec.origin
    return sorted(Path(spec.origin).with_name("sql").glob("migrations/*.sql"))


def _pending_queue_scripts(last_applied: str | None) -> list[Path]:
    """Return Procrastinate's migrations after the last one applied, or its whole schema if none has been."""
    migrations = _queue_migrations()
    if last_applied is None:
        sql_folder = migrations[0].parents[1]
        return [sql_folder / "schema.sql"]
    return [path for path in migrations if path.name > last_applied]


def _prepare_database(connection: Connection, location: str) -> None:
    """Create the schema `memcastle` and the extension pgvector, or raise if the database cannot hold a palace."""
    encoding = connection.info.parameter_status("server_encoding")
    if encoding != "UTF8":
        message = f"{location} has the encoding {encoding}, which cannot hold every text"
        raise StoreFailed("store::unsuitable", message, "Create a database with ENCODING 'UTF8'.")
    if not connection.execute("SELECT FROM pg_namespace WHERE nspname = 'memcastle'").rowcount:
        connection.execute("CREATE SCHEMA memcastle")
    try:
        connection.execute("CREATE EXTENSION IF NOT EXISTS vector")
    except (errors.FeatureNotSupported, errors.UndefinedFile, errors.InsufficientPrivilege) as error:
        raise _no_pgvector(location, str(error.diag.message_primary)) from None
    ((version,),) = connection.execute("SELECT extversion FROM pg_extension WHERE extname = 'vector'")
    major_and_minor = [int(part) for part in version.split(".")[:2]]
    if major_and_minor < _MIN_PGVECTOR_VERSION:
        raise _no_pgvector(location, f"it has version {version}")


def _no_pgvector(location: str, cause: str) -> StoreFailed:
    return StoreFailed(
        "store::extension_missing",
        f"{location} needs pgvector 0.7 or later: {cause}",
        "Install pgvector on the server, have a superuser run `CREATE EXTENSION vector`, and migrate again.",
    )
