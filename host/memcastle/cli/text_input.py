"""Get text from a file or from standard input."""

import os
import sys

from memcastle.model import limits
from memcastle.model.contract import Refusal
from memcastle.model.errors import invalid
from memcastle.model.text import mebibytes
from memcastle.sandbox.files.decoding import decode

_STDIN_FD = 0


def is_piped() -> bool:
    """Return whether standard input is a pipe or a file, and so can be read without waiting for a person."""
    return sys.stdin is not None and not sys.stdin.isatty()


def read_file(path: str, *, outcome: str = "nothing was saved", if_too_large: str = "Mine it instead.") -> str:
    """Return the text of a file, or of standard input for `-`, with Unix line ends and no space at its end.

    `outcome` and `if_too_large` are for the errors: what has not happened, and what to do about too much text.
    """
    is_stdin = path == "-"
    name = "standard input" if is_stdin else path
    max_bytes = 2 * limits.NOTE_BYTES  # UTF-16 takes twice the room.
    try:
        with open(_STDIN_FD if is_stdin else os.path.expanduser(path), "rb", closefd=not is_stdin) as file:
            data = file.read(max_bytes + 1)
        if len(data) > max_bytes:
            raise invalid(f"{name} is larger than {mebibytes(limits.NOTE_BYTES)}, so {outcome}", if_too_large)
        text, _encoding = decode(data)
    except OSError as error:
        raise invalid(f"cannot read {name}: {error.strerror}", "Check the path.") from None
    except Refusal:
        raise invalid(f"{name} is not text, so {outcome}", "Give a text file.") from None
    return text.replace("\r\n", "\n").rstrip()
