"""`memcastle migrate`: bring the palace's schema up to date."""

from typing import Annotated

import typer

from memcastle.cli.terminal import terminal


def migrate(
    check: Annotated[bool, typer.Option("--check", help="Change nothing; exit with 1 if any is pending.")] = False,
    status: Annotated[bool, typer.Option("--status", help="Change nothing; list what is pending.")] = False,
) -> None:
    """Create the palace's schema, or bring it up to date. Only PostgreSQL needs this."""
    schema = terminal.castle.migrate(check=check or status)
    if schema.pending:
        message = f"Pending: {', '.join(schema.pending)}. `memcastle migrate` applies them."
    else:
        message = f"The palace is up to date, at format {schema.version}."
    terminal.answer(schema, lambda: [message])
    if check and schema.pending:
        raise typer.Exit(1)
