"""Numbered migrations. A released one never changes; `user_version` counts those applied."""

from pathlib import Path

import apsw

from memcastle.model.errors import StoreFailed
from memcastle.model.ids import new_id
from memcastle.model.status import Schema
from memcastle.palace.sql.versions import schema_at

_APPLICATION_ID = int.from_bytes(b"MCpl")
_MIGRATIONS = sorted((Path(__file__).parent / "migrations").glob("*.sql"))
# Drawers are a few kilobytes each, and would leave a third of a default page empty.
_PAGE_BYTES = 16_384
_STATE = """
    SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
    FROM pragma_application_id, pragma_user_version
"""


def state(db: apsw.Connection | None, folder: Path) -> Schema:
    """Refuses, before anything is written, a file that is not ours or is from a later version."""
    application, version, tables = db.execute(_STATE).get if db else (0, 0, 0)
    if tables and application != _APPLICATION_ID:
        raise foreign(folder)
    return schema_at(version, _MIGRATIONS, str(folder))


def migrate(db: apsw.Connection, machine: str) -> None:
    db.pragma("page_size", _PAGE_BYTES)
    db.pragma("journal_mode", "wal")
    for version in range(db.pragma("user_version"), len(_MIGRATIONS)):
        db.execute("BEGIN IMMEDIATE")
        db.execute(_MIGRATIONS[version].read_text(encoding="utf-8")).fetchall()
        if version == 0:
            db.pragma("application_id", _APPLICATION_ID)
            db.execute("INSERT INTO facts VALUES ('id', ?), ('machine', ?)", (new_id(), machine))
        db.pragma("user_version", version + 1)
        db.execute("COMMIT")


def foreign(folder: Path) -> StoreFailed:
    return StoreFailed(
        "palace::foreign",
        f"{folder} holds something that is not a palace of this memcastle, so it was left alone",
        "Name a new or empty folder with `--palace`, or with `path` under [palace] in the config.",
    )
