"""The embedded backend: one SQLite file in a folder that only its owner can read."""

from pathlib import Path
from typing import TYPE_CHECKING

from memcastle.model.status import Schema
from memcastle.palace.sql.palace import SqlPalace
from memcastle.palace.sqlite.database import SqliteDatabase

if TYPE_CHECKING:
    from memcastle.palace.optional import Console


class SqlitePalace(SqlPalace):
    """A palace in an SQLite file, which is migrated whenever it is opened.

    Nothing is created until something is written; until then the palace reads as empty.
    """

    optional_parts = SqlPalace.optional_parts | {"console"}
    _database: SqliteDatabase

    def __init__(self, folder: Path, machine: str) -> None:
        super().__init__(SqliteDatabase(folder, machine))

    @property
    def console(self) -> "Console":
        from memcastle.palace.sqlite.console import SqliteConsole  # Only `db` pays for this import.

        return SqliteConsole(self._database.folder)

    def schema(self) -> Schema:
        return self._database.schema()

    def migrate(self) -> None:
        """Open the palace for writing, which creates and migrates it."""
        with self._database.writing():
            pass

    def close(self) -> None:
        self._database.close()
