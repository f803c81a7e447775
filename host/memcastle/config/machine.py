"""A stable name for this computer."""

import hashlib
import os
import sys
from contextlib import suppress
from pathlib import Path


def machine_id(home: Path) -> str:
    """From the system's own id, which it does not reveal: host names change too often. Each home folder
    counts as a machine, since `~` means other files there, and its user has other consents."""
    return hashlib.sha256(b"memcastle:" + _system_id() + bytes(home)).hexdigest()[:16]


def _system_id() -> bytes:
    for path in ("/etc/machine-id", "/var/lib/dbus/machine-id"):
        with suppress(OSError):
            if found := Path(path).read_bytes().strip():
                return found
    if sys.platform == "darwin":
        import ctypes

        uuid, no_wait = ctypes.create_string_buffer(16), (ctypes.c_long * 2)(1, 0)
        if ctypes.CDLL(None).gethostuuid(uuid, no_wait) == 0:
            return uuid.raw
    return os.fsencode(os.uname().nodename)
