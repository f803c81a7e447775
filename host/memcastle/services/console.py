"""The database console: one read-only SQL statement at a time."""

from memcastle.model import limits
from memcastle.model.console import ConsoleView, QueryLimits, QueryResult, invalid_statement
from memcastle.model.errors import Forbidden, invalid
from memcastle.model.text import storable
from memcastle.palace.optional import CONSOLE, Console
from memcastle.services.context import Context


class DatabaseConsole:
    """Query the palace's database in its own SQL. A client of REST or MCP may not."""

    def __init__(self, context: Context) -> None:
        self._context = context

    def query(self, sql: str, *, timeout: float = limits.CONSOLE_SECS, limit: int = limits.CONSOLE_ROWS) -> QueryResult:
        """Run one statement that only reads, for at most `timeout` seconds, and return up to `limit` of its rows.

        The result's `cut_by` says whether rows were left out.
        """
        console = self._console()
        if not 0 < timeout <= limits.CONSOLE_MOST_SECS:
            help = f"Give a number of seconds above 0, and up to {limits.CONSOLE_MOST_SECS:,}."
            raise invalid(f"the time limit cannot be {timeout:g}", help)
        if not 0 < limit <= limits.CONSOLE_MOST_ROWS:
            raise invalid(f"the limit cannot be {limit}", f"Give a number from 1 to {limits.CONSOLE_MOST_ROWS:,}.")
        if len(sql) > limits.CONSOLE_STATEMENT_CHARS:
            message = f"the statement is longer than {limits.CONSOLE_STATEMENT_CHARS:,} characters"
            raise invalid_statement(message, "Shorten it. ")
        if storable(sql) != sql:
            raise invalid_statement("the statement has a NUL, or bytes that are not UTF-8", "Take them out. ")
        return console.query(sql.removeprefix("\ufeff"), QueryLimits(timeout, limit, limits.CONSOLE_RESULT_BYTES))

    def views(self) -> list[ConsoleView]:
        """Return the views whose names and columns stay the same from one release to the next."""
        return self._console().views()

    def _console(self) -> Console:
        palace = self._context.readable_palace()
        if self._context.is_client:
            message = "clients may not use the database console"
            raise Forbidden("console::not_allowed", message, "The user can run `memcastle db query`.")
        return CONSOLE.require(palace, "run SQL")
