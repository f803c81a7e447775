"""A transaction in SQLite. It has one writer at a time, so there is nothing to lock."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any

import apsw

from memcastle.palace.sql.dialect import Database, Session, batches
from memcastle.palace.sql.rows import as_json

# Each statement gives up the interpreter's lock, and waits for it again behind other threads.
_ROWS_AT_ONCE = 250
_LIST = re.compile(r"\bIN :(\w+)")
_LAST_ROW = """
    SELECT max(coalesce(max(row), 0), coalesce((SELECT seq FROM sqlite_sequence WHERE name = :table), 0))
"""


class SqliteSession(Session):
    def __init__(self, database: Database, connection: apsw.Connection) -> None:
        super().__init__(database)
        self._connection = connection

    def rows(self, sql: str, /, **values: Any) -> list[Any]:
        sql, lists = _translated(sql)
        values |= {name: as_json(values[name]) for name in lists}
        return self._connection.execute(sql, values).fetchall()

    def run(self, sql: str, /, **values: Any) -> int:
        self.rows(sql, **values)
        return self._connection.changes()

    def many(self, sql: str, values: Sequence[Mapping[str, Any]]) -> None:
        self._connection.executemany(_translated(sql)[0], values)

    def insert(self, table: str, columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
        marks = f"({','.join('?' * len(columns))})"
        for some in batches(rows, _ROWS_AT_ONCE):
            sql = f"INSERT INTO {table} ({','.join(columns)}) VALUES {','.join([marks] * len(some))}"
            self._connection.execute(sql, [*chain(*some)], can_cache=len(some) in (1, _ROWS_AT_ONCE))

    def reserve(self, table: str, count: int) -> Sequence[int]:
        last = self.value(f"{_LAST_ROW} FROM {table}", table=table) if count else 0
        return range(last + 1, last + 1 + count)

    def lock(self, name: str, *, shared: bool = False) -> None:
        pass


@lru_cache(512)
def _translated(sql: str) -> tuple[str, frozenset[str]]:
    plain = sql.replace("greatest(", "max(").replace(" FOR UPDATE", "")
    return _LIST.sub(r"IN (SELECT value FROM json_each(:\1))", plain), frozenset(_LIST.findall(sql))
