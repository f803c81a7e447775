"""Log the hooks' failures for `doctor`, since an agent shows none.

Each task has one small file, which holds its last failure until the task succeeds. So the log cannot grow.
"""

import json
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from memcastle.model import limits
from memcastle.model.errors import MemcastleError, StoreFailed
from memcastle.model.installation import import_failure
from memcastle.services.hooks.hook import hooks_folder, is_expired


class Task(NamedTuple):
    """Something that an agent's hook does, and that fails or works apart from the rest."""

    agent: str
    step: Literal["command", "event", "digest", "recall", "mining"]


COMMAND_LINE = Task("any", "command")
"""Reading the command line and the memory mode, before which the agent is not known."""


class Failure(NamedTuple):
    """The last failure of a task."""

    agent: str
    step: str
    at: str
    code: str
    message: str
    help: str


def record(task: Task, error: BaseException) -> Failure:
    """Log an error without any secret, and return it as logged. A disk that cannot take it is passed over."""
    # A hook that works does not pay for these.
    from memcastle.model.redaction import redact
    from memcastle.model.text import printable, shorten
    from memcastle.private_files import replace_file

    def clean(text: str) -> str:
        return shorten(redact(printable(text)), limits.MESSAGE_CHARS)

    coded = _with_code(error)
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    failure = Failure(task.agent, task.step, now, coded.code, clean(coded.message), clean(coded.help))
    with suppress(StoreFailed):
        replace_file(_path(task), json.dumps(failure._asdict()).encode())
    return failure


def clear(task: Task) -> None:
    """Forget a task's last failure, since it has now worked."""
    with suppress(OSError):
        _path(task).unlink()


def recent(environ: Mapping[str, str]) -> Iterator[Failure]:
    """Yield the last failure of each task that has not worked since, unless that was long ago."""
    for path in sorted(_folder(environ).glob("*.json")):
        with suppress(OSError, ValueError, TypeError):  # It has just been cleared, or is damaged.
            if not is_expired(path):
                yield Failure(**json.loads(path.read_bytes()))


def _with_code(error: BaseException) -> MemcastleError:
    """Return any error as one with a code. The text of an unexpected one is left out, since it may quote a prompt."""
    if isinstance(error, MemcastleError):
        return error
    if isinstance(error, KeyboardInterrupt):
        return MemcastleError("cli::interrupted", "it was interrupted", "The next event tries again.")
    if isinstance(error, OSError):
        message = f"{error.strerror}: {error.filename or 'standard input'}"
        return MemcastleError("cli::io", message, "Check the path, and its disk's free space.")
    broken = import_failure(error)
    if broken:
        return broken
    import traceback

    frame = traceback.extract_tb(error.__traceback__)[-1]
    message = f"{type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}"
    return MemcastleError("internal", message, "This is a bug: report it.")


def _folder(environ: Mapping[str, str]) -> Path:
    return hooks_folder(environ) / "failures"


def _path(task: Task) -> Path:
    return _folder(os.environ) / f"{task.agent}.{task.step}.json"
