"""Write memcastle's own files: for their owner only, whole or not at all, one process at a time."""

import errno
import fcntl
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from memcastle.model.errors import StoreFailed


def make_folder(path: Path) -> None:
    if not path.is_dir():
        make_folder(path.parent)
        path.mkdir(mode=0o700, exist_ok=True)


def replace_file(path: Path, data: bytes | bytearray, mode: int = 0o600) -> None:
    """Write beside the target, then rename."""
    with coded_os_errors(path):
        make_folder(path.parent)
        handle, scratch = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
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
    """So that a rename outlasts a power cut. Some file systems cannot, and the rename is done either way."""
    with suppress(OSError):
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)


def take_lock(path: Path, *, wait: bool) -> int | None:
    """A descriptor that holds the lock until it is closed, or its process dies."""
    with coded_os_errors(path):
        make_folder(path.parent)
        handle = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
        try:
            fcntl.flock(handle, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        except BaseException as error:
            os.close(handle)
            if isinstance(error, BlockingIOError):
                return None
            raise
        return handle


def is_locked(path: Path) -> bool:
    """Whether a living process holds the lock. Those who only ask do not disturb each other."""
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
    handle = take_lock(path, wait=True)
    assert handle is not None
    try:
        yield
    finally:
        os.close(handle)


@contextmanager
def coded_os_errors(path: Path) -> Iterator[None]:
    """Turn the system's errors about `path` into coded ones."""
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise disk_full(path) from None
        raise StoreFailed(
            "store::io", f"cannot use {error.filename or path}: {error.strerror}", "Check the path and its permissions."
        ) from None


def disk_full(path: Path) -> StoreFailed:
    return StoreFailed(
        "store::disk_full",
        f"there is no room left to write {path}",
        "Free some space and run the command again. What was saved before is intact.",
    )
