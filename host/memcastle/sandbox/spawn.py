"""Start the child process. This imports little, so that a command can call it before all else."""

import os
import socket
import subprocess
import sys

_VARIABLES = ("PYTHONPATH", "PYTHONHOME", "PYTHONUSERBASE", "HOME", "LD_LIBRARY_PATH", "LANG")
# Otherwise glibc gives the buffers of each piece of a file back to the system, and must fault in new ones for the next.
_MALLOC_SETTINGS = {"MALLOC_MMAP_THRESHOLD_": str(8 << 20), "MALLOC_TRIM_THRESHOLD_": str(16 << 20)}

Spawned = tuple[subprocess.Popen[bytes], socket.socket]
_spares: list[Spawned] = []


def warm_up() -> None:
    """Start the next sandbox's child now, so that it imports wasmtime on another core meanwhile."""
    _spares.append(_start())


def spawn() -> Spawned:
    """Return a child and the parent's end of its socket. A child that `warm_up` started is used first."""
    try:
        return _spares.pop()
    except IndexError:
        return _start()


def usable_cores() -> int:
    """Return how many cores this process may run on."""
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def python_variables() -> dict[str, str]:
    """Return all of the environment that another of our own processes needs."""
    return {name: os.environ[name] for name in _VARIABLES if name in os.environ}


def _start() -> Spawned:
    parent_end, child_end = socket.socketpair()
    with child_end:
        # The child exits when its standard input closes, so it outlives no parent.
        child = subprocess.Popen(
            [sys.executable, "-P", "-m", "memcastle.sandbox.child", str(child_end.fileno())],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=[child_end.fileno()],
            env=python_variables() | _MALLOC_SETTINGS,
            start_new_session=True,
        )
    return child, parent_end
