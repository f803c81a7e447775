"""A stable name for this computer."""

import hashlib
import os
import sys
from contextlib import suppress
from pathlib import Path


def machine_id(home: Path) -> str:
    """Return a name for this computer and this home folder.

    It is made from the system's own id, which it does not reveal, because host names change too often. Each home
    folder counts as a machine, since `~` means other files there, and its user has other consents.
    """
    return hashlib.sha256(b"memcastle:" + _system_id() + bytes(home)).hexdigest()[:16]


def _system_id() -> bytes:
    """Return the id that Linux or macOS keeps for this computer, or else its host name."""
    for path in ("/etc/machine-id", "/var/lib/dbus/machine-id"):
        with suppress(OSError):
            found = Path(path).read_bytes().strip()
            if found:
                return found
    if sys.platform == "darwin":
        import ctypes  # Every command imports this module, and only macOS needs ctypes.

        uuid = ctypes.create_string_buffer(16)
        timeout = (ctypes.c_long * 2)(1, 0)  # A `struct timespec` of one second.
        if ctypes.CDLL(None).gethostuuid(uuid, timeout) == 0:
            return uuid.raw
    return os.fsencode(os.uname().nodename)
