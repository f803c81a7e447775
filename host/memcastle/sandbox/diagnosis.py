"""Find out whether one of our own child processes ended because a module is missing or broken."""

import subprocess
import sys
from collections.abc import Mapping

from memcastle.model.installation import broken_installation
from memcastle.model.text import printable, shorten
from memcastle.sandbox.spawn import python_variables

_UNCAUGHT_EXCEPTION = 1  # The status with which Python exits after one.
_IMPORT_SECS = 60
_CAUSE_CHARS = 300


def check_child_imports(module: str, status: int, variables: Mapping[str, str] | None = None) -> None:
    """Raise `install::broken` if the child that ran `module` and ended with `status` cannot even import it.

    A child's error output is not kept, since it may hold the user's text. So the import alone is tried again.
    """
    if status != _UNCAUGHT_EXCEPTION:
        return
    try:
        process = subprocess.run(
            [sys.executable, "-P", "-c", f"import {module}"],
            env=python_variables() if variables is None else variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_IMPORT_SECS,
        )
    except (OSError, subprocess.TimeoutExpired):
        return
    lines = process.stderr.decode(errors="replace").strip().splitlines()
    if process.returncode != _UNCAUGHT_EXCEPTION or not lines or lines[-1].startswith("MemoryError"):
        return
    cause = shorten(printable(lines[-1]), _CAUSE_CHARS)
    frames = [line.strip() for line in lines if line.startswith('  File "')]
    place = f" ({printable(frames[-1])})" if frames else ""
    raise broken_installation(cause + place) from None
