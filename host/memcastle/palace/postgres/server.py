"""Lend out connections, outlast a restart of the server, and give its errors codes."""

import logging
import random
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import psycopg
from psycopg import errors

from memcastle.model import limits
from memcastle.model.errors import Conflict, MemcastleError, StoreFailed, has_code
from memcastle.model.jobs import process_name
from memcastle.palace.postgres.address import read_url, shown

Connection = psycopg.Connection[Any]
T = TypeVar("T")

SET_UP = f"""
    SELECT set_config('search_path', concat_ws(', ', 'memcastle', (
        SELECT extnamespace::regnamespace::text FROM pg_extension WHERE extname = 'vector'
    )), false);
    SET lock_timeout = '{limits.PALACE_BUSY_SECS}s';
    SET jit = off
"""
_DEFAULTS = {"connect_timeout": "10", "keepalives_idle": "30", "keepalives_interval": "10", "keepalives_count": "3"}
_IDLE_CONNECTIONS = 4
_LONGEST_NAP_SECS = 0.5
# Two transactions met, and the second will find the first one's work when it runs again.
_CLASHES = (errors.DeadlockDetected, errors.SerializationFailure, errors.UniqueViolation)
_CLASH_TRIES, _QUIET_TRIES = 5, 20
log = logging.getLogger("memcastle")
logging.getLogger("psycopg").setLevel(logging.CRITICAL)  # It warns of lost connections, which are dealt with here.


class Server:
    def __init__(self, url: str) -> None:
        self._given = read_url(url)
        self.location = shown(self._given)
        self._idle: list[Connection] = []
        self._has_answered = self._is_closed = False

    @property
    def parameters(self) -> dict[str, Any]:
        ours = {"application_name": name_for(process_name()), "client_encoding": "UTF8"}
        return _DEFAULTS | self._given | ours

    @contextmanager
    def connection(self) -> Iterator[Connection]:
        """Outside any transaction."""
        connection = None
        try:
            with suppress(IndexError):
                connection = self._idle.pop()
            connection = connection or self._connect()
            yield connection
        except psycopg.Error as error:
            if connection is None or connection.closed:
                self._drop_idle()  # They are as dead as this one.
            raise self._coded(error, connection) from None
        finally:
            if connection:
                self._take_back(connection)

    def retry(self, transaction: Callable[[], T]) -> T:
        """A server that has never answered is not waited for: its URL is probably wrong."""
        deadline, tries = time.monotonic() + limits.SERVER_PATIENCE_SECS, 0
        while True:
            try:
                return transaction()
            except StoreFailed as error:
                tries += 1
                is_away = has_code(error, "store::unreachable") and self._has_answered
                if self._is_closed or not (
                    (is_away and time.monotonic() < deadline)
                    or (has_code(error, "store::clash") and tries < _CLASH_TRIES)
                ):
                    raise
                if is_away and tries == _QUIET_TRIES:
                    log.warning("%s; trying again", error.message)
            time.sleep(random.uniform(0, min(0.01 * 2**tries, _LONGEST_NAP_SECS)))

    def close(self) -> None:
        self._is_closed = True
        self._drop_idle()

    def _connect(self) -> Connection:
        connection = psycopg.connect(autocommit=True, prepare_threshold=None, **self.parameters)
        connection.execute(SET_UP)
        self._has_answered = True
        return connection

    def _take_back(self, connection: Connection) -> None:
        is_idle = connection.info.transaction_status == psycopg.pq.TransactionStatus.IDLE
        if is_idle and len(self._idle) < _IDLE_CONNECTIONS and not self._is_closed:
            self._idle.append(connection)
        else:
            connection.close()

    def _drop_idle(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop().close()

    def _coded(self, error: psycopg.Error, connection: Connection | None) -> MemcastleError:
        said = error.diag.message_primary or str(error).strip().partition("\n")[0]
        for secret in filter(None, map(self._given.get, ("password", "sslpassword"))):
            said = said if secret in self.location else said.replace(secret, "…")
        if connection is None or connection.closed:
            way_out = "Check that it is running, and the host, user, password and database in `store.url`."
            return StoreFailed("store::unreachable", f"cannot reach {self.location}: {said}", way_out)
        said = f"{self.location}: {said}"
        if isinstance(error, errors.LockNotAvailable):
            return Conflict("palace::busy", said, "Let the other process finish, then run it again.")
        if isinstance(error, _CLASHES):
            return StoreFailed("store::clash", said, "Run it again.")
        if isinstance(error, errors.DiskFull):
            return StoreFailed("store::disk_full", said, "Free some space on the server, and run it again.")
        if isinstance(error, errors.InsufficientPrivilege):
            way_out = "Connect as the role that ran `memcastle migrate`, which needs CREATE on the database."
            return StoreFailed("store::denied", said, way_out)
        return StoreFailed("store::io", said, "See the server's log. `memcastle audit` checks the palace.")


def name_for(process: str) -> str:
    """The server keeps 63 bytes of it, and the end tells processes apart."""
    return f"memcastle {process.encode('ascii', 'replace').decode()[-50:]}"
