"""Run the console's statement on SQLite, in a child process.

SQLite cannot be interrupted inside a function such as `instr`, and its limit on memory holds for a whole process.
A child can always be stopped, and has a limit of its own. `console_child.py` is what it runs.
"""

import pickle
import signal
import subprocess
import sys
from pathlib import Path

from memcastle.model.console import ConsoleView, QueryLimits, QueryResult, timed_out
from memcastle.model.errors import MemcastleError, StoreFailed
from memcastle.palace.sql.console_views import describe_views
from memcastle.palace.sql.statement import SQLITE_TOKEN, read_statement

# With `-P`, a file in the working directory cannot stand in for a module.
_CHILD = [sys.executable, "-P", "-m", "memcastle.palace.sqlite.console_child"]


class SqliteConsole:
    """The optional part `console`, for the palace in a folder."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def views(self) -> list[ConsoleView]:
        return describe_views()

    def query(self, sql: str, limits: QueryLimits) -> QueryResult:
        statement = read_statement(sql, SQLITE_TOKEN)
        request = pickle.dumps((self._folder, statement.explain + statement.body, limits))
        child = subprocess.run(_CHILD, input=request, capture_output=True, check=False)  # Ctrl-C kills it.
        if child.returncode == -signal.SIGALRM:
            raise timed_out(limits)
        if child.returncode != 0:
            last_words = child.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise StoreFailed(
                "store::io",
                f"the process that ran the statement ended early: {last_words or f'status {child.returncode}'}",
                "Check that memory is free, and run it again.",
            )
        answer: QueryResult | MemcastleError = pickle.loads(child.stdout)
        if isinstance(answer, MemcastleError):
            raise answer
        return answer
