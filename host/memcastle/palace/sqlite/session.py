"""Run the shared SQL in an SQLite transaction. SQLite has one writer at a time, so there is nothing to lock."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any

import apsw

from memcastle.palace.sql.dialect import Database, Session, batches
from memcastle.palace.sql.rows import as_json

# Rows are inserted many to a statement, since each statement gives up the interpreter's lock, and waits for it
# again behind other threads.
_ROWS_PER_INSERT = 250
_IN_LIST = re.compile(r"\bIN :(\w+)")
_LOWERED_FOR_LIKE = re.compile(r"\blower\(([\w.]+)\) LIKE")

# The highest row that a table has or, if it is AUTOINCREMENT, has ever had. The caller adds `FROM` and the table.
_LAST_ROW = """
    SELECT max(coalesce(max(row), 0), coalesce((SELECT seq FROM sqlite_sequence WHERE name = :table), 0))
"""


class SqliteSession(Session):
    """One transaction on a connection that has begun it."""

    def __init__(self, database: Database, connection: apsw.Connection) -> None:
        super().__init__(database)
        self._connection = connection

    @property
    def connection(self) -> apsw.Connection:
        return self._connection

    def rows(self, sql: str, /, **values: Any) -> list[Any]:
        sql, list_names = _translate(sql)
        for name in list_names:
            values[name] = as_json(values[name])
        return self._connection.execute(sql, values).fetchall()

    def run(self, sql: str, /, **values: Any) -> int:
        self.rows(sql, **values)
        return self._connection.changes()

    def run_many(self, sql: str, values: Sequence[Mapping[str, Any]]) -> None:
        sql, list_names = _translate(sql)
        if list_names:
            values = [{**each, **{name: as_json(each[name]) for name in list_names}} for each in values]
        self._connection.executemany(sql, values)

    def insert(self, table: str, columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
        placeholders = f"({','.join('?' * len(columns))})"
        for batch in batches(rows, _ROWS_PER_INSERT):
            sql = f"INSERT INTO {table} ({','.join(columns)}) VALUES {','.join([placeholders] * len(batch))}"
            # A statement of any other length is seldom used again, and would only crowd the cache.
            is_common_length = len(batch) in (1, _ROWS_PER_INSERT)
            self._connection.execute(sql, list(chain.from_iterable(batch)), can_cache=is_common_length)

    def reserve(self, table: str, count: int) -> Sequence[int]:
        """Return the next free numbers. Nothing holds them, so insert the rows before reserving more."""
        last = self.value(f"{_LAST_ROW} FROM {table}", table=table) if count else 0
        return range(last + 1, last + 1 + count)

    def lock(self, name: str, *, shared: bool = False) -> None:
        pass


@lru_cache(512)
def _translate(sql: str) -> tuple[str, frozenset[str]]:
    """Rewrite a shared statement for SQLite. Also return the names of its lists, which must be passed as JSON."""
    sql = sql.replace("greatest(", "max(").replace(" FOR UPDATE", "")
    sql = _LOWERED_FOR_LIKE.sub(r"\1 LIKE", sql)
    list_names = frozenset(_IN_LIST.findall(sql))
    return _IN_LIST.sub(r"IN (SELECT value FROM json_each(:\1))", sql), list_names
