"""Notice that a writing transaction is held up by another process, and say so."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from memcastle.model.errors import MemcastleError
from memcastle.palace.postgres.server import Connection, Server
from memcastle.palace.postgres.session import lock_key
from memcastle.palace.sql.waiting import IMPORT_LOCK, QUIET_WAIT_SECS, report_wait

# Whether a connection waits for one of another process, and whether an import is running. `pg_locks` shows the key of
# an advisory lock in two halves.
_WHAT_BLOCKS = f"""
    SELECT EXISTS (
        SELECT FROM pg_stat_activity
        WHERE pid = ANY(pg_blocking_pids(%s)) AND application_name != current_setting('application_name')
    ), EXISTS (
        SELECT FROM pg_locks
        WHERE locktype = 'advisory' AND (classid::bigint << 32 | objid::bigint) = {lock_key(IMPORT_LOCK)}
        AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
        AND mode = 'ExclusiveLock' AND granted
    )
"""


@contextmanager
def reporting_waits(server: Server, connection: Connection) -> Iterator[None]:
    """If the block lasts long, ask the server on a second connection whether it is waiting, and report that."""
    timer = threading.Timer(QUIET_WAIT_SECS, _report_if_blocked, (server, connection.info.backend_pid))
    timer.daemon = True
    timer.start()
    try:
        yield
    finally:
        timer.cancel()


def _report_if_blocked(server: Server, pid: int) -> None:
    with suppress(MemcastleError), server.connection() as connection:  # If the server is failing, the write says so.
        [(is_blocked, is_import)] = connection.execute(_WHAT_BLOCKS, [pid]).fetchall()
        if is_blocked:
            report_wait(is_import=is_import)
