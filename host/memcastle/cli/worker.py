"""`memcastle worker`: run queued jobs in the foreground."""

import os
from typing import Annotated

import typer

from memcastle.cli.terminal import terminal


def worker(
    concurrency: Annotated[
        int | None, typer.Option(metavar="N", min=1, max=255, help="Jobs to run at once; default 2.")
    ] = None,
) -> None:
    """Run queued jobs here, until Ctrl-C.

    It takes those whose source is enabled on this machine, and whose files are on it.
    """
    # Imported here, since `memcastle --help` loads the module of every command.
    from memcastle.daemon.logs import start_logging
    from memcastle.daemon.working import work

    # The flag overrides the config through its variables, so they are set before the castle is opened.
    if concurrency:
        os.environ["MEMCASTLE_JOBS_BACKGROUND_CONCURRENCY"] = str(concurrency)
        os.environ["MEMCASTLE_JOBS_MAX_CONCURRENCY"] = str(concurrency + 1)
    start_logging(terminal.castle.config.settings.logging, terminal.verbosity, None)
    work(terminal.castle)
