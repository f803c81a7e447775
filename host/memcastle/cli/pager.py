"""Show long output through the user's pager, as it is made."""

import os
import shlex
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain, islice

from memcastle.cli.terminal import has_colour, terminal, write
from memcastle.cli.text import Line, render

_DEFAULT_PAGER = "less"
_DEFAULT_LESS_OPTIONS = "-FX"  # As git has them: the text stays on the screen afterwards.
_ROWS_ABOVE_THE_MARK = 3


def page(lines: Iterable[Line], *, mark: str | None = None) -> None:
    """Print lines, through `$PAGER` if they do not fit on the screen. `less` opens where a line starts with `mark`."""
    rest = iter(lines)
    rows = shutil.get_terminal_size().lines
    first_screen = list(islice(rest, rows))
    all_lines = chain(first_screen, rest)
    if mark and any(render(line, colour=False).startswith(mark) for line in first_screen[:-_ROWS_ABOVE_THE_MARK]):
        mark = None
    pager = _start_pager(mark) if len(first_screen) == rows else None
    if pager is None:
        write(sys.stdout, all_lines)
    else:
        _feed(pager, all_lines)


def _start_pager(mark: str | None) -> "subprocess.Popen[str] | None":
    """Start the pager, or return `None` if there is none. `PAGER=` asks for none."""
    chosen = os.environ.get("PAGER")
    if os.environ.get("TERM") == "dumb" and chosen is None:
        return None
    # A `$` ends the text of an option. `-R` lets colours through.
    opening = f"-j{_ROWS_ABOVE_THE_MARK + 1} +/^{mark}$" if mark else ""
    less_options = f"-R {opening} {os.environ.get('LESS', _DEFAULT_LESS_OPTIONS)}"
    environ = {"LESSCHARSET": "utf-8", **os.environ, "LESS": less_options}
    try:
        command = shlex.split(_DEFAULT_PAGER if chosen is None else chosen)
        if command:
            return subprocess.Popen(command, stdin=subprocess.PIPE, env=environ, encoding="utf-8", errors="replace")
    except (OSError, ValueError):
        if chosen:
            terminal.warn(f"the pager {chosen!r} cannot be started. Correct PAGER, or add --no-pager")
    return None


def _feed(pager: "subprocess.Popen[str]", lines: Iterable[Line]) -> None:
    """Write lines to the pager for as long as it reads them, and wait until the user leaves it."""
    assert pager.stdin is not None
    colour = has_colour(sys.stdout)
    # Ctrl-C is for the pager. Leaving before it does would give the terminal to the shell and the pager at once.
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        with suppress(BrokenPipeError), pager.stdin:
            pager.stdin.writelines(render(line, colour) + "\n" for line in lines)
    finally:
        pager.wait()
        signal.signal(signal.SIGINT, handler)
