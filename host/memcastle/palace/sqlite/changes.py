"""The last few changes, written with each change itself, so that every process's are there."""

import json
from typing import Any

import apsw

from memcastle.model import limits
from memcastle.model.changes import Change
from memcastle.palace.sqlite.database import Database
from memcastle.palace.sqlite.rows import as_json


def announce(
    db: apsw.Connection, kind: str, action: str, id: str | None = None, **details: str
) -> None:
    db.execute(
        "INSERT INTO changes VALUES (NULL, ?, ?, ?, ?)", (kind, action, id, as_json(details))
    )
    db.execute(
        "DELETE FROM changes WHERE row <= ?", (db.last_insert_rowid() - limits.CHANGES_KEPT,)
    )


class SqliteChanges:
    def __init__(self, database: Database) -> None:
        self._database = database

    def latest(self) -> int:
        with self._database.reading() as db:
            return int(db.execute("SELECT coalesce(max(row), 0) FROM changes").get)

    def after(self, position: int) -> tuple[list[Change], int]:
        with self._database.reading() as db:
            rows: list[Any] = db.execute(
                "SELECT * FROM changes WHERE row > ?", (position,)
            ).fetchall()
        if not rows:
            return [], position
        if rows[0][0] != position + 1:
            return [Change("resync")], rows[-1][0]
        return [
            Change(kind, action, id, json.loads(more)) for _, kind, action, id, more in rows
        ], rows[-1][0]
