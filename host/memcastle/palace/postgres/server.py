"""Pool connections, retry through a restart of the server, and translate its errors into memcastle's."""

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
from memcastle.palace.postgres.address import display_url, read_url

Connection = psycopg.Connection[Any]
T = TypeVar("T")

CONNECTION_SETUP_SQL = f"""
    SELECT set_config('search_path', concat_ws(', ', 'memcastle', (
        SELECT extnamespace::regnamespace::text FROM pg_extension WHERE extname = 'vector'
    )), false);
    SET lock_timeout = '{limits.PALACE_BUSY_SECS}s';
    SET jit = off;
    SET random_page_cost = 1.1
"""
"""What each new connection runs. Its search path is the palace's schema, and then the one that pgvector is in.

The default cost of a page is that of a spinning disk, at which a whole table is read for a few thousand of its rows.
"""

_DEFAULT_PARAMETERS = {
    "connect_timeout": "10",
    "keepalives_idle": "30",
    "keepalives_interval": "10",
    "keepalives_count": "3",
}
_MAX_IDLE_CONNECTIONS = 4
_PROCESS_NAME_CHARS = 50

# Two transactions met, and the second will find the first one's work when it runs again.
_CLASHES = (errors.DeadlockDetected, errors.SerializationFailure, errors.UniqueViolation)
_MAX_TRIES_ON_CLASH = 5
_TRIES_BEFORE_WARNING = 20
_BASE_RETRY_DELAY_SECS = 0.01
_MAX_RETRY_DELAY_SECS = 0.5

log = logging.getLogger("memcastle")
logging.getLogger("psycopg").setLevel(logging.CRITICAL)  # It warns of lost connections, which are dealt with here.


class Server:
    """A PostgreSQL server, and a small pool of connections to it that threads share."""

    def __init__(self, url: str) -> None:
        self._url_parameters = read_url(url)
        self.location = display_url(self._url_parameters)
        # No lock guards this list, so a thread pops from it without first looking whether it is empty.
        self._idle: list[Connection] = []
        self._has_answered = False
        self._is_closed = False

    @property
    def parameters(self) -> dict[str, Any]:
        """The parameters to connect with. The URL overrides the defaults, but not the name or the encoding."""
        fixed = {"application_name": application_name_for(process_name()), "client_encoding": "UTF8"}
        return _DEFAULT_PARAMETERS | self._url_parameters | fixed

    @contextmanager
    def connection(self) -> Iterator[Connection]:
        """Lend a connection that is outside any transaction. psycopg's errors leave the block as `MemcastleError`s."""
        connection = None
        try:
            with suppress(IndexError):
                connection = self._idle.pop()
            connection = connection or self._connect()
            yield connection
        except psycopg.Error as error:
            if connection is None or connection.closed:
                self._close_idle()  # They are as dead as this one.
            raise self._translate_error(error, connection) from None
        finally:
            if connection:
                self._take_back(connection)

    def retry(self, transaction: Callable[[], T]) -> T:
        """Run a transaction, and run it again if it clashes with another or the server is away for a while.

        A server that has never answered is not waited for: its URL is probably wrong.
        """
        deadline = time.monotonic() + limits.SERVER_TIMEOUT_SECS
        tries = 0
        while True:
            try:
                return transaction()
            except StoreFailed as error:
                tries += 1
                is_away = has_code(error, "store::unreachable") and self._has_answered
                may_come_back = is_away and time.monotonic() < deadline
                clash_may_pass = has_code(error, "store::clash") and tries < _MAX_TRIES_ON_CLASH
                if self._is_closed or not (may_come_back or clash_may_pass):
                    raise
                if is_away and tries == _TRIES_BEFORE_WARNING:
                    log.warning("%s; trying again", error.message)
            longest_delay = min(_BASE_RETRY_DELAY_SECS * 2**tries, _MAX_RETRY_DELAY_SECS)
            time.sleep(random.uniform(0, longest_delay))

    def close(self) -> None:
        """Close the idle connections and stop retrying. One that is lent out is closed when it comes back."""
        self._is_closed = True
        self._close_idle()

    def _connect(self) -> Connection:
        connection = psycopg.connect(autocommit=True, prepare_threshold=None, **self.parameters)
        connection.execute(CONNECTION_SETUP_SQL)
        self._has_answered = True
        return connection

    def _take_back(self, connection: Connection) -> None:
        """Keep a connection for the next caller, or close it if it is inside a transaction or is not needed."""
        is_idle = connection.info.transaction_status == psycopg.pq.TransactionStatus.IDLE
        if is_idle and len(self._idle) < _MAX_IDLE_CONNECTIONS and not self._is_closed:
            self._idle.append(connection)
        else:
            connection.close()

    def _close_idle(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop().close()

    def _translate_error(self, error: psycopg.Error, connection: Connection | None) -> MemcastleError:
        cause = self._describe_without_secrets(error)
        if connection is None or connection.closed:
            help = "Check that it is running, and the host, user, password and database in `store.url`."
            return StoreFailed("store::unreachable", f"cannot reach {self.location}: {cause}", help)
        message = f"{self.location}: {cause}"
        if isinstance(error, errors.LockNotAvailable):
            return Conflict("palace::busy", message, "Let the other process finish, then run it again.")
        if isinstance(error, _CLASHES):
            return StoreFailed("store::clash", message, "Run it again.")
        if isinstance(error, errors.DiskFull):
            return StoreFailed("store::disk_full", message, "Free some space on the server, and run it again.")
        if isinstance(error, errors.InsufficientPrivilege):
            help = "Connect as the role that ran `memcastle migrate`, which needs CREATE on the database."
            return StoreFailed("store::denied", message, help)
        return StoreFailed("store::io", message, "See the server's log. `memcastle audit` checks the palace.")

    def _describe_without_secrets(self, error: psycopg.Error) -> str:
        """Return the first line of an error's message, with the URL's passwords masked."""
        message = error.diag.message_primary or str(error).strip().partition("\n")[0]
        for parameter in ("password", "sslpassword"):
            secret = self._url_parameters.get(parameter)
            # A password that is also part of the location, such as the user's name, would be given away by masking it.
            if secret and secret not in self.location:
                message = message.replace(secret, "…")
        return message


def application_name_for(process: str) -> str:
    """Return the name under which the server lists a process's connections.

    The server keeps only 63 bytes of it, so it holds the end of the process's name, which tells processes apart.
    """
    ascii_name = process.encode("ascii", "replace").decode()
    return f"memcastle {ascii_name[-_PROCESS_NAME_CHARS:]}"
