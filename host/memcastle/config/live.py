"""The config of a process that runs for long, and follows edits to the file."""

import os
import threading
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from memcastle.config.config import Config
from memcastle.model.errors import InvalidInput
from memcastle.model.frozen import replace

if TYPE_CHECKING:
    from memcastle.config.automation import Automation


class LiveConfig:
    """Holds the config in force as `current`, and replaces it when `refresh` finds a good edit."""

    def __init__(self, load: Callable[[], Config]) -> None:
        self.previous: dict[str, Config] = {}
        """The good config from before the last edit, for each kind of entry that has yet to report that edit."""
        self.error: InvalidInput | None = None
        """Why the file, as it is now, is not in force."""
        self._load = load
        self._lock = threading.Lock()
        self._stamp: object = None

    @cached_property
    def current(self) -> Config:
        """The config in force, which is loaded on first use."""
        return self._load()

    def refresh(self, *, force: bool = False) -> Config:
        """Reload the file if it has changed, and return the config in force. A bad edit leaves the last good one."""
        with self._lock:
            stamp = self._read_stamp()
            if stamp != self._stamp or force:
                self._stamp = stamp
                try:
                    self.current = self._reload()
                    self.error = None
                except InvalidInput as error:
                    self.error = error
            return self.current

    def check(self, new: Config) -> None:
        """Raise `InvalidInput` if the miners and triggers of `new` have a mistake that those in force have not."""
        in_force = _valid_automation(self.current)
        if in_force is None:
            return  # There is no good config to keep.
        for name, error in new.automation.bad_schedules.items():
            known_error = in_force.bad_schedules.get(name)
            if known_error is None or known_error.message != error.message:
                raise new.schedule_error(name)

    def _reload(self) -> Config:
        """Read the file, and return the config that should be in force from now on."""
        old = self.current
        new = self._load()
        if new.toml.text == old.toml.text:
            return old
        self.check(new)
        if _has_valid_preferences(old):
            _ = new.preferences  # Raises for a mistake.
        if _valid_automation(old):
            self.previous = dict.fromkeys(("miners", "triggers"), old)
        # The palace that is open stays the palace.
        return replace(new, settings=new.settings.replace(palace=old.settings.palace, store=old.settings.store))

    def _read_stamp(self) -> object:
        """Return a value that changes whenever the file does."""
        try:
            status = os.stat(self.current.file)
        except OSError as error:
            return error.errno
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _has_valid_preferences(config: Config) -> bool:
    try:
        _ = config.preferences
    except InvalidInput:
        return False
    return True


def _valid_automation(config: Config) -> "Automation | None":
    try:
        return config.automation
    except InvalidInput:
        return None
