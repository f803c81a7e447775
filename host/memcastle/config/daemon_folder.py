"""How commands find a palace's daemon: a record, and a lock that dies with its process."""

import hashlib
import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Self

from memcastle.config.config import Config
from memcastle.config.folders import Folders
from memcastle.model.errors import Conflict
from memcastle.model.status import DaemonInfo
from memcastle.private_files import is_locked, replace_file, take_lock

# Whoever asks whether the lock is held holds it for an instant, so one failed try proves nothing.
_LOCK_TRIES = 10
_LOCK_RETRY_SECS = 0.02


@dataclass(frozen=True, slots=True)
class DaemonFolder:
    """The folder that holds the lock, the record and the log of one palace's daemon."""

    path: Path

    @classmethod
    def of(cls, config: Config) -> Self:
        """Return the folder for the palace that `config` names."""
        digest = hashlib.sha256(os.fsencode(os.path.realpath(config.palace_path))).hexdigest()
        return cls(config.folders.state / "run" / digest[:16])

    @classmethod
    def using(cls, config_file: Path, folders: Folders) -> list[Self]:
        """Return the folders of the running daemons that were started with `config_file`.

        This is for when that file is too broken to say where the palace is.
        """
        found = []
        for path in sorted((folders.state / "run").glob("*")):
            folder = cls(path)
            daemon = folder.live()
            if daemon and daemon.config_file == str(config_file):
                found.append(folder)
        return found

    @property
    def log(self) -> Path:
        return self.path / "daemon.log"

    @property
    def _record(self) -> Path:
        return self.path / "daemon.json"

    def is_occupied(self) -> bool:
        """Return whether a daemon holds the lock, as it does from before it listens until it has drained."""
        return is_locked(self.path / "daemon.lock")

    def recorded(self) -> DaemonInfo | None:
        """Return the record, if there is a readable one. It may be that of a daemon that was killed."""
        try:
            record = json.loads(self._record.read_bytes())
            # A daemon of another version may have written fewer fields, or more.
            return DaemonInfo(
                **{field.name: record[field.name] for field in fields(DaemonInfo) if field.name in record}
            )
        except (OSError, ValueError, TypeError, KeyError):
            return None

    def live(self) -> DaemonInfo | None:
        """Return the record of the daemon that is running, if one is."""
        return self.recorded() if self.is_occupied() else None

    def publish(self, presence: DaemonInfo) -> None:
        """Write the record by which commands find this daemon."""
        replace_file(self._record, json.dumps(presence.to_json(), indent=2).encode())

    @contextmanager
    def occupied(self) -> Iterator[None]:
        """Hold the daemon's lock during the block, and remove its record afterwards.

        Raises `Conflict` if another daemon is running.
        """
        lock = self._take_lock()
        try:
            self._record.unlink(missing_ok=True)  # The lock must not vouch for the record of a daemon that was killed.
            yield
        finally:
            with suppress(OSError):
                self._record.unlink()
            os.close(lock)

    def _take_lock(self) -> int:
        for _ in range(_LOCK_TRIES):
            lock = take_lock(self.path / "daemon.lock", wait=False)
            if lock is not None:
                return lock
            time.sleep(_LOCK_RETRY_SECS)
        raise self.already_running()

    def already_running(self) -> Conflict:
        """Return the error for starting a second daemon."""
        daemon = self.recorded()
        where = f" at {daemon.url} (pid {daemon.pid})" if daemon else ""
        return Conflict(
            "client::already_running",
            f"this palace's daemon is already running{where}",
            "See `memcastle status`, or use `memcastle daemon restart`.",
        )
