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

# Whoever asks whether the lock is held holds it for an instant.
_LOCK_TRIES = 10


@dataclass(frozen=True, slots=True)
class DaemonFolder:
    """The folder of one palace's daemon."""

    path: Path

    @classmethod
    def of(cls, config: Config) -> Self:
        digest = hashlib.sha256(os.fsencode(os.path.realpath(config.palace_path))).hexdigest()
        return cls(config.folders.state / "run" / digest[:16])

    @classmethod
    def using(cls, config_file: Path, folders: Folders) -> list[Self]:
        """For when the file is too broken to say where the palace is."""
        every = map(cls, sorted((folders.state / "run").glob("*")))
        return [each for each in every if (daemon := each.live()) and daemon.config_file == str(config_file)]

    @property
    def log(self) -> Path:
        return self.path / "daemon.log"

    @property
    def _record(self) -> Path:
        return self.path / "daemon.json"

    def is_occupied(self) -> bool:
        """True from before the daemon listens until it has drained."""
        return is_locked(self.path / "daemon.lock")

    def recorded(self) -> DaemonInfo | None:
        """It may be that of a daemon that was killed."""
        try:
            record = json.loads(self._record.read_bytes())
            return DaemonInfo(**{field.name: record[field.name] for field in fields(DaemonInfo)})
        except (OSError, ValueError, TypeError, KeyError):
            return None

    def live(self) -> DaemonInfo | None:
        return self.recorded() if self.is_occupied() else None

    def publish(self, presence: DaemonInfo) -> None:
        replace_file(self._record, json.dumps(presence.to_json(), indent=2).encode())

    @contextmanager
    def occupied(self) -> Iterator[None]:
        for _ in range(_LOCK_TRIES):
            if (lock := take_lock(self.path / "daemon.lock", wait=False)) is not None:
                break
            time.sleep(0.02)
        else:
            raise self.already_running()
        try:
            self._record.unlink(missing_ok=True)
            yield
        finally:
            with suppress(OSError):
                self._record.unlink()
            os.close(lock)

    def already_running(self) -> Conflict:
        where = f" at {daemon.url} (pid {daemon.pid})" if (daemon := self.recorded()) else ""
        return Conflict(
            "client::already_running",
            f"this palace's daemon is already running{where}",
            "See `memcastle status`, or use `memcastle daemon restart`.",
        )
