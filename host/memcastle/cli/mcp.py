"""`memcastle mcp`: serve MCP on standard input and output."""

import sys
from typing import Annotated, Literal

import typer

from memcastle.cli.terminal import terminal


def mcp(
    tools: Annotated[
        Literal["all", "core"], typer.Option(help="`core` is a short list, whose answers are compact text.")
    ] = "all",
    agent: Annotated[
        str | None, typer.Option(metavar="NAME", help="Who writes the memories. By default, the client's own name.")
    ] = None,
) -> None:
    """Serve the palace to one agent, over MCP.

    It speaks on standard input and output, and needs no daemon.

    \b
      claude mcp add memcastle -- memcastle mcp --tools core
    """
    # Imported here, since `memcastle --help` loads the module of every command.
    from memcastle.daemon.logs import start_logging
    from memcastle.mcp.core.tools import CORE_TOOLS
    from memcastle.mcp.stdio import serve_stdio
    from memcastle.mcp.tools import TOOLS

    castle = terminal.castle_here
    start_logging(castle.config.settings.logging, terminal.verbosity, None)
    if sys.stdin.isatty():
        terminal.tell("This is for an agent to start: `claude mcp add memcastle -- memcastle mcp`. Ctrl-D ends it.")
    serve_stdio(castle, CORE_TOOLS if tools == "core" else TOOLS, agent)
