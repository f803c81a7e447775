"""`memcastle mcp`: serve MCP on standard input and output."""

import sys

from memcastle.cli.terminal import terminal


def mcp() -> None:
    """Serve the palace to one agent, over MCP.

    It speaks on standard input and output, and needs no daemon.

    \b
      claude mcp add memcastle -- memcastle mcp
    """
    # Imported here, since `memcastle --help` loads the module of every command.
    from memcastle.daemon.logs import start_logging
    from memcastle.mcp.stdio import serve_stdio

    castle = terminal.castle_here
    start_logging(castle.config.settings.logging, terminal.verbosity, None)
    if sys.stdin.isatty():
        terminal.tell("This is for an agent to start: `claude mcp add memcastle -- memcastle mcp`. Ctrl-D ends it.")
    serve_stdio(castle)
