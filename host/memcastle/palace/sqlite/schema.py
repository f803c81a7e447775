"""Apply the numbered migrations. A released one never changes, and `user_version` counts those applied."""

from pathlib import Path

import apsw

from memcastle.model import redaction
from memcastle.model.errors import StoreFailed
from memcastle.model.ids import new_id
from memcastle.model.status import Schema
from memcastle.palace.sql.dialect import Database
from memcastle.palace.sql.moments import update_moments
from memcastle.palace.sql.versions import refill_word_index, schema_at
from memcastle.palace.sqlite import words
from memcastle.palace.sqlite.session import SqliteSession
from memcastle.palace.sqlite.vectors import renew_index

_APPLICATION_ID = int.from_bytes(b"MCpl")  # In the file's header, it marks the file as a palace.
_MIGRATIONS = sorted((Path(__file__).parent / "migrations").glob("*.sql"))
# Drawers are a few kilobytes each, and would leave a third of a default page empty.
_PAGE_BYTES = 16_384

# Whose file it is, its version, and whether it holds anything.
_STATE = """
    SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
    FROM pragma_application_id, pragma_user_version
"""


def state(db: apsw.Connection | None, folder: Path) -> Schema:
    """Return the schema's version and the pending migrations. `db` is `None` if there is no file yet.

    A file that is not a palace, or is from a later version, is refused here before anything is written.
    """
    application_id, version, tables = db.execute(_STATE).get if db else (0, 0, 0)
    if tables and application_id != _APPLICATION_ID:
        raise not_a_palace(folder)
    return schema_at(version, _MIGRATIONS, str(folder))


def migrate(db: apsw.Connection, database: Database, machine: str) -> None:
    """Apply the pending migrations, all or none. A new palace records the machine that made it."""
    db.pragma("page_size", _PAGE_BYTES)
    db.pragma("journal_mode", "wal")
    version = db.pragma("user_version")
    pending = _MIGRATIONS[version:]
    if not pending:
        return
    db.execute("BEGIN IMMEDIATE")
    for script in pending:
        db.execute(script.read_text(encoding="utf-8")).fetchall()
    if version == 0:
        db.pragma("application_id", _APPLICATION_ID)
        db.execute("INSERT INTO facts VALUES ('id', ?), ('machine', ?)", (new_id(), machine))
        db.execute("INSERT INTO facts VALUES ('redaction', ?)", (str(redaction.VERSION),))
    if words.CREATION_SCRIPT in pending:  # This comes last, since it reads the tables as they are today.
        refill_word_index(SqliteSession(database, db))
    if version > 0:
        renew_index(SqliteSession(database, db))
    update_moments(SqliteSession(database, db))
    db.pragma("user_version", len(_MIGRATIONS))
    db.execute("COMMIT")


def check_version(db: apsw.Connection, folder: Path) -> None:
    """Raise if the schema is too new for this memcastle."""
    schema_at(db.pragma("user_version"), _MIGRATIONS, str(folder))


def not_a_palace(folder: Path) -> StoreFailed:
    """Return the error for a folder that holds something other than a palace."""
    return StoreFailed(
        "palace::foreign",
        f"{folder} holds something that is not a palace of this memcastle, so it was left alone",
        "Name a new or empty folder with `--palace`, or with `path` under [palace] in the config.",
    )
