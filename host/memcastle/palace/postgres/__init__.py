"""The backend for several machines: PostgreSQL with pgvector, in the schema `memcastle`."""

from pathlib import Path
from typing import TYPE_CHECKING

from memcastle.model.status import Schema
from memcastle.palace.postgres import schema
from memcastle.palace.postgres.database import PostgresDatabase
from memcastle.palace.postgres.server import Server
from memcastle.palace.sql.palace import SqlPalace

if TYPE_CHECKING:
    from memcastle.palace.optional import Console


class PostgresPalace(SqlPalace):
    """A palace on a PostgreSQL server. `folder` holds this machine's lock files. Only `migrate` changes the schema."""

    optional_parts = SqlPalace.optional_parts | {"console"}

    def __init__(self, url: str, folder: Path, machine: str) -> None:
        self.server = Server(url)
        super().__init__(PostgresDatabase(self.server, folder, machine))

    @property
    def console(self) -> "Console":
        from memcastle.palace.postgres.console import PostgresConsole  # Only `db` pays for this import.

        return PostgresConsole(self._database, self.server)

    def schema(self) -> Schema:
        with self.server.connection() as connection:
            return schema.state(connection, self.server.location)

    def migrate(self) -> None:
        with self.server.connection() as connection:
            schema.migrate(connection, self._database)

    def close(self) -> None:
        self.server.close()
