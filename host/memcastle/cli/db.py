"""`memcastle db`: query the palace's database."""

from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from memcastle.cli.db_text import cut_notice, result_lines, view_lines
from memcastle.cli.free_text import TAKES_ANY_TEXT
from memcastle.cli.terminal import terminal, usage
from memcastle.cli.text_input import is_piped, read_file
from memcastle.model import limits


class _DbGroup(TyperGroup):
    """A group that answers `db start`, `stop` and `status` by saying that the console needs none of them."""

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if args[0] in ("start", "stop", "status"):
            raise usage(
                f"there is no `db {args[0]}`, since the console needs no listener",
                '`memcastle db query "select count(*) from drawers"` works at any time, with or without a daemon. '
                "`memcastle status` says where the database is. ",
                "memcastle db",
            )
        return super().resolve_command(ctx, args)


app = typer.Typer(cls=_DbGroup, help="Query the palace's database with read-only SQL.")


# A statement may start with a `--` comment, but is never `-h`.
@app.command(context_settings={**TAKES_ANY_TEXT, "help_option_names": ["-h", "--help"]})
def query(
    words: Annotated[list[str], typer.Argument(metavar="SQL")],
    timeout: Annotated[
        float, typer.Option(metavar="SECONDS", help="Stop the statement after so long.")
    ] = limits.CONSOLE_SECS,
    limit: Annotated[int, typer.Option(metavar="N", help="Print at most so many rows.")] = limits.CONSOLE_ROWS,
    full: Annotated[bool, typer.Option("--full", help="In a terminal, show each value whole.")] = False,
) -> None:
    """Run one statement that only reads, and print its rows.

    Put the statement in quotes, or give `-` to read it from standard input. `memcastle db views` lists what to
    select from.
    """
    if len(words) > 1:  # The shell has taken quotes out of it, and put the names of files in place of a `*`.
        raise usage("the statement must be one argument", "Put it in quotes. ", "memcastle db query")
    sql = words[0]
    if sql == "-":
        if not is_piped():
            terminal.note("type the statement, and then Ctrl-D on a new line")
        sql = read_file("-", outcome="nothing was run", if_too_large="Shorten the statement.")
        sql = sql.replace("\r", "\n")  # SQLite ends a `--` comment only at a line feed.
    result = terminal.castle.db.query(sql, timeout=timeout, limit=limit)
    terminal.answer(result, lambda: result_lines(result, full))
    if result.cut_by:
        terminal.warn(cut_notice(result))


@app.command()
def views() -> None:
    """List the stable views, with their columns."""
    found = terminal.castle.db.views()
    terminal.answer(found, lambda: view_lines(found))
