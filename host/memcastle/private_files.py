"""Write memcastle's own files: for their owner only, whole or not at all, one process at a time."""

import errno
import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from memcastle.model.errors import StoreFailed


def make_folder(path: Path) -> None:
    """Make `path` and any missing folders above it, each for its owner only."""
    if not path.is_dir():
        make_folder(path.parent)
        path.mkdir(mode=0o700, exist_ok=True)


def replace_file(path: Path, data: bytes | bytearray, mode: int = 0o600, *, scratch_suffix: str = "") -> None:
    """Replace the file at `path` with `data`, whole or not at all, by writing beside it and then renaming.

    `scratch_suffix` ends the name of the file beside it, so that one which a kill has left can be recognised.
    """
    import tempfile  # Every command loads this module, and most write no file.

    with coded_os_errors(path):
        make_folder(path.parent)
        handle, scratch = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.", suffix=scratch_suffix)
        try:
            with open(handle, "wb") as file:
                file.write(data)
                file.flush()
                os.fchmod(handle, mode)
                os.fsync(handle)
            os.replace(scratch, path)
        except BaseException:
            with suppress(OSError):
                os.unlink(scratch)
            raise
    _sync_folder(path.parent)


def _sync_folder(folder: Path) -> None:
    """Sync a folder, so that a rename in it outlasts a power cut.

    Some file systems cannot, and the rename is done either way.
    """
    with suppress(OSError):
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)


def take_lock(path: Path, *, wait: bool) -> int | None:
    """Lock the file at `path`, and return a descriptor that holds the lock until it is closed or its process dies.

    Without `wait`, return `None` if the lock is held already.
    """
    with coded_os_errors(path):
        make_folder(path.parent)
        handle = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
        operation = fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB
        try:
            fcntl.flock(handle, operation)
        except BlockingIOError:
            os.close(handle)
            return None
        except BaseException:
            os.close(handle)
            raise
        return handle


def is_locked(path: Path) -> bool:
    """Return whether a living process holds the lock. Those who only ask do not disturb each other."""
    with coded_os_errors(path):
        try:
            with path.open("rb") as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        except FileNotFoundError:
            pass
        return False


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Hold the lock at `path` during the block, after waiting for it if need be."""
    handle = take_lock(path, wait=True)
    assert handle is not None
    try:
        yield
    finally:
        os.close(handle)


@contextmanager
def coded_os_errors(path: Path) -> Iterator[None]:
    """Turn an `OSError` in the block into a `StoreFailed` about `path`, with a code and a way to fix it."""
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise disk_full(path) from None
        raise StoreFailed(
            "store::io", f"cannot use {error.filename or path}: {error.strerror}", "Check the path and its permissions."
        ) from None


def disk_full(path: Path) -> StoreFailed:
    """Return the error for a write to `path` that found no room."""
    return StoreFailed(
        "store::disk_full",
        f"there is no room left to write {path}",
        "Free some space and run the command again. What was saved before is intact.",
    )
