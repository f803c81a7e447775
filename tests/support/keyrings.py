"""Keyrings for PYTHON_KEYRING_BACKEND, so that no test touches the real one."""

import time
from pathlib import Path

from keyring.backend import KeyringBackend


class InFolder(KeyringBackend):
    priority = 1

    def _path(self, name):
        (Path.home() / "keyring").mkdir(exist_ok=True)
        return Path.home() / "keyring" / name

    def set_password(self, service, username, password):
        self._path(username).write_text(password)

    def get_password(self, service, username):
        return self._path(username).read_text() if self._path(username).exists() else None

    def delete_password(self, service, username):
        self._path(username).unlink()


class Hanging(InFolder):
    def _path(self, name):
        time.sleep(600)
