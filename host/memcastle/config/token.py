"""The daemon's bearer token, in a file that only its owner can read."""

import hmac
import secrets
from contextlib import suppress
from pathlib import Path

from memcastle.config.config import Config
from memcastle.private_files import coded_os_errors, locked, replace_file


class Token:
    def __init__(self, config: Config) -> None:
        self.path = config.credentials_dir / "daemon.token"
        self._configured = config.settings.auth.token

    def current(self) -> str | None:
        """One that a daemon with this config accepts."""
        return self._configured or read_token(self.path)

    def ensure(self) -> str:
        with locked(self.path.with_suffix(".lock")):
            return self.current() or self.generate()

    def generate(self) -> str:
        """The one that was generated before stops working."""
        replace_file(self.path, f"{(token := 'mc_' + secrets.token_hex(32))}\n".encode())
        return token

    def revoke(self) -> bool:
        """Whether there was one."""
        with coded_os_errors(self.path), suppress(FileNotFoundError):
            self.path.unlink()
            return True
        return False

    def accepts(self, offered: bytes) -> bool:
        valid = filter(None, (self._configured, read_token(self.path)))
        return any(hmac.compare_digest(offered, each.encode()) for each in valid)


def read_token(path: Path) -> str | None:
    with coded_os_errors(path), suppress(FileNotFoundError):
        return path.read_text(encoding="utf-8-sig", errors="replace").strip() or None
    return None
