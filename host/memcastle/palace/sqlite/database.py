"""Open the palace's file, pool connections to it, and translate SQLite's errors into memcastle's."""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import apsw

from memcastle.model import limits
from memcastle.model.errors import Conflict, StoreFailed
from memcastle.model.scrubbing import DiskSpace
from memcastle.model.status import Schema
from memcastle.palace.sql.changes import save_changes
from memcastle.palace.sql.dialect import Database, Session, WaitUntil, batches
from memcastle.palace.sql.facts import get_fact, set_fact
from memcastle.palace.sql.moments import update_moments
from memcastle.palace.sql.waiting import IMPORT_LOCK, name_writer
from memcastle.palace.sqlite import schema, scrubbing
from memcastle.palace.sqlite.read_only import WRITE_ERRORS, ReadOnlyPalace, why_unwritable
from memcastle.palace.sqlite.session import SqliteSession
from memcastle.palace.sqlite.vectors import SignIndex, delete_old_index, renew_index
from memcastle.palace.sqlite.words import Fts5Index
from memcastle.palace.sqlite.write_queue import IMPORT_LOCK_FILE, Waiter, is_importing
from memcastle.private_files import coded_os_errors, disk_full, locked, make_folder

_FILE_NAME = "palace.db"
_IGNORED_NAMES = {".DS_Store", "lost+found", ".keep", ".gitkeep"}  # A folder that has only these counts as empty.
_MEAN_LOCK_POLL_SECS = 0.005
_MAX_IDLE_CONNECTIONS = 2  # Each keeps its cache, so those of a burst are closed.
_BATCH_SIZE = 500

# What each new connection runs. It gets a cache of 16 MiB, and cuts the log back to 64 MiB.
_PRAGMAS = """
    PRAGMA foreign_keys = ON;
    PRAGMA synchronous = FULL;
    PRAGMA cache_size = -16384;
    PRAGMA journal_size_limit = 67108864;
"""

# Texts as bytes, which can be read even if they are not valid UTF-8.
_TEXTS_AS_BYTES = "SELECT drawer, CAST(content AS BLOB) FROM texts WHERE drawer IN :rows"


class SqliteDatabase(Database):
    """An SQLite file in WAL mode, and a small pool of connections to it that threads share."""

    backend = "sqlite"
    is_shared = False
    vectors: SignIndex

    def __init__(self, folder: Path, machine: str) -> None:
        self.folder = folder
        self.location = str(folder)
        self.words = Fts5Index()
        self.vectors = SignIndex(self)
        self._path = folder / _FILE_NAME
        self._machine = machine
        self._idle: list[apsw.Connection] = []
        self._writing_sessions: set[Session] = set()
        self._read_only = ReadOnlyPalace(self._path, self._migrate)

    @contextmanager
    def reading(self) -> Iterator[Session]:
        with self._connection(create=False) as db, _transaction(db):
            db.execute("BEGIN")
            yield SqliteSession(self, db)

    @contextmanager
    def writing(self) -> Iterator[Session]:
        with self._connection(create=True) as db, ExitStack() as held, _transaction(db):
            self._begin_writing(db)
            schema.check_version(db, self.folder)  # Another process may have migrated since this one connected.
            session = _WritingSession(self, db, held)
            self._writing_sessions.add(session)
            held.callback(self._writing_sessions.remove, session)
            yield session
            update_moments(session)
            save_changes(session)

    def _begin_writing(self, db: apsw.Connection) -> None:
        """Take the write lock, after every writer that has waited longer."""
        with closing(Waiter(self.folder)) as waiter:

            def wait(earlier_calls: int = 0) -> bool:
                # A job's heartbeat need not tell the user that it waits for the job.
                return waiter.wait(quietly=bool(self._writing_sessions))

            if not waiter.is_first():
                wait()
            db.set_busy_handler(wait)
            try:
                db.execute("BEGIN IMMEDIATE")
            finally:
                db.set_busy_handler(_wait_for_lock)

    @contextmanager
    def read_only_connection(self) -> Iterator[apsw.Connection]:
        """Lend a connection that cannot change the palace's file. It may be altered, so close this database after."""
        with self._connection(create=False) as db:
            if not db.filename or db.readonly("main"):  # An empty palace, a migrated copy, or an unwritable disk.
                yield db
                return
            with closing(apsw.Connection(db.filename, flags=apsw.SQLITE_OPEN_READONLY)) as reader:
                reader.set_busy_handler(_wait_for_lock)
                yield reader

    def has_tags(self, tags: str) -> str:
        return f"NOT EXISTS (SELECT value FROM json_each(:{tags}) EXCEPT SELECT value FROM json_each(d.tags))"

    def each_tag(self) -> str:
        return "json_each(d.tags)"

    def has_metadata(self, path: str, value: str) -> str:
        # This matches a lone value or an item of a list, but no member of an object, whose key is a text.
        # JSON's `true`, `false` and `null` are compared by their names.
        return f"""EXISTS (SELECT 1 FROM json_each(d.metadata, :{path}) WHERE typeof(key) != 'text'
            AND lower(iif(type IN ('true', 'false', 'null'), type, atom)) = :{value})"""

    def machine(self, db: Session) -> str:
        """Return the machine that made the palace, so that no path is filed twice after a move to another."""
        return str(get_fact(db, "machine"))

    def adopt_machine(self, db: Session, id: str, name: str) -> None:
        """Take over the name in the export, unless this palace has filed paths under its own already."""
        if not db.value("SELECT 1 FROM sources WHERE machine IS NOT NULL"):
            set_fact(db, "machine", name)

    def schema(self) -> Schema:
        """Return the state of the schema. This uses a connection of its own, since a pooled one would migrate."""
        with self._translating_errors(), coded_os_errors(self.folder):
            if not self._exists():
                return schema.state(None, self.folder)
            with suppress(*WRITE_ERRORS), ExitStack() as unless_kept:
                db = apsw.Connection(str(self._path), flags=apsw.SQLITE_OPEN_READWRITE)
                unless_kept.callback(db.close)
                db.set_busy_handler(_wait_for_lock)
                state = schema.state(db, self.folder)
                if not state.pending and not self._idle:  # A hook reads next, and would have to open the file again.
                    db.execute(_PRAGMAS).fetchall()
                    unless_kept.pop_all()
                    self._idle.append(db)
                return state
            with self._read_only.unmigrated() as db:
                return schema.state(db, self.folder)

    def scrub(self, wait_until: WaitUntil) -> None:
        """Erase deleted bytes from the vector index, the file and the log."""
        # While a reader is in the way, rewriting the file would only add a copy of it to the log.
        self._truncate_log(wait_until)
        with self.writing() as session:
            renew_index(session)
        delete_old_index(self.folder)
        try:
            with self._connection(create=False) as db:
                scrubbing.rewrite_file(db)
        except StoreFailed:
            with suppress(StoreFailed):  # The log may have taken all the space that was free, so give that back.
                self._truncate_log(lambda attempt: attempt())
            raise
        self._truncate_log(wait_until)

    def _truncate_log(self, wait_until: WaitUntil) -> None:
        with self._connection(create=False) as db:
            try:
                wait_until(scrubbing.LogTruncation(db).attempt)
            finally:
                db.set_busy_handler(_wait_for_lock)

    def space_to_scrub(self) -> DiskSpace:
        with self._connection(create=False) as db, coded_os_errors(self.folder):
            disk = os.statvfs(self.folder)
            return DiskSpace(needed=scrubbing.bytes_to_rewrite(db), free=disk.f_bavail * disk.f_frsize)

    def size(self) -> int:
        size = 0
        with coded_os_errors(self.folder):
            for path in [self._path, self.folder / f"{_FILE_NAME}-wal"]:
                with suppress(FileNotFoundError):
                    size += path.stat().st_size
        return size

    def check_integrity(self) -> dict[str, str]:
        with self._connection(create=False) as db:
            try:
                complaints = [str(line) for (line,) in db.execute("PRAGMA integrity_check(5)") if line != "ok"]
            except (apsw.CorruptError, apsw.SQLError) as error:
                complaints = [str(error)]
        problems = {}
        for complaint in complaints:
            check = "words" if _is_about_word_index(complaint) else "storage"
            problems[check] = f"SQLite reports: {complaint}"
        if "storage" not in problems:
            vector_problem = self.vectors.find_problem()
            if vector_problem:
                problems["vectors"] = vector_problem
        return problems

    def reindex(self, db: Session) -> None:
        """Build the indexes again, and replace any bytes of a text that are not valid UTF-8."""
        db.run("REINDEX")
        for rows in batches(db.column("SELECT drawer FROM texts"), _BATCH_SIZE):
            for row, data in db.rows(_TEXTS_AS_BYTES, rows=rows):
                text = data.decode(errors="replace")
                if text.encode() != data:
                    db.run("UPDATE texts SET content = :text WHERE drawer = :row", text=text, row=row)

    @contextmanager
    def _connection(self, *, create: bool) -> Iterator[apsw.Connection]:
        """Lend a connection from the pool, or a new one. SQLite's errors leave the block as `MemcastleError`s."""
        with self._translating_errors():
            db: apsw.Connection | None
            try:
                db = self._idle.pop()
            except IndexError:
                db = self._open(create) if create else self._read_only.try_first(lambda: self._open(create))
            if db is None:
                with self._read_only.connection() as read_only:
                    yield read_only
                return
            try:
                yield db
            finally:
                # One without a file stands in for a palace that may exist by the next call, so it is not kept.
                if db.filename and len(self._idle) < _MAX_IDLE_CONNECTIONS:
                    self._idle.append(db)
                else:
                    db.close()

    def close(self) -> None:
        self._read_only.close()
        while self._idle:
            with suppress(apsw.Error):
                self._idle.pop().close(force=True)

    def _open(self, create: bool) -> apsw.Connection:
        """Open and migrate the file. If there is none, create it, or else return an empty palace in memory."""
        with coded_os_errors(self.folder):
            if not self._exists():
                if not create:
                    empty = apsw.Connection(":memory:")
                    self._migrate(empty)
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
                    self._migrate(db)
                with suppress(StoreFailed):  # A scrub tries again, and does report a failure.
                    delete_old_index(self.folder)
            db.execute(_PRAGMAS).fetchall()
        except BaseException:
            db.close(force=True)
            raise
        return db

    def _migrate(self, db: apsw.Connection) -> None:
        schema.migrate(db, self, self._machine)

    def _exists(self) -> bool:
        """Return whether the palace has been created. Raise if its folder holds other things instead."""
        try:
            names = set(os.listdir(self.folder)) - _IGNORED_NAMES
        except FileNotFoundError:
            return False
        if names and not self._path.exists():
            raise schema.not_a_palace(self.folder)
        return bool(names)

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        try:
            yield
        except apsw.FullError:
            raise disk_full(self._path) from None
        except (apsw.CorruptError, apsw.NotADBError, apsw.SQLError, UnicodeDecodeError) as error:
            # A damaged word index shows as an SQL error. Any other SQL error is a mistake in a statement.
            if isinstance(error, apsw.SQLError) and not _is_about_word_index(str(error)):
                raise
            raise StoreFailed(
                "palace::corrupt",
                f"{self._path} is damaged: {error}",
                "`memcastle repair --apply` mends its indexes. If that fails, restore it from a backup, "
                "or move its folder aside and mine again; `memcastle export` may still save part of it.",
            ) from None
        except (apsw.BusyError, apsw.LockedError):
            holder = name_writer(is_import=is_importing(self.folder))
            raise Conflict(
                "palace::busy",
                f"{holder} has held {self._path} for {limits.PALACE_BUSY_SECS} s",
                "Let it finish, or stop it, then run the command again.",
            ) from None
        except (apsw.IOError, apsw.CantOpenError, apsw.ReadOnlyError, apsw.PermissionsError) as error:
            raise why_unwritable(self._path) or StoreFailed(
                "store::io",
                f"cannot use {self._path}: {error}",
                "Check that its disk has free space and that you may write to its folder.",
            ) from None


class _WritingSession(SqliteSession):
    """A transaction that has the write lock, and lets its waiters see if it is an import."""

    def __init__(self, database: Database, connection: apsw.Connection, held: ExitStack) -> None:
        super().__init__(database, connection)
        self._held = held

    def lock(self, name: str, *, shared: bool = False) -> None:
        if name == IMPORT_LOCK and not shared:
            self._held.enter_context(locked(self.database.folder / IMPORT_LOCK_FILE))


@contextmanager
def _transaction(db: apsw.Connection) -> Iterator[None]:
    """Commit the transaction that the block begins, or roll it back if the block raises."""
    try:
        yield
        db.execute("COMMIT")
    finally:
        if db.in_transaction:
            db.execute("ROLLBACK")


def _wait_for_lock(earlier_calls: int) -> bool:
    """Sleep briefly, and return whether SQLite should try for the lock again. Short sleeps let Ctrl-C through.

    This is the busy handler for all but the start of a writing transaction, which queues.
    """
    import random  # Most commands never wait.

    time.sleep(random.uniform(0, 2 * _MEAN_LOCK_POLL_SECS))
    return earlier_calls * _MEAN_LOCK_POLL_SECS < limits.PALACE_BUSY_SECS


def _is_about_word_index(complaint: str) -> bool:
    return any(sign in complaint.lower() for sign in ("fts5", "words", "vtable"))
