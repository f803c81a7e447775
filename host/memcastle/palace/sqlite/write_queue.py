"""Give SQLite's write lock to the writer that has waited longest.

SQLite keeps no queue. Its waiters poll, so a mine that commits page after page can take the lock again and again
before they look. Here the oldest waiter leaves a ticket in a file, and all others stand back while that is fresh.

A ticket is only advice, and SQLite's lock alone keeps writers apart. So one that is lost or damaged does no harm, and
a waiter that is killed or suspended holds the others up only until its ticket is stale.
"""

import os
import struct
import time
from contextlib import suppress
from pathlib import Path

from memcastle.model import limits
from memcastle.palace.sql.waiting import QUIET_WAIT_SECS, report_wait
from memcastle.private_files import is_locked

IMPORT_LOCK_FILE = "import.lock"
"""An import locks this file while it writes, so that waiters can name it."""

_TICKET_FILE = "waiting"
_TICKET = struct.Struct("dd")  # When its writer began to wait, and when that last looked.
_STALE_SECS = 0.25
_POLL_SECS = 0.002
_SLOW_POLL_SECS = 0.02  # Once the wait is long anyway.


class Waiter:
    """One writer's place in the queue, from when it asks for the lock until it has it."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._ticket_path = os.path.join(folder, _TICKET_FILE)
        self._since = time.time()
        self._began = time.monotonic()
        self._has_left_ticket = False
        self._is_long = False

    def is_first(self) -> bool:
        """Return whether no living writer has waited longer."""
        try:
            with open(self._ticket_path, "rb", buffering=0) as file:
                since, seen_at = _TICKET.unpack(file.read(_TICKET.size))
        except (OSError, struct.error):
            return True
        is_fresh = abs(time.time() - seen_at) < _STALE_SECS
        return not (is_fresh and since < self._since)

    def wait(self, *, quietly: bool) -> bool:
        """Sleep until it is this writer's turn to try for the lock. Return false if it has waited too long."""
        while (waited := time.monotonic() - self._began) < limits.PALACE_BUSY_SECS:
            if waited >= QUIET_WAIT_SECS and not self._is_long:
                self._is_long = True
                if not quietly:
                    report_wait(is_import=is_importing(self._folder))
            time.sleep(_SLOW_POLL_SECS if self._is_long else _POLL_SECS)
            if self.is_first():
                self._leave_ticket()
                return True
        return False

    def close(self) -> None:
        """Make way for the next writer."""
        if self._has_left_ticket:
            with suppress(OSError):
                os.unlink(self._ticket_path)

    def _leave_ticket(self) -> None:
        self._has_left_ticket = True
        with suppress(OSError):
            # It is overwritten in place, since others would take an emptied file for no ticket.
            descriptor = os.open(self._ticket_path, os.O_WRONLY | os.O_CREAT, 0o600)
            with open(descriptor, "wb", buffering=0) as file:
                file.write(_TICKET.pack(self._since, time.time()))


def is_importing(folder: Path) -> bool:
    """Return whether an import is writing to the palace in this folder."""
    return is_locked(folder / IMPORT_LOCK_FILE)
