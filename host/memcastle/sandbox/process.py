"""The `process` import: runs a listed program, without a shell, in an empty folder."""

import fcntl
import os
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from memcastle.model import limits
from memcastle.model.contract import Refusal
from memcastle.model.text import mebibytes
from memcastle.sandbox.clock import Clock
from memcastle.sandbox.grants import Grants

_POLL_SECS = 0.005
# What keeps a program from loading plugins and from calling out, whichever source runs it. A source cannot set
# variables itself, since one such as `LD_PRELOAD` would turn any program into another.
_OFFLINE_VARIABLES = {
    "opencode": {
        "OPENCODE_PURE": "1",  # Some versions read this before `--pure` has set it.
        "OPENCODE_DISABLE_AUTOUPDATE": "1",
        "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1",
        "OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
        "OPENCODE_DISABLE_MODELS_FETCH": "1",
        "OPENCODE_DISABLE_PROJECT_CONFIG": "1",
        "npm_config_offline": "true",  # It installs its plugins' library, even when it loads no plugin.
    }
}


def run_program(
    grants: Grants, clock: Clock, cache: Path, program: str, args: list[str], stdin: str | None
) -> tuple[int, str, str]:
    """Run a granted program, and return its exit status, its output and its error output.

    Raises `TimeoutError` when `clock` runs out. A program that is given up on is killed with its whole process group.
    """
    if program not in grants.programs:
        raise Refusal("denied", f"running {program} is not allowed")
    path = _find_program(program, grants.program_env.get("PATH", os.defpath))
    variables = {**grants.program_env, **_OFFLINE_VARIABLES.get(program, {})}
    with ExitStack() as stack:
        try:
            folder = stack.enter_context(_empty_folder(cache))
            stdout = stack.enter_context(closing(_OutputFile(folder)))
            stderr = stack.enter_context(closing(_OutputFile(folder)))
            with tempfile.TemporaryFile(dir=folder) as input_file, stdout.writer, stderr.writer:
                input_file.write((stdin or "").encode())
                input_file.seek(0)
                child = subprocess.Popen(
                    [path, *args],
                    stdin=input_file,
                    stdout=stdout.writer,
                    stderr=stderr.writer,
                    cwd=folder,
                    env=variables,
                    process_group=0,
                )
        except (OSError, ValueError) as error:
            raise Refusal("failed", f"cannot run {program}: {error}") from None
        status = _wait(child, [stdout, stderr], clock)
        return status, stdout.text(), stderr.text()


def _find_program(program: str, search_path: str) -> str:
    # A relative entry would find a program in whichever folder the user happens to be.
    folders = [folder for folder in search_path.split(os.pathsep) if os.path.isabs(folder)]
    path = shutil.which(program, path=os.pathsep.join(folders))
    if not path:
        raise Refusal("not-found", f"the program {program} is not on PATH")
    return path


def _empty_folder(cache: Path) -> tempfile.TemporaryDirectory[str]:
    """Make a folder for one run of a program.

    Programs look for settings and plugins in the folders above theirs too, and anyone can write to `/tmp`. So it is
    in the user's cache, wherever that can be written to.
    """
    parent = cache if os.access(cache, os.W_OK) else None
    return tempfile.TemporaryDirectory(prefix="program-", dir=parent, ignore_cleanup_errors=True)


class _OutputFile:
    """An unlinked file that takes a program's output. Some programs exit without waiting for a full pipe to drain."""

    def __init__(self, folder: str) -> None:
        with tempfile.NamedTemporaryFile(dir=folder) as file:
            self.writer = Path(file.name).open("ab")  # noqa: SIM115
            self._reader = Path(file.name).open("rb")  # noqa: SIM115
        # Whoever inherits the writer shares this lock, which ends when the last of them closes it, as a pipe would.
        fcntl.flock(self.writer, fcntl.LOCK_EX)

    def is_finished(self) -> bool:
        """Return whether the program, and all that it started, have closed the file."""
        try:
            fcntl.flock(self._reader, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    def size(self) -> int:
        return os.fstat(self._reader.fileno()).st_size

    def text(self) -> str:
        return self._reader.read(limits.PROCESS_OUTPUT_BYTES).decode(errors="replace")

    def close(self) -> None:
        self.writer.close()
        self._reader.close()


def _wait(child: subprocess.Popen[bytes], outputs: Sequence[_OutputFile], clock: Clock) -> int:
    """Return the program's exit status once its output is whole. Kill it if it writes too much or takes too long."""
    try:
        while True:
            has_ended = child.poll() is not None and all(output.is_finished() for output in outputs)
            if sum(output.size() for output in outputs) > limits.PROCESS_OUTPUT_BYTES:
                limit = mebibytes(limits.PROCESS_OUTPUT_BYTES)
                raise Refusal("too-large", f"the program wrote more than {limit} of output")
            if has_ended:
                return child.returncode
            time.sleep(min(_POLL_SECS, clock.remaining()))
    except BaseException:
        with suppress(OSError):
            os.killpg(child.pid, signal.SIGKILL)
        child.wait()
        raise
