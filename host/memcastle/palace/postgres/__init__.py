"""The backend for several machines: PostgreSQL with pgvector, in the schema `memcastle`."""

from pathlib import Path

from memcastle.model.status import Schema
from memcastle.palace.postgres import schema
from memcastle.palace.postgres.database import PostgresDatabase
from memcastle.palace.postgres.server import Server
from memcastle.palace.sql.palace import SqlPalace


class PostgresPalace(SqlPalace):
    """A palace on a PostgreSQL server. `folder` holds this machine's lock files. Only `migrate` changes the schema."""

    def __init__(self, url: str, folder: Path, machine: str) -> None:
        self.server = Server(url)
        super().__init__(PostgresDatabase(self.server, folder, machine))

    def schema(self) -> Schema:
        with self.server.connection() as connection:
            return schema.state(connection, self.server.location)

    def migrate(self) -> None:
        with self.server.connection() as connection:
            schema.migrate(connection, self._database)

    def close(self) -> None:
        self.server.close()
