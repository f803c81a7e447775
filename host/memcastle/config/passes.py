"""The one-time links and the sessions of the web pages, as files that only their owner can read.

They are files so that any command can issue a link for a running daemon, and `auth revoke` can end them all.
"""

import hashlib
import json
import secrets
import time
from contextlib import suppress
from pathlib import Path

from memcastle.private_files import coded_os_errors, replace_file


class Passes:
    """Random secrets that expire, each of which grants a memory mode. Only their hashes are stored."""

    def __init__(self, credentials_dir: Path) -> None:
        self._folder = credentials_dir / "web-passes"

    def issue(self, purpose: str, mode: str, seconds: int) -> str:
        """Return a new secret, which is good for one `purpose` and for so many `seconds`."""
        for path in self._folder.glob("*.json"):
            if _read_mode(path) is None:
                _remove(path)
        secret = secrets.token_urlsafe(32)
        record = {"mode": mode, "expires": time.time() + seconds}
        replace_file(self._path(purpose, secret), json.dumps(record).encode())
        return secret

    def check(self, purpose: str, secret: str) -> str | None:
        """Return the mode that a secret grants, or `None` if it is unknown or has expired."""
        return _read_mode(self._path(purpose, secret))

    def use_up(self, purpose: str, secret: str) -> str | None:
        """Return what `check` does, and end the secret. Of several who try at once, only one gets the mode."""
        mode = self.check(purpose, secret)
        return mode if _remove(self._path(purpose, secret)) else None

    def revoke_all(self) -> None:
        """End every link and every session."""
        for path in self._folder.glob("*.json"):
            _remove(path)

    def _path(self, purpose: str, secret: str) -> Path:
        digest = hashlib.sha256(f"{purpose} {secret}".encode()).hexdigest()
        return self._folder / f"{digest}.json"


def _read_mode(path: Path) -> str | None:
    """Return the mode in a pass's file, unless the file is missing, damaged or out of date."""
    with coded_os_errors(path), suppress(FileNotFoundError, ValueError, KeyError, TypeError):
        record = json.loads(path.read_bytes())
        if time.time() < record["expires"]:
            return str(record["mode"])
    return None


def _remove(path: Path) -> bool:
    """Delete a file, and return whether it was there."""
    with coded_os_errors(path), suppress(FileNotFoundError):
        path.unlink()
        return True
    return False
