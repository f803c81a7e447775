"""Note what a listing rests on, so that another process can tell that it would come out the same.

A stamp is a digest of names, sizes and times. Checking one opens no file and parses no ignore rule, so it is safe
outside the sandbox's child.
"""

import hashlib
import marshal
import os
import stat
import time
from collections.abc import Sequence
from operator import itemgetter
from typing import NamedTuple, Self

UNREADABLE = 0
"""The mode of a file whose status cannot be read."""

# The tick of a file system's clock: if it keeps only whole seconds, and otherwise.
_COARSE_TICK_NS = 2_000_000_000
_FINE_TICK_NS = 20_000_000
_SECOND_NS = 1_000_000_000
_FORBIDDEN = "forbidden"  # The stamp of a file or a folder that this user may not read.
_MARSHAL_VERSION = 2  # Later ones do not always give the same bytes for the same value.

FileStatus = tuple[str, int, int, int, int]
"""A name, its mode, its size, and when it was modified and changed, in nanoseconds."""
_CHANGED = itemgetter(4)


class Contents(NamedTuple):
    """What lies directly in a folder, or what is at one path."""

    folders: list[str]
    """Only their names, since a folder's times also change with what is ignored in it."""
    files: list[FileStatus]
    """All that is no folder, links included."""
    read_at: int

    @property
    def last_change(self) -> int:
        return max(map(_CHANGED, self.files), default=0)

    def stamp(self) -> str:
        """Return a text that changes with the contents. The stamps of those that changed later sort later."""
        digest = hashlib.sha256(marshal.dumps((self.folders, self.files), _MARSHAL_VERSION)).hexdigest()
        return f"{self.last_change:020} {digest}"

    def has_settled(self) -> bool:
        """Return whether any write must change the stamp. One within the clock's tick could leave a file's times."""
        last_change = self.last_change
        tick = _FINE_TICK_NS if last_change % _SECOND_NS else _COARSE_TICK_NS
        return self.read_at - last_change > tick


def read_folder(folder: str) -> Contents:
    """Return the contents of a folder, and follow no link in it. Raises `OSError` if it cannot be listed."""
    contents = Contents([], [], time.time_ns())
    # With a descriptor, the system does not follow the whole path again for each child.
    handle = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        with os.scandir(handle) as children:
            for child in children:
                try:
                    if child.is_dir(follow_symlinks=False):
                        contents.folders.append(child.name)
                    else:
                        contents.files.append(file_status(child.name, child.stat(follow_symlinks=False)))
                except FileNotFoundError:
                    pass
                except OSError:
                    contents.files.append((child.name, UNREADABLE, 0, 0, 0))
    finally:
        os.close(handle)
    return contents


def file_status(name: str, status: os.stat_result) -> FileStatus:
    """Return what a listing needs of a file's status."""
    return name, status.st_mode, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _read_path(path: str) -> Contents:
    contents = Contents([], [], time.time_ns())
    try:
        status = os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return contents
    except OSError:
        contents.files.append((path, UNREADABLE, 0, 0, 0))
        return contents
    if stat.S_ISDIR(status.st_mode):
        contents.folders.append(path)
    else:
        contents.files.append(file_status(path, status))
    return contents


def _is_forbidden(path: str) -> bool:
    return os.path.lexists(path) and not os.access(path, os.R_OK)


def _has_stamp(path: str, stamp: str) -> bool:
    if stamp == _FORBIDDEN:
        return _is_forbidden(path)
    try:
        contents = read_folder(path) if path.endswith("/") else _read_path(path)
    except OSError:
        return False
    return contents.stamp() == stamp


class Stamps:
    """The stamps of the folders that were entered, and of single paths such as the ignore files above them.

    A folder's key ends in `/`, and its stamp covers all that lies directly in it.
    """

    def __init__(self, by_path: dict[str, str] | None = None) -> None:
        self.by_path = by_path or {}
        self.are_reliable = True
        """False if the listing could change although no stamp does, as after an error or a very recent write."""

    def note(self, path: str, contents: Contents) -> None:
        """Keep the stamp of what was read at a path."""
        if not contents.has_settled():
            self.are_reliable = False
        self._put(path, contents.stamp())

    def note_path(self, path: str) -> None:
        """Stamp one path, which need not exist. Call this before reading it."""
        self.note(path, _read_path(path))

    def note_failure(self, path: str) -> None:
        """Note that a file or a folder could not be read. Only a lack of permission can be checked again."""
        if _is_forbidden(path):
            self._put(path, _FORBIDDEN)
        else:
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
        is_stamped = any(self.by_path.get(key, _FORBIDDEN) != _FORBIDDEN for key in (path, folder))
        return is_stamped and not os.path.islink(path)

    def still_hold(self) -> bool:
        """Return whether every folder and path still has its stamp."""
        # What changed last is the likeliest to have changed again.
        latest_first = sorted(self.by_path.items(), key=itemgetter(1), reverse=True)
        return all(_has_stamp(path, stamp) for path, stamp in latest_first)
