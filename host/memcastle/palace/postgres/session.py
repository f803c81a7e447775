"""A transaction in PostgreSQL. Writers run side by side, and take advisory locks where they meet."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from memcastle.palace.postgres.server import Connection
from memcastle.palace.sql.dialect import Database, Session

_RESERVE = """
    SELECT nextval(sequence) FROM CAST(pg_get_serial_sequence(:table, 'row') AS regclass) sequence,
        generate_series(1, :count) ORDER BY 1
"""


class PostgresSession(Session):
    def __init__(self, database: Database, connection: Connection) -> None:
        super().__init__(database)
        self._connection = connection
        self._locks: set[tuple[str, bool]] = set()

    def rows(self, sql: str, /, **values: Any) -> list[Any]:
        return self._connection.execute(_translated(sql), _adapted(values)).fetchall()

    def run(self, sql: str, /, **values: Any) -> int:
        return self._connection.execute(_translated(sql), _adapted(values)).rowcount

    def many(self, sql: str, values: Sequence[Mapping[str, Any]]) -> None:
        if values:
            self._connection.cursor().executemany(_translated(sql), values)

    def insert(self, table: str, columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
        if rows:
            with self._connection.cursor().copy(f"COPY {table} ({','.join(columns)}) FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)

    def reserve(self, table: str, count: int) -> Sequence[int]:
        return self.column(_RESERVE, table=table, count=count) if count else []

    def lock(self, name: str, *, shared: bool = False) -> None:
        if (name, shared) not in self._locks:
            self._connection.execute(f"SELECT pg_advisory_xact_lock{'_shared' * shared}({lock_key(name)})")
            self._locks.add((name, shared))


def lock_key(name: str) -> int:
    return int.from_bytes(hashlib.sha256(f"memcastle {name}".encode()).digest()[:7])


@lru_cache(512)
def _translated(sql: str) -> str:
    sql = re.sub(r"\bIN (:\w+)", r"= ANY(\1)", sql.replace("%", "%%").replace("CROSS JOIN", "JOIN"))
    return re.sub(r"(?<!:):(\w+)", r"%(\1)s", sql)


def _adapted(values: dict[str, Any]) -> dict[str, Any]:
    """A list of numbers is sent without a type, so that it gets its column's, and can be hashed."""
    return values | {
        name: _numbers(value) if value and isinstance(value[0], int) else [*value]
        for name, value in values.items()
        if isinstance(value, list | tuple | range)
    }


def _numbers(values: Sequence[int]) -> str:
    return "{" + ",".join(map(str, values)) + "}"
