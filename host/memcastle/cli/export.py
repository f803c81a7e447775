"""`memcastle export`."""

from typing import Annotated

import typer

from memcastle.cli.terminal import dump, terminal


def export(
    include_historical: Annotated[
        bool, typer.Option("--include-historical", help="Replaced drawers too.")
    ] = False,
) -> None:
    """Write the palace to standard output, as JSON Lines."""
    for record in terminal.castle.export(include_historical=include_historical):
        print(dump(record))
