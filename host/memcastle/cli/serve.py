"""`memcastle serve`: run the daemon in the foreground."""

import os
from pathlib import Path
from typing import Annotated

import typer

from memcastle.cli.options import Bind, Port
from memcastle.cli.terminal import terminal
from memcastle.model.status import DaemonInfo

_STDERR_FD = 2


def serve(
    bind: Bind = None,
    port: Port = None,
    log_file: Annotated[Path | None, typer.Option(metavar="PATH", help="Log to this file, and rotate it.")] = None,
) -> None:
    """Run the daemon here, until Ctrl-C: jobs, triggers, REST and MCP."""
    # Imported here, since `memcastle --help` loads the module of every command.
    from memcastle.daemon.logs import start_logging
    from memcastle.daemon.serving import serve as serve_castle

    def on_ready(_: DaemonInfo) -> None:
        if log_file:  # Whoever started it may be waiting for standard error, a pipe, to close.
            os.dup2(os.open(os.devnull, os.O_WRONLY), _STDERR_FD)

    # The flags override the config through its variables, so they are set before the castle is opened.
    if bind is not None:
        os.environ["MEMCASTLE_BIND"] = bind
    if port is not None:
        os.environ["MEMCASTLE_PORT"] = str(port)
    castle = terminal.castle
    start_logging(castle.config.settings.logging, terminal.verbosity, log_file)
    serve_castle(castle, on_ready)
