"""Open the palace's file, lend out connections, and give SQLite's errors codes."""

import os
import random
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import apsw

from memcastle.model import limits
from memcastle.model.errors import Conflict, StoreFailed
from memcastle.model.status import Schema
from memcastle.palace.sql.changes import save_changes
from memcastle.palace.sql.dialect import Database, Session, batches
from memcastle.palace.sql.facts import fact, set_fact
from memcastle.palace.sqlite import schema
from memcastle.palace.sqlite.session import SqliteSession
from memcastle.palace.sqlite.vectors import UsearchIndex
from memcastle.palace.sqlite.words import Fts5Index
from memcastle.private_files import coded_os_errors, disk_full, locked, make_folder

_FILE = "palace.db"
_HARMLESS = {".DS_Store", "lost+found", ".keep", ".gitkeep"}
_MEAN_NAP_SECS = 0.005
_IDLE_CONNECTIONS = 2  # Each keeps its cache, so those of a burst are closed.
_PRAGMAS = """
    PRAGMA foreign_keys = ON;
    PRAGMA synchronous = FULL;
    PRAGMA cache_size = -16384;
    PRAGMA journal_size_limit = 67108864;
"""


class SqliteDatabase(Database):
    backend, is_shared = "sqlite", False
    vectors: UsearchIndex

    def __init__(self, folder: Path, machine: str) -> None:
        self.folder, self.location = folder, str(folder)
        self.words, self.vectors = Fts5Index(), UsearchIndex(self)
        self._path, self._machine = folder / _FILE, machine
        self._idle: list[apsw.Connection] = []

    @contextmanager
    def reading(self) -> Iterator[Session]:
        with self._connection(create=False) as db, _transaction(db, "BEGIN"):
            yield SqliteSession(self, db)

    @contextmanager
    def writing(self) -> Iterator[Session]:
        with self._connection(create=True) as db, _transaction(db, "BEGIN IMMEDIATE"):
            yield (session := SqliteSession(self, db))
            save_changes(session)

    def has_tags(self, tags: str) -> str:
        return f"NOT EXISTS (SELECT value FROM json_each(:{tags}) EXCEPT SELECT value FROM json_each(d.tags))"

    def has_metadata(self, path: str, value: str) -> str:
        return f"""EXISTS (SELECT 1 FROM json_each(d.metadata, :{path}) WHERE typeof(key) != 'text'
            AND lower(iif(type IN ('true', 'false', 'null'), type, atom)) = :{value})"""

    def machine(self, db: Session) -> str:
        """The one that made the palace, so that it files no path twice after a move to another."""
        return str(fact(db, "machine"))

    def adopt_machine(self, db: Session, id: str, name: str) -> None:
        if not db.value("SELECT 1 FROM sources WHERE machine IS NOT NULL"):
            set_fact(db, "machine", name)

    def schema(self) -> Schema:
        with self._coding_errors(), coded_os_errors(self.folder):
            if not self._exists():
                return schema.state(None, self.folder)
            with closing(apsw.Connection(str(self._path), flags=apsw.SQLITE_OPEN_READWRITE)) as db:
                db.set_busy_handler(_wait_for_lock)
                return schema.state(db, self.folder)

    def scrub(self) -> None:
        """Deleted bytes linger in index segments, in free space and in the log."""
        with self._connection(create=False) as db:
            db.execute("INSERT INTO words (words) VALUES ('optimize')")
            db.execute("VACUUM")
            _empty_log(db)

    def faults(self) -> dict[str, str]:
        faults = {}
        with self._connection(create=False) as db:
            try:
                said = [line for (line,) in db.execute("PRAGMA integrity_check(5)") if line != "ok"]
            except (apsw.CorruptError, apsw.SQLError) as error:
                said = [str(error)]
        for line in map(str, said):
            check = "words" if _is_about_words(line) else "storage"
            faults[check] = f"SQLite reports: {line}"
        if "storage" not in faults and (fault := self.vectors.fault()):
            faults["vectors"] = fault
        return faults

    def reindex(self, db: Session) -> None:
        db.run("REINDEX")
        for rows in batches(db.column("SELECT drawer FROM texts"), 500):
            for row, data in db.rows(
                "SELECT drawer, CAST(content AS BLOB) FROM texts WHERE drawer IN :rows", rows=rows
            ):
                if (text := data.decode(errors="replace")).encode() != data:
                    db.run("UPDATE texts SET content = :text WHERE drawer = :row", text=text, row=row)

    @contextmanager
    def _connection(self, *, create: bool) -> Iterator[apsw.Connection]:
        with self._coding_errors():
            try:
                db = self._idle.pop()
            except IndexError:
                db = self._open(create)
            try:
                yield db
            finally:
                if db.filename and len(self._idle) < _IDLE_CONNECTIONS:
                    self._idle.append(db)
                else:
                    db.close()

    def close(self) -> None:
        while self._idle:
            with suppress(apsw.Error):
                self._idle.pop().close(True)

    def _open(self, create: bool) -> apsw.Connection:
        with coded_os_errors(self.folder):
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
            if schema.state(db, self.folder).pending:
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
        except (apsw.CorruptError, apsw.NotADBError, apsw.SQLError, UnicodeDecodeError) as error:
            if isinstance(error, apsw.SQLError) and not _is_about_words(str(error)):
                raise
            raise StoreFailed(
                "palace::corrupt",
                f"{self._path} is damaged: {error}",
                "`memcastle repair --apply` mends its indexes. If that fails, restore it from a backup, "
                "or move its folder aside and mine again; `memcastle export` may still save part of it.",
            ) from None
        except (apsw.BusyError, apsw.LockedError):
            raise Conflict(
                "palace::busy",
                f"another process has held {self._path} for {limits.PALACE_BUSY_SECS} s",
                "Let it finish, or stop it, then run the command again.",
            ) from None
        except (apsw.IOError, apsw.CantOpenError, apsw.ReadOnlyError, apsw.PermissionsError) as error:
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


def _is_about_words(complaint: str) -> bool:
    return any(sign in complaint.lower() for sign in ("fts5", "words", "vtable"))


def _empty_log(db: apsw.Connection) -> None:
    """SQLite waits for readers and writers here, but not for another process's checkpoint."""
    deadline = time.monotonic() + limits.PALACE_BUSY_SECS
    while db.execute("PRAGMA wal_checkpoint(TRUNCATE)").get[0]:
        if time.monotonic() > deadline:
            raise Conflict(
                "palace::busy",
                "the text is forgotten, but a process that is still reading keeps it in the palace's log",
                "Let that process finish, then run the command again.",
            )
        time.sleep(0.01)
