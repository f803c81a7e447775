"""Get text from a file, from standard input or from the user's editor."""

import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from memcastle.model import limits
from memcastle.model.contract import Refusal
from memcastle.model.errors import invalid
from memcastle.model.text import mebibytes
from memcastle.sandbox.files.decoding import decode


def is_piped() -> bool:
    return sys.stdin is not None and not sys.stdin.isatty()


def read_file(path: str) -> str:
    """`-` is standard input."""
    name = "standard input" if path == "-" else path
    try:
        with open(0 if path == "-" else os.path.expanduser(path), "rb", closefd=path != "-") as file:
            data = file.read(2 * limits.NOTE_BYTES + 1)  # UTF-16 takes twice the room.
        if len(data) > 2 * limits.NOTE_BYTES:
            raise invalid(
                f"{name} is larger than {mebibytes(limits.NOTE_BYTES)}, so nothing was saved", "Mine it instead."
            )
        return decode(data)[0].replace("\r\n", "\n").rstrip()
    except OSError as error:
        raise invalid(f"cannot read {name}: {error.strerror}", "Check the path.") from None
    except Refusal:
        raise invalid(f"{name} is not text, so nothing was saved", "Give a text file.") from None


def edit(seed: str) -> str:
    editor = os.environ.get("VISUAL", "").strip() or os.environ.get("EDITOR", "").strip()
    if not editor:
        raise invalid("no text was given, and no editor is set", "Give the text as words, or set $EDITOR.")
    with tempfile.TemporaryDirectory(prefix="memcastle-") as folder:
        path = Path(folder, "note.md")
        path.write_text(seed, encoding="utf-8", errors="replace")
        try:
            subprocess.run([*shlex.split(editor), str(path)], check=True)
        except (OSError, ValueError, subprocess.CalledProcessError) as error:
            cause = f"it ended with status {error.returncode}" if hasattr(error, "returncode") else error
            raise invalid(
                f"the editor {editor} failed, so nothing was saved: {cause}", "Check $VISUAL and $EDITOR."
            ) from None
        return read_file(str(path))
