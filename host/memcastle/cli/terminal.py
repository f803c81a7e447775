"""The command's surroundings: its global flags, its castle, and how it prints answers and asks questions."""

import json
import os
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any, TextIO

from memcastle.cli.text import Line, accent, alarm, bold, dim, render, warn
from memcastle.model import limits
from memcastle.model.deferred import pattern
from memcastle.model.errors import InvalidInput, MemcastleError
from memcastle.model.paging import PagedList
from memcastle.model.serial import to_json

if TYPE_CHECKING:
    from memcastle.services.castle import Castle

USAGE_EXIT = 2
COMPLETE = "__complete"
"""The first word with which a shell asks what may be typed next."""

# JSON escapes the C0 controls by itself, but some terminals obey these too.
_C1_CONTROL = pattern("[\x7f-\x9f]|\u2028|\u2029")


class Terminal:
    """What every command works through. The answer goes to standard output, and all else to standard error."""

    def __init__(self) -> None:
        self.json = False
        self.verbosity = 0
        self.flags: dict[str, str] = {}
        """The values of `--config`, `--palace` and `--mode`, by name without the dashes."""
        self._project: str | None = None

    @cached_property
    def castle(self) -> "Castle":
        """The castle that the global flags name, which is opened on first use."""
        from memcastle.services.castle import Castle  # A slow import, which `--help` and `--version` do without.

        return Castle(
            self.flags.get("palace"),
            config=self.flags.get("config"),
            mode=self.flags.get("mode"),
            requested_by="cli",
            project=self._project,
        )

    @property
    def castle_here(self) -> "Castle":
        """The castle, told of the project in the working directory. That takes effect only if it is not open yet."""
        with suppress(OSError):
            self._project = os.getcwd()
        return self.castle

    def close(self) -> None:
        """Close the castle, if it was opened."""
        castle = vars(self).pop("castle", None)  # This is where `cached_property` keeps it.
        if castle is not None:
            castle.close()

    @property
    def wants_json(self) -> bool:
        """Whether the answer is to be JSON, because of `--json` or because standard output is no terminal."""
        return self.json or not sys.stdout.isatty()

    @property
    def can_ask(self) -> bool:
        """Whether a person is there to see a question and to answer it."""
        return sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()

    def answer(self, value: Any, text: Callable[[], Iterable[Line]]) -> None:
        """Print a command's answer: `value` as JSON in a pipe, or the lines that `text` returns in a terminal."""
        if self.wants_json:
            print_json(value)
        else:
            write(sys.stdout, text())

    def report(self, value: Any, lines: Iterable[Line]) -> None:
        """Print `lines`, in a pipe too, or `value` if JSON was asked for. This suits a source's build log."""
        if self.json:
            print_json(value)
        else:
            write(sys.stdout, lines)

    def tell(self, *lines: Line) -> None:
        """Print lines that are not the answer, on standard error."""
        write(sys.stderr, lines)

    def mention_next_page(self, page: PagedList[Any], limit: int, cursor: str | None) -> None:
        """Say how to go on with a list, to a user who is paging through it or has asked for a whole page or more."""
        if page.next_cursor and (cursor or limit >= limits.RESULTS):
            self.note(f"for more, add --cursor {page.next_cursor}")

    def note(self, message: str) -> None:
        """Print a message on standard error, after `note:`."""
        self.tell([warn("note"), f": {message}"])

    def warn(self, message: str) -> None:
        """Print a message on standard error, after `warning:`."""
        self.tell([warn("warning"), f": {message}"])

    def fail(self, error: MemcastleError) -> None:
        """Print an error on standard error: as JSON with `--json`, or if neither output is a terminal."""
        if self.json or not (sys.stderr.isatty() or sys.stdout.isatty()):
            print(dump(error.to_json(), indent=2), file=sys.stderr)
        else:
            heading: Line = [alarm("error"), ": ", bold(error.message), " ", dim(f"[{error.code}]")]
            self.tell(heading, [accent(" help"), ": ", error.help])

    def ask(self, question: str) -> bool:
        """Ask a question, and return whether a person said yes. With nobody to ask, the answer is no."""
        if not self.can_ask:
            return False
        write(sys.stderr, [[bold(question), " [y/N] "]], end="")
        return sys.stdin.readline().strip().lower() in ("y", "yes")

    def confirm(self, question: str, yes: bool) -> None:
        """Raise unless `--yes` was given, or a person answers the question with yes."""
        if yes or self.ask(question):
            return
        if self.can_ask:
            raise MemcastleError("cli::aborted", "nothing was changed", "Answer `y`, or add --yes.")
        raise MemcastleError("cli::confirmation_required", f"nobody is here to answer: {question}", "Add --yes.")


def usage(message: str, hint: str = "", command: str = "memcastle") -> InvalidInput:
    """Return the error for a mistyped command line. A `hint` ends with a space, since the pointer to help follows."""
    return InvalidInput("cli::usage", message, f"{hint}See `{command} --help`.")


def dump(value: Any, indent: int | None = None) -> str:
    """Return JSON that is safe to print: text in any script stays readable, and control characters are escaped."""
    text = json.dumps(value, ensure_ascii=False, indent=indent)
    if text.isascii() and "\x7f" not in text:
        return text  # The check is much faster than searching, and an export calls this for every record.
    return _C1_CONTROL.sub(lambda control: f"\\u{ord(control[0]):04x}", text)


def print_json(value: Any) -> None:
    """Print a result on standard output, as indented JSON."""
    print(dump(to_json(value), indent=2))


def has_colour(stream: TextIO) -> bool:
    """Return whether the stream is a terminal that may be sent colours."""
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def write(stream: TextIO, lines: Iterable[Line], end: str = "\n") -> None:
    """Write lines to a stream, in colour if it takes that, and flush it."""
    colour = has_colour(stream)
    for line in lines:
        stream.write(render(line, colour) + end)
    stream.flush()


terminal = Terminal()
