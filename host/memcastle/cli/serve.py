"""`memcastle serve`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from memcastle.cli.options import Bind, Port
from memcastle.cli.terminal import terminal
from memcastle.model.status import DaemonInfo


def serve(
    bind: Bind = None,
    port: Port = None,
    log_file: Annotated[Path | None, typer.Option(metavar="PATH", help="Log to this file, and rotate it.")] = None,
) -> None:
    """Run the daemon here, until Ctrl-C: jobs, triggers, REST and MCP."""
    from memcastle.daemon.logs import start_logging
    from memcastle.daemon.serving import serve

    def on_ready(_: DaemonInfo) -> None:
        if log_file:  # Whoever started it may be waiting for this pipe to close.
            os.dup2(os.open(os.devnull, os.O_WRONLY), 2)

    if bind is not None:
        os.environ["MEMCASTLE_BIND"] = bind
    if port is not None:
        os.environ["MEMCASTLE_PORT"] = str(port)
    castle = terminal.castle
    start_logging(castle.config.settings.logging, terminal.verbosity, log_file)
    serve(castle, on_ready)
