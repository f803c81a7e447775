"""`memcastle migrate`."""

from typing import Annotated

import typer

from memcastle.cli.terminal import terminal


def migrate(
    check: Annotated[bool, typer.Option("--check", help="Change nothing; exit with 1 if any is pending.")] = False,
    status: Annotated[bool, typer.Option("--status", help="Change nothing; list what is pending.")] = False,
) -> None:
    """Create the palace's schema, or bring it up to date. Only PostgreSQL needs this."""
    schema = terminal.castle.migrate(check=check or status)
    pending = f"Pending: {', '.join(schema.pending)}. `memcastle migrate` applies them."
    terminal.answer(
        schema, lambda: [pending if schema.pending else f"The palace is up to date, at format {schema.version}."]
    )
    if check and schema.pending:
        raise typer.Exit(1)
