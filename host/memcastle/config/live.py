"""The config of a process that runs for long, and follows edits to the file."""

import os
import threading
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from memcastle.config.config import Config
from memcastle.model.errors import InvalidInput

if TYPE_CHECKING:
    from memcastle.config.automation import Automation


class LiveConfig:
    def __init__(self, load: Callable[[], Config]) -> None:
        self.current = load()
        self.previous: dict[str, Config] = {}
        """The good one from before the last edit, for each kind of entry that has yet to report it."""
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

    def check(self, new: Config) -> None:
        """Raises if `new` has a fault in its entries that the config in force has not."""
        if known := _entries(self.current):  # Or else there is no good config to keep.
            for name, error in new.automation.bad_schedules.items():
                if name not in known.bad_schedules or (known.bad_schedules[name].message != error.message):
                    raise new.schedule_fault(name)

    def _successor(self) -> Config:
        old, new = self.current, self._load()
        if new.toml.text == old.toml.text:
            return old
        self.check(new)
        if _entries(old):
            self.previous = dict.fromkeys(("miners", "triggers"), old)
        # The palace that is open stays the palace.
        kept = {"palace": old.settings.palace, "store": old.settings.store}
        return replace(new, settings=new.settings.model_copy(update=kept))

    def _read_stamp(self) -> object:
        try:
            status = os.stat(self.current.file)
        except OSError as error:
            return error.errno
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _entries(config: Config) -> "Automation | None":
    try:
        return config.automation
    except InvalidInput:
        return None
