"""Numbered migrations, and those of Procrastinate, whose tables lie beside ours."""

from importlib.util import find_spec
from pathlib import Path

from psycopg import errors

from memcastle.model.errors import StoreFailed
from memcastle.model.ids import new_id
from memcastle.model.status import Schema
from memcastle.palace.postgres.server import SET_UP, Connection
from memcastle.palace.postgres.session import lock_key
from memcastle.palace.sql.versions import schema_at

_MIGRATIONS = sorted((Path(__file__).parent / "migrations").glob("*.sql"))
_SET = "INSERT INTO facts VALUES (%s, %s) ON CONFLICT (key) DO UPDATE SET value = excluded.value"
_LEAST_PGVECTOR = [0, 7]


def state(connection: Connection, location: str) -> Schema:
    facts = _facts(connection)
    ours = schema_at(int(facts.get("version", 0)), _MIGRATIONS, location)
    theirs = [f"procrastinate {path.stem}" for path in _queue_steps(facts.get("procrastinate"))]
    return Schema(ours.version, ours.latest_version, [*ours.pending, *theirs])


def migrate(connection: Connection, location: str) -> None:
    """All or nothing."""
    connection.execute(SET_UP)  # The extension may have been created since it was opened.
    with connection.transaction():
        connection.execute(f"SELECT pg_advisory_xact_lock({lock_key('migration')})")
        if not (before := state(connection, location)).pending:
            return
        if before.version == 0:
            _prepare(connection, location)
        steps = _queue_steps(_facts(connection).get("procrastinate"))
        for path in (*_MIGRATIONS[before.version :], *steps):
            connection.execute(path.read_bytes())
        if before.version == 0:
            connection.execute(_SET, ["id", new_id()])
        connection.execute(_SET, ["version", str(before.latest_version)])
        if steps:
            connection.execute(_SET, ["procrastinate", _queue_migrations()[-1].name])


def check_version(version: str, location: str) -> None:
    schema_at(int(version), _MIGRATIONS, location)


def _facts(connection: Connection) -> dict[str, str]:
    exists = "SELECT FROM pg_tables WHERE schemaname = 'memcastle' AND tablename = 'facts'"
    if not connection.execute(exists).rowcount:
        return {}
    return dict(connection.execute("SELECT key, value FROM memcastle.facts").fetchall())


def _queue_migrations() -> list[Path]:
    spec = find_spec("procrastinate")  # Importing it would slow every command.
    assert spec and spec.origin
    return sorted(Path(spec.origin).with_name("sql").glob("migrations/*.sql"))


def _queue_steps(last: str | None) -> list[Path]:
    migrations = _queue_migrations()
    if last is None:
        return [migrations[0].parents[1] / "schema.sql"]
    return [path for path in migrations if path.name > last]


def _prepare(connection: Connection, location: str) -> None:
    if (encoding := connection.info.parameter_status("server_encoding")) != "UTF8":
        message = f"{location} has the encoding {encoding}, which cannot hold every text"
        raise StoreFailed("store::unsuitable", message, "Create a database with ENCODING 'UTF8'.")
    if not connection.execute("SELECT FROM pg_namespace WHERE nspname = 'memcastle'").rowcount:
        connection.execute("CREATE SCHEMA memcastle")
    try:
        connection.execute("CREATE EXTENSION IF NOT EXISTS vector")
    except (errors.FeatureNotSupported, errors.UndefinedFile, errors.InsufficientPrivilege) as error:
        raise _no_pgvector(location, str(error.diag.message_primary)) from None
    ((version,),) = connection.execute("SELECT extversion FROM pg_extension WHERE extname = 'vector'")
    if [int(part) for part in version.split(".")[:2]] < _LEAST_PGVECTOR:
        raise _no_pgvector(location, f"it has version {version}")


def _no_pgvector(location: str, cause: str) -> StoreFailed:
    return StoreFailed(
        "store::extension_missing",
        f"{location} needs pgvector 0.7 or later: {cause}",
        "Install pgvector on the server, have a superuser run `CREATE EXTENSION vector`, and migrate again.",
    )
