"""Run the shared SQL in a PostgreSQL transaction. Writers run side by side, and take advisory locks where they meet."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

from memcastle.palace.postgres.server import Connection
from memcastle.palace.sql.dialect import Database, Session

_LOCK_KEY_BYTES = 7  # So that a key fits a signed bigint.

# Draw `:count` numbers from the sequence behind a table's `row` column.
_RESERVE = """
    SELECT nextval(sequence) FROM CAST(pg_get_serial_sequence(:table, 'row') AS regclass) sequence,
        generate_series(1, :count) ORDER BY 1
"""


class PostgresSession(Session):
    """One transaction on a connection that has begun it."""

    def __init__(self, database: Database, connection: Connection) -> None:
        super().__init__(database)
        self._connection = connection
        self._held_locks: set[tuple[str, bool]] = set()
        self.inserted_rows = 0
        self.unsaved_word_counts: Counter[str] = Counter()
        """See `word_counts.py`."""

    def rows(self, sql: str, /, **values: Any) -> list[Any]:
        return self._connection.execute(_translate(sql), _adapt_lists(values)).fetchall()

    def run(self, sql: str, /, **values: Any) -> int:
        return self._connection.execute(_translate(sql), _adapt_lists(values)).rowcount

    def run_many(self, sql: str, values: Sequence[Mapping[str, Any]]) -> None:
        if values:
            self._connection.cursor().executemany(_translate(sql), values)

    def insert(self, table: str, columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
        if rows:
            self.copy(table, columns, rows)

    def copy(self, table: str, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
        """Insert rows as they are made, so that the server works on the first while this process makes the rest."""
        with self._connection.cursor().copy(f"COPY {table} ({','.join(columns)}) FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)
                self.inserted_rows += 1

    def reserve(self, table: str, count: int) -> Sequence[int]:
        return self.column(_RESERVE, table=table, count=count) if count else []

    def lock(self, name: str, *, shared: bool = False) -> None:
        if (name, shared) in self._held_locks:
            return
        function = "pg_advisory_xact_lock_shared" if shared else "pg_advisory_xact_lock"
        self._connection.execute(f"SELECT {function}({lock_key(name)})")
        self._held_locks.add((name, shared))


def lock_key(name: str) -> int:
    """Return the number that stands for a lock's name among the server's advisory locks."""
    digest = hashlib.sha256(f"memcastle {name}".encode()).digest()
    return int.from_bytes(digest[:_LOCK_KEY_BYTES])


@lru_cache(512)
def _translate(sql: str) -> str:
    """Rewrite a shared statement for PostgreSQL and psycopg."""
    sql = sql.replace("%", "%%").replace("CROSS JOIN", "JOIN")
    sql = re.sub(r"\bIN (:\w+)", r"= ANY(\1)", sql)
    return re.sub(r"(?<!:):(\w+)", r"%(\1)s", sql)  # `:name` is a value, and `::name` is a cast.


def _adapt_lists(values: dict[str, Any]) -> dict[str, Any]:
    """Return the values with each sequence in a form that psycopg sends as an array.

    Numbers go as a literal without a type, so that the array gets its column's type and the server can hash it.
    """
    adapted = dict(values)
    for name, value in values.items():
        if isinstance(value, list | tuple | range):
            holds_numbers = len(value) > 0 and isinstance(value[0], int)
            adapted[name] = _array_literal(value) if holds_numbers else list(value)
    return adapted


def _array_literal(numbers: Sequence[int]) -> str:
    return "{" + ",".join(map(str, numbers)) + "}"
