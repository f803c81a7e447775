"""Read a palace whose disk takes no writes, because it is read-only or full.

Even to read a file in WAL mode, SQLite writes beside it: a log, and an index of the log that readers and writers
share. Here it is told to do without. A palace that needs migrating is read through a migrated copy that has no name.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

import apsw

from memcastle.model import limits
from memcastle.model.errors import Conflict, StoreFailed, has_code
from memcastle.palace.sqlite import schema
from memcastle.private_files import disk_full

WRITE_ERRORS = (apsw.IOError, apsw.CantOpenError, apsw.ReadOnlyError, apsw.PermissionsError, apsw.FullError)
"""How SQLite may report that it cannot write."""

_FULL_BYTES = 64 * limits.KIB  # With less room than this, the log's index and one page of the log do not fit.
_COPY_CACHE_KIB = 32_768  # A copy that is smaller than this stays in memory.

_Stamp = list[tuple[int, int, int] | None]


def why_unwritable(path: Path) -> StoreFailed | None:
    """Return the error that says why the palace's file cannot be written, or `None` if nothing is seen to stop it."""
    try:
        disk = os.statvfs(path.parent)
    except OSError:
        return None
    if os.path.exists(path) and not os.access(path, os.R_OK):
        return StoreFailed("store::io", f"you may not read {path}", "Correct its owner or permissions.")
    way_out = "It can still be searched and exported. To change it, {}, or copy its folder and name that with --palace."
    if disk.f_flag & os.ST_RDONLY:
        message = f"cannot write to {path}, since its file system is read-only"
        return StoreFailed("store::io", message, way_out.format("mount that for writing"))
    for each in (path.parent, path, _beside(path, "wal"), _beside(path, "shm")):
        if os.path.exists(each) and not os.access(each, os.W_OK):
            message = f"cannot write to the palace, since {each} is read-only for you"
            return StoreFailed("store::io", message, way_out.format("correct its owner or permissions"))
    # A file system that reports no total does not count its blocks, or its files.
    has_no_blocks = disk.f_blocks > 0 and disk.f_bavail * disk.f_frsize < _FULL_BYTES
    has_no_files = disk.f_files > 0 and disk.f_favail == 0
    return disk_full(path) if has_no_blocks or has_no_files else None


class ReadOnlyPalace:
    """Lends connections that read a palace's file and write nothing beside it."""

    def __init__(self, path: Path, migrate: Callable[[apsw.Connection], None]) -> None:
        self._path = path
        self._migrate = migrate
        self._idle_copies: list[tuple[_Stamp, apsw.Connection]] = []

    def try_first(self, open_in_place: Callable[[], apsw.Connection]) -> apsw.Connection | None:
        """Open the palace in the usual way. Return `None` if that needs a write that fails: use `connection` then."""
        if any(stamp == self._stamp() for stamp, _ in list(self._idle_copies)):
            return None  # Its migration has failed already, and trying for each read would fill the disk each time.
        try:
            return open_in_place()
        except WRITE_ERRORS:
            return None
        except StoreFailed as error:
            could_not_lock = has_code(error, "store::io") or has_code(error, "store::disk_full")
            if could_not_lock and os.access(self._path, os.R_OK):  # A migration makes a lock file.
                return None
            raise

    @contextmanager
    def connection(self) -> Iterator[apsw.Connection]:
        """Lend a connection to the palace or, if that has an older schema, to a migrated copy of it."""
        stamp = self._stamp()
        copy = self._take_copy(stamp)
        if copy is None:
            with self.unmigrated() as db:
                if not schema.state(db, self._path.parent).pending:
                    yield db
                    return
                copy = self._migrated_copy(db)
        try:
            yield copy
        finally:
            self._idle_copies.append((stamp, copy))

    @contextmanager
    def unmigrated(self) -> Iterator[apsw.Connection]:
        """Lend a connection to the file as it is. It is never kept, since the disk may take writes again."""
        has_log = _beside(self._path, "wal").exists()
        if has_log and _beside(self._path, "shm").exists():
            # SQLite takes its usual locks on the index, and builds its own in memory if no writer keeps that one up.
            with closing(self._open("readonly_shm=1")) as db:
                yield db
            return
        # Without those files no process has the palace open, and there is nothing to lock. One that may write could
        # still open it meanwhile, through another mount or as another user.
        before = self._stamp()
        try:
            # An immutable file is read without its log. In exclusive mode, the log's index is kept in memory.
            with closing(self._open("vfs=unix-none" if has_log else "immutable=1")) as db:
                db.pragma("locking_mode", "exclusive")
                yield db
        except apsw.Error:
            self._check_unchanged(before)  # A page that changed under the reader looks like damage.
            raise
        self._check_unchanged(before)

    def close(self) -> None:
        while self._idle_copies:
            _, copy = self._idle_copies.pop()
            copy.close(force=True)

    def _open(self, parameter: str) -> apsw.Connection:
        uri = f"file:{quote(os.fsencode(self._path))}?{parameter}"
        db = apsw.Connection(uri, flags=apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI)
        db.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1)  # Or else closing may delete the log.
        db.set_busy_timeout(limits.PALACE_BUSY_SECS * 1_000)
        db.pragma("temp_store", "memory")  # A large sort would go to the temporary folder, which may be as full.
        return db

    def _take_copy(self, stamp: _Stamp) -> apsw.Connection | None:
        """Return an idle copy of the palace as it now is, and close those that are out of date."""
        with suppress(IndexError):
            while True:
                copied_at, copy = self._idle_copies.pop()
                if copied_at == stamp:
                    return copy
                copy.close()
        return None

    def _migrated_copy(self, db: apsw.Connection) -> apsw.Connection:
        copy = apsw.Connection("")  # SQLite keeps what outgrows the cache in a temporary file without a name.
        try:
            copy.pragma("page_size", db.pragma("page_size"))
            copy.pragma("cache_size", -_COPY_CACHE_KIB)
            with copy.backup("main", db, "main") as backup:
                backup.step()
            self._migrate(copy)
        except WRITE_ERRORS as error:
            copy.close(force=True)
            raise StoreFailed(
                "store::io",
                f"{self._path} is from an earlier memcastle, and its disk is read-only or full, so it cannot be "
                f"migrated there. Nor could a copy be made in the temporary folder: {error}",
                "Set TMPDIR to a folder with room for the palace, or copy its folder and name that with --palace.",
            ) from None
        copy.pragma("query_only", True)  # A write to the copy would seem to succeed, and be lost.
        return copy

    def _check_unchanged(self, before: _Stamp) -> None:
        if self._stamp()[0] != before[0]:  # A log that only grows disturbs no reader.
            raise Conflict(
                "palace::busy",
                f"another process wrote to {self._path} while this one, which cannot lock it, was reading",
                "Run the command again.",
            )

    def _stamp(self) -> _Stamp:
        """Return what changes with every write, for the file and for its log."""
        return [_file_stamp(self._path), _file_stamp(_beside(self._path, "wal"))]


def _file_stamp(path: Path) -> tuple[int, int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


def _beside(path: Path, suffix: str) -> Path:
    return path.with_name(f"{path.name}-{suffix}")
