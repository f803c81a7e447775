"""`memcastle tui`: search, read and watch jobs in the terminal."""

import os
import sys

import typer

from memcastle.cli.daemon_client import mention_stopped_jobs
from memcastle.cli.terminal import terminal
from memcastle.model.errors import InvalidInput


def tui() -> None:
    """Search and read in the terminal, and watch and steer jobs.

    It needs no daemon. Press F1 there for the keys, and Ctrl-C to quit.
    """
    _check_terminal()
    # Imported here, since `memcastle --help` loads the module of every command.
    from memcastle.services.castle import Castle
    from memcastle.tui.logged_jobs import REQUESTER
    from memcastle.tui.start import run

    flags = terminal.flags
    with Castle(
        flags.get("palace"), config=flags.get("config"), mode=flags.get("mode"), requested_by=REQUESTER
    ) as castle:
        status, stopped = run(castle)
    mention_stopped_jobs(stopped, how_to_resume="press u on it in `memcastle tui`")
    raise typer.Exit(status)


def _check_terminal() -> None:
    """Raise unless a person is at a terminal that can show a whole screen."""
    if terminal.json:
        cause = "--json was given"
    elif not (terminal.can_ask and sys.stdout.isatty()):
        cause = "its input or output is a pipe or a file"
    elif os.environ.get("TERM") == "dumb":
        cause = "TERM is `dumb`"
    else:
        return
    raise InvalidInput(
        "cli::no_terminal",
        f"`memcastle tui` draws on a terminal, but {cause}",
        "In a script, use `memcastle search`, `timeline`, `show` or `job list`, which print JSON.",
    )
