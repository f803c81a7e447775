"""The config of a process that runs for long, and follows edits to the file."""

import os
import threading
from collections.abc import Callable
from dataclasses import replace

from memcastle.config.settings import Config
from memcastle.model.errors import InvalidInput


class LiveConfig:
    def __init__(self, load: Callable[[], Config]) -> None:
        self.current = load()
        self.previous: Config | None = None
        """The good one that was in force before the last edit."""
        self.error: InvalidInput | None = None
        """Why the file, as it is now, is not in force."""
        self._load, self._lock = load, threading.Lock()
        self._stamp: object = None

    def refresh(self, *, force: bool = False) -> Config:
        """Take up the file if it has changed. A bad edit leaves the last good config in force."""
        with self._lock:
            if (stamp := self._read_stamp()) != self._stamp or force:
                self._stamp = stamp
                try:
                    self.current, self.error = self._successor(), None
                except InvalidInput as error:
                    self.error = error
            return self.current

    def _successor(self) -> Config:
        old, new = self.current, self._load()
        if new.toml.text == old.toml.text:
            return old
        try:
            known = {error.message for error in old.automation.bad_schedules.values()}
        except InvalidInput:
            pass  # There is no good config to keep.
        else:
            for name, error in new.automation.bad_schedules.items():
                if error.message not in known:
                    message = f"{new.file}: the trigger {name}: {error.message}"
                    raise InvalidInput("config::invalid", message, error.help)
            self.previous = old
        # The palace that is open stays the palace.
        return replace(
            new, settings=new.settings.model_copy(update={"palace": old.settings.palace})
        )

    def _read_stamp(self) -> object:
        try:
            status = os.stat(self.current.file)
        except OSError as error:
            return error.errno
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
