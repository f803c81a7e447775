"""The command's surroundings: its flags, its castle, and how it speaks to whoever is listening."""

import json
import os
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any, TextIO

from memcastle.cli.text import Line, Styled, bold, dim, render, warn
from memcastle.model import limits
from memcastle.model.errors import InvalidInput, MemcastleError
from memcastle.model.paging import PagedList
from memcastle.model.serial import to_json

if TYPE_CHECKING:
    from memcastle.services.castle import Castle

COMPLETE = "__complete"
"""The first word with which a shell asks what may be typed next."""

# JSON escapes the C0 controls by itself, but some terminals obey these too.
_C1_ESCAPES = {code: f"\\u{code:04x}" for code in (*range(0x7F, 0xA0), 0x2028, 0x2029)}


class Terminal:
    def __init__(self) -> None:
        self.json = False
        self.verbosity = 0
        self.flags: dict[str, str] = {}
        self._project: str | None = None

    @cached_property
    def castle(self) -> "Castle":
        from memcastle.services.castle import Castle

        flags = self.flags
        return Castle(
            flags.get("palace"),
            config=flags.get("config"),
            mode=flags.get("mode"),
            requested_by="cli",
            project=self._project,
        )

    @property
    def castle_here(self) -> "Castle":
        """The castle, knowing of the project in the working directory."""
        with suppress(OSError):
            self._project = os.getcwd()
        return self.castle

    def close(self) -> None:
        if castle := vars(self).pop("castle", None):
            castle.close()

    @property
    def wants_json(self) -> bool:
        return self.json or not sys.stdout.isatty()

    @property
    def can_ask(self) -> bool:
        return sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()

    def answer(self, value: Any, text: Callable[[], Iterable[Line]]) -> None:
        """Text in a terminal, JSON in a pipe."""
        if self.wants_json:
            print(dump(to_json(value), indent=2))
        else:
            write(sys.stdout, text())

    def report(self, value: Any, lines: Iterable[Line]) -> None:
        """For a source's author: text in a pipe too, as in a build log, unless JSON is asked for."""
        if self.json:
            self.answer(value, list)
        else:
            write(sys.stdout, lines)

    def tell(self, *lines: Line) -> None:
        """Words that are not the answer go to standard error."""
        write(sys.stderr, lines)

    def mention_next_page(self, page: PagedList[Any], limit: int, cursor: str | None) -> None:
        """Say how to go on with a list, to a user who is paging through it or has asked for a whole page or more."""
        if page.next_cursor and (cursor or limit >= limits.RESULTS):
            self.note(f"for more, add --cursor {page.next_cursor}")

    def note(self, message: str) -> None:
        self.tell([warn("note"), f": {message}"])

    def warn(self, message: str) -> None:
        self.tell([warn("warning"), f": {message}"])

    def fail(self, error: MemcastleError) -> None:
        if self.json or not (sys.stderr.isatty() or sys.stdout.isatty()):
            print(dump(error.to_json(), indent=2), file=sys.stderr)
        else:
            heading: Line = [Styled("error", "1;31"), ": ", bold(error.message), " ", dim(f"[{error.code}]")]
            self.tell(heading, [Styled(" help", "36"), ": ", error.help])

    def ask(self, question: str) -> bool:
        """No, unless a person says yes."""
        if not self.can_ask:
            return False
        write(sys.stderr, [[bold(question), " [y/N] "]], end="")
        return sys.stdin.readline().strip().lower() in ("y", "yes")

    def confirm(self, question: str, yes: bool) -> None:
        if yes or self.ask(question):
            return
        if self.can_ask:
            raise MemcastleError("cli::aborted", "nothing was changed", "Answer `y`, or add --yes.")
        raise MemcastleError("cli::confirmation_required", f"nobody is here to answer: {question}", "Add --yes.")


def usage(message: str, hint: str = "", command: str = "memcastle") -> InvalidInput:
    return InvalidInput("cli::usage", message, f"{hint}See `{command} --help`.")


def dump(value: Any, indent: int | None = None) -> str:
    text = json.dumps(value, ensure_ascii=False, indent=indent)
    return text if text.isascii() and "\x7f" not in text else text.translate(_C1_ESCAPES)


def has_colour(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def write(stream: TextIO, lines: Iterable[Line], end: str = "\n") -> None:
    colour = has_colour(stream)
    for line in lines:
        stream.write(render(line, colour) + end)
    stream.flush()


terminal = Terminal()
