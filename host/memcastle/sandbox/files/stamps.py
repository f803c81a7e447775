"""Note what a listing rests on, so that another process can tell that it would come out the same.

A stamp is a digest of names, sizes and times. Checking one opens no file and parses no ignore rule, so it is safe
outside the sandbox's child.
"""

import hashlib
import marshal
import os
import stat
import time
from collections.abc import Iterable, Sequence
from typing import Self

# The tick of a file system's clock: if it keeps only whole seconds, and otherwise.
_COARSE_TICK_NS = 2_000_000_000
_FINE_TICK_NS = 20_000_000
_SECOND_NS = 1_000_000_000
_MARSHAL_VERSION = 2  # Later ones do not always give the same bytes for the same value.

_File = tuple[str, int, int, int, int]
"""A name, its mode, its size, and when it was modified and changed."""
_Contents = tuple[list[str], list[_File]]
"""The names of some folders, and all else with its status. The times of a folder would tell of ignored files too."""


class Stamps:
    """The stamps of the folders that were entered, and of single paths such as the ignore files above them.

    A folder's key ends in `/`, and its stamp covers all that lies directly in it.
    """

    def __init__(self, by_path: dict[str, str] | None = None) -> None:
        self.by_path = by_path or {}
        self.are_reliable = True
        """False if the listing could change although no stamp does, as after an error or a very recent write."""

    def note_folder(self, folder: str, children: Iterable["os.DirEntry[str]"]) -> None:
        """Stamp a folder. Its children keep the status that is read here, and so are listed with it."""
        now = time.time_ns()
        try:
            self._note(folder, _folder_contents(children), now)
        except OSError:
            self.are_reliable = False

    def note_path(self, path: str) -> None:
        """Stamp one path, which need not exist. Call this before reading it."""
        now = time.time_ns()
        try:
            self._note(path, _path_contents(path), now)
        except OSError:
            self.are_reliable = False

    def note_root(self, root: str, ignore_files: Sequence[str]) -> None:
        """Stamp the root of a listing, the way to it, and whatever above it could hold ignore rules for it."""
        path = root
        while path != "/":
            self.note_path(path)
            path = os.path.dirname(path)
            if ignore_files:
                for name in (".git", ".git/info/exclude", *ignore_files):
                    self.note_path(os.path.join(path, name))

    def _note(self, path: str, contents: _Contents, now: int) -> None:
        _, files = contents
        last_change = max((changed for _, _, _, _, changed in files), default=0)
        tick = _FINE_TICK_NS if last_change % _SECOND_NS else _COARSE_TICK_NS
        if now - last_change <= tick:  # The file could be written again, and keep its times.
            self.are_reliable = False
        self._put(path, _digest(contents))

    def _put(self, path: str, stamp: str) -> None:
        if self.by_path.setdefault(path, stamp) != stamp:
            self.are_reliable = False

    def add(self, other: Self) -> None:
        """Take in the stamps of another listing."""
        self.are_reliable &= other.are_reliable
        for path, stamp in other.by_path.items():
            self._put(path, stamp)

    def cover(self, path: str) -> bool:
        """Return whether a change to the file at `path` would change a stamp. That is never so through a link."""
        folder = os.path.dirname(path).rstrip("/") + "/"
        is_stamped = path in self.by_path or folder in self.by_path
        return is_stamped and not os.path.islink(path)

    def still_hold(self) -> bool:
        """Return whether every folder and path still has its stamp."""
        try:
            return all(_digest(_contents_now(path)) == stamp for path, stamp in self.by_path.items())
        except OSError:
            return False


def _contents_now(path: str) -> _Contents:
    if not path.endswith("/"):
        return _path_contents(path)
    # With a descriptor, the system does not follow the whole path again for each child.
    handle = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
    try:
        with os.scandir(handle) as children:
            return _folder_contents(children)
    finally:
        os.close(handle)


def _folder_contents(children: Iterable["os.DirEntry[str]"]) -> _Contents:
    folders = []
    files = []
    for child in children:
        if child.is_dir(follow_symlinks=False):
            folders.append(child.name)
        else:
            files.append(_file(child.name, child.stat(follow_symlinks=False)))
    return folders, files


def _path_contents(path: str) -> _Contents:
    try:
        status = os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return [], []
    if stat.S_ISDIR(status.st_mode):
        return [path], []
    return [], [_file(path, status)]


def _file(name: str, status: os.stat_result) -> _File:
    return name, status.st_mode, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _digest(contents: _Contents) -> str:
    return hashlib.sha256(marshal.dumps(contents, _MARSHAL_VERSION)).hexdigest()
