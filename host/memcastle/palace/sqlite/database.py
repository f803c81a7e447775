"""Open the palace's file, lend out connections, and give SQLite's errors codes."""

import os
import random
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import apsw

from memcastle.model import limits
from memcastle.model.errors import Conflict, StoreFailed
from memcastle.palace.sqlite import schema
from memcastle.private_files import disk_full, locked, make_folder, reporting

_FILE = "palace.db"
_HARMLESS = {".DS_Store", "lost+found", ".keep", ".gitkeep"}
_MEAN_NAP_SECS = 0.005
_PRAGMAS = """
    PRAGMA foreign_keys = ON;
    PRAGMA synchronous = FULL;
    PRAGMA cache_size = -16384;
    PRAGMA journal_size_limit = 67108864;
"""


class Database:
    def __init__(self, folder: Path, machine: str) -> None:
        self.folder = folder
        self._path, self._machine = folder / _FILE, machine
        self._idle: list[apsw.Connection] = []

    @contextmanager
    def reading(self) -> Iterator[apsw.Connection]:
        """One snapshot."""
        with self.connection(create=False) as db, _transaction(db, "BEGIN"):
            yield db

    @contextmanager
    def writing(self) -> Iterator[apsw.Connection]:
        with self.connection(create=True) as db, _transaction(db, "BEGIN IMMEDIATE"):
            yield db

    @contextmanager
    def connection(self, *, create: bool) -> Iterator[apsw.Connection]:
        with self._coding_errors():
            try:
                db = self._idle.pop()
            except IndexError:
                db = self._open(create)
            try:
                yield db
            finally:
                if db.filename:
                    self._idle.append(db)
                else:
                    db.close()

    def close(self) -> None:
        while self._idle:
            with suppress(apsw.Error):
                self._idle.pop().close(True)

    def _open(self, create: bool) -> apsw.Connection:
        with reporting(self.folder):
            if not self._exists():
                if not create:
                    schema.migrate(empty := apsw.Connection(":memory:"), self._machine)
                    return empty
                make_folder(self.folder)
                # SQLite gives its log the mode of this file.
                with suppress(FileExistsError):
                    os.close(os.open(self._path, os.O_CREAT | os.O_EXCL, 0o600))
        db = apsw.Connection(str(self._path), flags=apsw.SQLITE_OPEN_READWRITE)
        try:
            db.set_busy_handler(_wait_for_lock)
            if schema.needs_migration(db, self.folder):
                with locked(self.folder / "migration.lock"):
                    schema.migrate(db, self._machine)
            db.execute(_PRAGMAS).fetchall()
        except BaseException:
            db.close(True)
            raise
        return db

    def _exists(self) -> bool:
        try:
            names = set(os.listdir(self.folder)) - _HARMLESS
        except FileNotFoundError:
            return False
        if names and not self._path.exists():
            raise schema.foreign(self.folder)
        return bool(names)

    @contextmanager
    def _coding_errors(self) -> Iterator[None]:
        try:
            yield
        except apsw.FullError:
            raise disk_full(self._path) from None
        except (apsw.CorruptError, apsw.NotADBError) as error:
            raise StoreFailed(
                "palace::corrupt",
                f"{self._path} is damaged: {error}",
                "Restore it from a backup, or move its folder aside and mine again. "
                "`memcastle export` may still save part of it.",
            ) from None
        except (apsw.BusyError, apsw.LockedError):
            raise Conflict(
                "palace::busy",
                f"another process has held {self._path} for {limits.PALACE_BUSY_SECS} s",
                "Let it finish, or stop it, then run the command again.",
            ) from None
        except (
            apsw.IOError,
            apsw.CantOpenError,
            apsw.ReadOnlyError,
            apsw.PermissionsError,
        ) as error:
            raise StoreFailed(
                "store::io",
                f"cannot use {self._path}: {error}",
                "Check that its disk has free space and that you may write to its folder.",
            ) from None


@contextmanager
def _transaction(db: apsw.Connection, begin: str) -> Iterator[None]:
    try:
        db.execute(begin)
        yield
        db.execute("COMMIT")
    finally:
        if db.in_transaction:
            db.execute("ROLLBACK")


def _wait_for_lock(naps: int) -> bool:
    """Short naps find the gap between two pages of a mine, and let Ctrl-C through."""
    time.sleep(random.uniform(0, 2 * _MEAN_NAP_SECS))
    return naps * _MEAN_NAP_SECS < limits.PALACE_BUSY_SECS
