"""Ask the system to tell of changes to a watch's files, in the way that suits it."""

import os
import sys
from collections.abc import Callable
from typing import Protocol

from watchdog import events
from watchdog.observers import Observer

from memcastle.automation.watched_files import WatchedFiles

# Opening and closing are left out, since a mine does that.
_EVENT_TYPES: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileDeletedEvent,
    events.FileMovedEvent,
    events.DirCreatedEvent,
    events.DirDeletedEvent,
    events.DirMovedEvent,
    events.EventsLostEvent,
]


class Notifier(Protocol):
    """Calls a function, from another thread, whenever a file that matters changes."""

    def refresh(self, *, everything: bool) -> None:
        """Follow the folders that were heard to change, or all. Raise `OSError` if the system cannot watch them."""

    def close(self) -> None:
        """Give the system's watches back."""


def open_notifier(watched: WatchedFiles, on_change: Callable[[], None]) -> Notifier:
    """Return this system's notifier, which hears nothing until everything has been refreshed once."""
    if sys.platform == "linux":
        from memcastle.automation.inotify import InotifyNotifier  # It cannot be imported elsewhere.

        return InotifyNotifier(watched, on_change)
    return TreeNotifier(watched, on_change)


class TreeNotifier(events.FileSystemEventHandler):
    """A `Notifier` for systems such as macOS, where one watch covers a whole tree however large it is."""

    def __init__(self, watched: WatchedFiles, on_change: Callable[[], None]) -> None:
        self._watched = watched
        self._on_change = on_change
        self._observer = Observer()
        self._observer.start()

    def refresh(self, *, everything: bool) -> None:
        if everything:
            self._watched.reread_rules()
            for folder, recursive in self._watched.folders():  # Scheduling a folder again changes nothing.
                self._observer.schedule(self, folder, recursive=recursive, event_filter=_EVENT_TYPES)

    def close(self) -> None:
        self._observer.stop()

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        """Pass a change on, if it is to a file that matters. watchdog calls this from its own thread."""
        paths = [os.fsdecode(path) for path in (event.src_path, event.dest_path) if path]
        events_were_lost = isinstance(event, events.EventsLostEvent)
        if events_were_lost or any(self._watched.matters(path, is_folder=event.is_directory) for path in paths):
            self._on_change()
