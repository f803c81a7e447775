"""Let the user write a text in their editor, and keep their draft until it has been saved."""

import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from memcastle.cli import text_input
from memcastle.cli.terminal import terminal
from memcastle.model.errors import MemcastleError, invalid

_KEYBOARD_SIGNALS = (signal.SIGINT, signal.SIGQUIT)


@contextmanager
def draft(initial_text: str, *, without_editor: str) -> Iterator[str]:
    """Open the editor on `initial_text`, and yield what the user left there, for the block to save.

    If the editor or the block fails, a draft that the user has changed stays on the disk, and the error says where.
    `without_editor` is the advice for someone who has set no editor.
    """
    editor = os.environ.get("VISUAL", "").strip() or os.environ.get("EDITOR", "").strip()
    if not editor:
        raise invalid("no editor is set", f"Set $EDITOR, or {without_editor}.")
    folder = Path(tempfile.mkdtemp(prefix="memcastle-"))
    path = folder / "note.md"
    initial_bytes = initial_text.encode(errors="replace")
    path.write_bytes(initial_bytes)
    try:
        _run_editor(editor, path)
        yield initial_text if _holds(path, initial_bytes) else text_input.read_file(str(path))
    except BaseException as error:
        if _is_worth_keeping(path, initial_bytes):
            _mention_draft(path, error)
        else:
            shutil.rmtree(folder, ignore_errors=True)
        raise
    shutil.rmtree(folder, ignore_errors=True)


def _run_editor(editor: str, path: Path) -> None:
    """Run the editor on a file, and raise unless it ends well."""
    output = sys.stdout if sys.stdout.isatty() else sys.stderr  # A pipe is for the command's answer.
    try:
        with _keyboard_signals_ignored():
            status = subprocess.run([*shlex.split(editor), str(path)], stdout=output, check=False).returncode
    except (OSError, ValueError) as error:
        cause = str(error)
    else:
        if status == 0:
            return
        cause = f"it ended with status {status}"
    raise invalid(f"the editor {editor} failed, so nothing was saved: {cause}", "Check $VISUAL and $EDITOR.")


@contextmanager
def _keyboard_signals_ignored() -> Iterator[None]:
    """Leave Ctrl-C to the editor. Some use it as a key, and would be killed with their unsaved text if we quit."""
    # A child inherits `SIG_IGN`, but not a handler.
    handlers = {number: signal.signal(number, lambda *_: None) for number in _KEYBOARD_SIGNALS}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


def _holds(path: Path, content: bytes) -> bool:
    """Return whether a file has exactly this content."""
    return path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content


def _is_worth_keeping(path: Path, initial_bytes: bytes) -> bool:
    """Return whether the user has saved something of their own in the draft."""
    return path.is_file() and not _holds(path, initial_bytes) and bool(path.read_bytes().strip())


def _mention_draft(path: Path, error: BaseException) -> None:
    """Tell the user where their draft is, in the error's help if it has one."""
    sentence = f"What you wrote is kept in {path}."
    if isinstance(error, MemcastleError):
        error.help = f"{error.help} {sentence}"
    else:
        terminal.tell(sentence)
