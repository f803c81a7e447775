"""Run the console's statement on PostgreSQL, in a read-only transaction whose connection is then closed.

The views are given to the statement in a `WITH`, so that it needs no right but to read, and works on a standby.
"""

import math
import os
import socket
import threading
from collections.abc import Generator, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from dataclasses import replace
from itertools import chain
from typing import Any, cast

import psycopg
from psycopg import errors
from psycopg.types.string import TextLoader

from memcastle.model.console import (
    ConsoleView,
    QueryLimits,
    QueryResult,
    invalid_statement,
    not_read_only,
    take_rows,
    timed_out,
    too_large,
)
from memcastle.model.errors import MemcastleError
from memcastle.model.limits import CONSOLE_GRACE_SECS
from memcastle.palace.postgres.console_functions import check_functions
from memcastle.palace.postgres.server import Connection, Server
from memcastle.palace.sql.console_views import VIEWS, ViewDialect, describe_views, explain_mistake
from memcastle.palace.sql.dialect import Database, Part, Session, reads
from memcastle.palace.sql.statement import POSTGRES_TOKEN, Statement, read_statement

_DIALECT = ViewDialect(
    time="""to_char(to_timestamp(({}) / 1000000) AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS"Z"') COLLATE "C" """,
    list_items="json_array_elements_text(CAST({} AS json))",
)

# With `standard_conforming_strings`, the server ends each literal where `read_statement` does.
_BEGIN = """BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;
    SET LOCAL statement_timeout = {milliseconds};
    SET LOCAL standard_conforming_strings = on;
    SET LOCAL TimeZone = 'UTC';
    SET LOCAL DateStyle = 'ISO'"""

# A row arrives whole, however large, so the server keeps back one that is over the limit. In its place it sends
# NULLs, where every other row ends with `true`. As a text, a value can take twice its bytes.
_WITHIN_LIMITS = """
    SELECT fitting.* FROM ({query} LIMIT {rows} + 1) found
    LEFT JOIN LATERAL (SELECT found.*, true WHERE octet_length(CAST(found.* AS text)) <= 2 * {bytes} + 65536) fitting
    ON true"""

# Values of other types stay as the server spells them, since Python has no date for `infinity`, and no month.
_LOADED_TYPES = ("bool", "bytea", "float4", "float8", "int2", "int4", "int8", "numeric", "oid")

# The classes of SQLSTATE that blame the server or the connection, and not the statement.
_SERVER_FAULTS = ("08", "40", "53", "55", "57", "58", "XX")


class PostgresConsole(Part):
    """The optional part `console`, for the palace on a server."""

    def __init__(self, database: Database, server: Server) -> None:
        super().__init__(database)
        self._server = server

    def views(self) -> list[ConsoleView]:
        return describe_views()

    def query(self, sql: str, limits: QueryLimits) -> QueryResult:
        statement = read_statement(sql, POSTGRES_TOKEN)
        self._check_ready()
        # The transaction is never ended, so the pool closes this connection and nothing of it is kept.
        with self._server.connection() as connection, _deadline(connection, limits):
            connection.execute(_BEGIN.format(milliseconds=math.ceil(limits.seconds * 1_000)))
            check_functions(connection, statement.tokens)
            try:
                return _run(connection, statement, limits)
            except psycopg.Error as error:
                raise _blame_statement(error, statement) or error from None

    @reads
    def _check_ready(self, db: Session) -> None:
        """Raise unless the server answers and the palace is migrated, as any reading transaction does."""


@contextmanager
def _deadline(connection: Connection, limits: QueryLimits) -> Iterator[None]:
    """Cut the connection if the server has not kept the time limit, as when it hangs or the network is gone."""
    has_passed = threading.Event()

    def cut() -> None:
        has_passed.set()
        with suppress(OSError):
            channel.shutdown(socket.SHUT_RDWR)

    with socket.socket(fileno=os.dup(connection.fileno())) as channel:
        timer = threading.Timer(limits.seconds + CONSOLE_GRACE_SECS, cut)
        timer.start()
        try:
            yield
        except psycopg.Error as error:
            ran_out = isinstance(error, errors.QueryCanceled) or has_passed.is_set()
            raise (timed_out(limits) if ran_out else error) from None
        finally:
            timer.cancel()


def _run(connection: Connection, statement: Statement, limits: QueryLimits) -> QueryResult:
    cursor = connection.cursor()
    for known in psycopg.postgres.types:
        if known.name not in _LOADED_TYPES:
            cursor.adapters.register_loader(known.oid, TextLoader)

    if statement.tokens[0].spelling in ("show", "pragma"):  # Neither can stand inside a query.
        return _fetch(cursor, statement.body, limits)
    query = f"{_with_views(statement)} SELECT * FROM ({statement.body}) statement"
    if statement.explain:
        return _fetch(cursor, f"{statement.explain} {query}", limits)

    # Asking for binary results makes psycopg use the extended protocol, which takes only one statement.
    description = connection.execute(f"{query} LIMIT 0", binary=True).description
    columns = [column.name for column in description or []]
    with _streaming(cursor, _WITHIN_LIMITS.format(query=query, rows=limits.rows, bytes=limits.bytes)) as rows:
        return _take_fitting(columns, rows, limits)


def _with_views(statement: Statement) -> str:
    """Return a `WITH` that defines the views that a statement names, or the empty string if it names none."""
    names = {token.spelling.strip('"') for token in statement.tokens}
    views = [f"{view.name} AS NOT MATERIALIZED ({view.sql(_DIALECT)})" for view in VIEWS if view.name in names]
    return f"WITH {', '.join(views)}" if views else ""


def _streaming(cursor: psycopg.Cursor[Any], sql: str) -> AbstractContextManager[Iterator[Any]]:
    """Lend a statement's rows as they arrive, by the extended protocol. Leaving the block early cancels it."""
    return closing(cast("Generator[Any, None, None]", cursor.stream(sql)))


def _fetch(cursor: psycopg.Cursor[Any], sql: str, limits: QueryLimits) -> QueryResult:
    """Run a statement that always has a row."""
    with _streaming(cursor, sql) as rows:
        first = next(rows)
        columns = [column.name for column in cursor.description or []]
        return take_rows(columns, chain([first], rows), limits)


def _take_fitting(columns: list[str], rows: Iterator[Any], limits: QueryLimits) -> QueryResult:
    """Take the rows of `_WITHIN_LIMITS`, up to the first that the server has kept back."""
    was_kept_back = False

    def fitting_rows() -> Iterator[list[Any]]:
        nonlocal was_kept_back
        for *values, fits in rows:
            if not fits:
                was_kept_back = True
                return
            yield values

    result = take_rows(columns, fitting_rows(), limits)
    if was_kept_back:
        return replace(result, cut_by="rows" if len(result.rows) == limits.rows else "bytes")
    return result


def _blame_statement(error: psycopg.Error, statement: Statement) -> MemcastleError | None:
    """Return the console's error for a fault of the statement, or `None` if the fault lies elsewhere."""
    message = error.diag.message_primary or str(error)
    if isinstance(error, errors.ReadOnlySqlTransaction):
        return not_read_only(f"this: {message}")
    if isinstance(error, errors.ProgramLimitExceeded | errors.OutOfMemory | errors.ConfigurationLimitExceeded):
        return too_large(message)
    if isinstance(error, errors.UndefinedParameter | errors.ProtocolViolation):
        return invalid_statement("the statement has a parameter", "Write its value in its place. ")
    if error.sqlstate is None or error.sqlstate.startswith(_SERVER_FAULTS):
        return None
    if isinstance(error, errors.UndefinedTable):
        name = message.partition('"')[2].partition('"')[0]
        return explain_mistake(message, missing_table=name)
    if isinstance(error, errors.SyntaxError) and ")" not in statement.body:
        message = message.replace('at or near ")"', "at the end")  # That parenthesis is the one around the statement.
    hint = error.diag.message_hint
    return explain_mistake(message, hint=f"{hint} " if hint else "")
