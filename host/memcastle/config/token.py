"""The daemon's bearer token, in a file that only its owner can read."""

import hmac
import secrets
from contextlib import suppress
from pathlib import Path

from memcastle.config.config import Config
from memcastle.config.passes import Passes
from memcastle.private_files import coded_os_errors, locked, replace_file


class Token:
    """The tokens that a daemon accepts: the one that `auth.token` sets, and the generated one in its file."""

    def __init__(self, config: Config) -> None:
        self.path = config.credentials_dir / "daemon.token"
        self._configured = config.settings.auth.token
        self._passes = Passes(config.credentials_dir)

    def current(self) -> str | None:
        """Return a token that a daemon with this config accepts, if there is one."""
        return self._configured or read_token(self.path)

    def ensure(self) -> str:
        """Return the current token, after generating one if there is none."""
        with locked(self.path.with_suffix(".lock")):
            return self.current() or self.generate()

    def generate(self) -> str:
        """Write a new token to the file, and return it.

        If one was generated before, it stops working, and every browser is signed out.
        """
        if read_token(self.path):
            self._passes.revoke_all()
        token = "mc_" + secrets.token_hex(32)
        replace_file(self.path, f"{token}\n".encode())
        return token

    def revoke(self) -> bool:
        """Sign every browser out, delete the generated token, and return whether there was one."""
        self._passes.revoke_all()
        with coded_os_errors(self.path), suppress(FileNotFoundError):
            self.path.unlink()
            return True
        return False

    def accepts(self, offered: bytes) -> bool:
        """Return whether `offered` is a valid token. The file is read each time, so a change to it counts at once."""
        tokens = (self._configured, read_token(self.path))
        return any(hmac.compare_digest(offered, token.encode()) for token in tokens if token)


def read_token(path: Path) -> str | None:
    """Return the token in the file at `path`, or `None` if the file is missing or blank."""
    with coded_os_errors(path), suppress(FileNotFoundError):
        return path.read_text(encoding="utf-8-sig", errors="replace").strip() or None
    return None
