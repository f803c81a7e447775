"""The process that runs one statement of the console, on a read-only connection with an authorizer.

It reads a pickled request from standard input, and writes the result or the error to standard output.
"""

import pickle
import signal
import sys
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import apsw

from memcastle.model.console import QueryLimits, QueryResult, invalid_statement, not_read_only, take_rows, too_large
from memcastle.model.errors import MemcastleError
from memcastle.model.limits import CONSOLE_MEMORY_BYTES, CONSOLE_RESULT_BYTES
from memcastle.model.text import mebibytes
from memcastle.palace.sql.console_views import VIEWS, ViewDialect, explain_mistake
from memcastle.palace.sqlite.database import SqliteDatabase

_DIALECT = ViewDialect(time="strftime('%Y-%m-%dT%H:%M:%SZ', ({}) / 1000000, 'unixepoch')", list_items="json_each({})")

_READING_ACTIONS = (apsw.SQLITE_SELECT, apsw.SQLITE_READ, apsw.SQLITE_RECURSIVE)
_REFUSED_FUNCTIONS = ("load_extension", "fts3_tokenizer", "optimize", "sqlite_log")
# The argument of these says what to describe.
_DESCRIBING_PRAGMAS = frozenset(
    """collation_list compile_options database_list foreign_key_check foreign_key_list function_list index_info
    index_list index_xinfo integrity_check module_list pragma_list quick_check table_info table_list
    table_xinfo""".split()
)
# These report a value, and would set it if they were given one.
_REPORTING_PRAGMAS = frozenset(
    """application_id auto_vacuum data_version encoding freelist_count journal_mode page_count page_size
    schema_version user_version""".split()
)


def main() -> None:
    """Answer one request."""
    folder, sql, limits = pickle.load(sys.stdin.buffer)
    answer: QueryResult | MemcastleError
    try:
        answer = _answer(folder, sql, limits)
    except MemcastleError as error:
        answer = error
    pickle.dump(answer, sys.stdout.buffer)


def _answer(folder: Path, sql: str, limits: QueryLimits) -> QueryResult:
    # Nothing is filed from here, so the machine needs no name.
    with closing(SqliteDatabase(folder, machine="")) as database, database.read_only_connection() as db:
        _restrict(db)
        # The alarm ends this process wherever it is, even if the parent has died.
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGALRM])
        signal.setitimer(signal.ITIMER_REAL, limits.seconds)
        try:
            return _run(db, sql, limits)
        except apsw.TooBigError:
            raise too_large(f"a value is larger than {mebibytes(CONSOLE_RESULT_BYTES)}") from None
        except (apsw.NoMemError, MemoryError):
            raise too_large(f"the statement needs more than {mebibytes(CONSOLE_MEMORY_BYTES)} of memory") from None
        except apsw.BindingsError:
            raise invalid_statement("the statement has a parameter", "Write its value in its place. ") from None
        except (apsw.SQLError, apsw.MismatchError) as error:
            _, _, missing_table = str(error).partition("no such table: ")
            raise explain_mistake(str(error), missing_table) from None
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            db.authorizer = None


def _restrict(db: apsw.Connection) -> None:
    """Give a connection the views, and then take away all that is not reading."""
    db.pragma("query_only", False)  # The views are temporary, and change no file.
    db.pragma("temp_store", "memory")  # So that a large sort meets the limit on memory, and fills no disk.
    for view in VIEWS:
        db.execute(f"CREATE TEMP VIEW {view.name} AS {view.sql(_DIALECT)}")
    db.pragma("query_only", True)
    db.config(apsw.SQLITE_DBCONFIG_DQS_DML, 0)  # Or else a mistyped "column" would be taken for a text.
    db.limit(apsw.SQLITE_LIMIT_ATTACHED, 0)
    db.limit(apsw.SQLITE_LIMIT_LENGTH, CONSOLE_RESULT_BYTES)
    apsw.hard_heap_limit(CONSOLE_MEMORY_BYTES)
    db.authorizer = _authorize


def _authorize(action: int, first: str | None, second: str | None, *_: str | None) -> int:
    """Allow what only reads, and raise for all else. SQLite asks about each step as it compiles a statement."""
    if action == apsw.SQLITE_FUNCTION:
        if second in _REFUSED_FUNCTIONS:
            raise not_read_only(f"the function `{second}`")
    elif action == apsw.SQLITE_PRAGMA:
        name = str(first).lower()
        only_reports = name in _REPORTING_PRAGMAS and second is None
        if not only_reports and name not in _DESCRIBING_PRAGMAS:
            raise not_read_only(f"this use of PRAGMA {name}")
    elif action not in _READING_ACTIONS:
        raise not_read_only(str(apsw.mapping_authorizer_function[action]).removeprefix("SQLITE_"))
    return apsw.SQLITE_OK


def _run(db: apsw.Connection, sql: str, limits: QueryLimits) -> QueryResult:
    columns: list[str] = []

    def note_columns(cursor: apsw.Cursor, *_: Any) -> bool:
        """Note the names before the statement runs, since one that has no rows forgets them at once."""
        columns[:] = [name for name, _type in cursor.get_description()]
        return True

    try:
        with closing(db.cursor()) as cursor:
            cursor.exec_trace = note_columns
            return take_rows(columns, cursor.execute(sql), limits)
    except UnicodeDecodeError:
        return take_rows(columns, _rows_with_bad_text(db, sql, len(columns)), limits)


def _rows_with_bad_text(db: apsw.Connection, sql: str, width: int) -> Iterator[list[Any]]:
    """Run a query again with its texts as bytes, and yield its rows with U+FFFD for what is not UTF-8."""
    names = [f"c{number}" for number in range(width)]
    pairs = [f"typeof({name}), iif(typeof({name}) = 'text', CAST({name} AS BLOB), {name})" for name in names]
    query = f"WITH console_rows ({', '.join(names)}) AS ({sql}) SELECT {', '.join(pairs)} FROM console_rows"
    for row in db.execute(query):
        typed_values = zip(row[::2], row[1::2], strict=True)
        yield [value.decode(errors="replace") if kind == "text" else value for kind, value in typed_values]


if __name__ == "__main__":
    main()
