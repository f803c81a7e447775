"""Write an export into the user's folder, so that an interrupted one cannot pass for a whole one.

A marker file is made first and removed last. It names each file before that is written, so the next export can
replace an unfinished one without touching anything of the user's.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from memcastle.model.errors import Conflict
from memcastle.private_files import coded_os_errors, make_folder, take_lock

MARKER = "UNFINISHED-EXPORT.txt"

_EXPLANATION = b"""\
This export is not whole: it is still running, or it was interrupted.
Exporting into this folder again replaces the files below, and then removes this one.

"""


class ExportFolder:
    """A folder that an export is being written into."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def add(self, name: str, data: bytes) -> None:
        """Write a new file, which only its owner can read."""
        with (self._folder / MARKER).open("ab") as marker:
            marker.write(os.fsencode(name) + b"\n")
        path = self._folder / name
        make_folder(path.parent)
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        with open(descriptor, "wb") as file:
            file.write(data)


@contextmanager
def exporting_into(folder: Path) -> Iterator[ExportFolder]:
    """Take a folder that is new, empty or has an unfinished export. It stays marked unless the block ends well."""
    marker = folder / MARKER
    with coded_os_errors(folder):
        if folder.exists() and os.listdir(folder) and not marker.is_file():
            raise _refusal(f"{folder} is not empty")
        lock = take_lock(marker, wait=False)
        if lock is None:
            raise _refusal(f"another export is being written into {folder}")
        try:
            _clear_unfinished(folder)
            marker.write_bytes(_EXPLANATION)
            yield ExportFolder(folder)
            marker.unlink()
        finally:
            os.close(lock)


def _clear_unfinished(folder: Path) -> None:
    """Delete what an unfinished export wrote. If the folder has any other file, raise and delete nothing."""
    marker = folder / MARKER
    written = {folder / os.fsdecode(name) for name in marker.read_bytes().splitlines()}
    found = sorted(set(folder.rglob("*")) - {marker}, reverse=True)  # A folder comes after what is in it.
    files = [path for path in found if path.is_symlink() or not path.is_dir()]
    for path in files:
        if path not in written:
            raise _refusal(f"{folder} has an unfinished export, but also {path.relative_to(folder)}")
    for path in files:
        path.unlink()
    for path in found:
        if path.is_dir():
            path.rmdir()


def _refusal(message: str) -> Conflict:
    return Conflict("export::folder_not_empty", message, "Name a new or empty folder.")
