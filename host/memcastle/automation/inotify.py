"""Hear of changes on Linux, where each folder takes one of a limited number of inotify watches.

watchdog's observer watches either every folder of a tree, ignored or not, or takes a thread for each. So this uses the
layer under it: one inotify instance and two threads, which all the watches of a process share.
"""

import errno
import os
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue

from watchdog.observers.inotify_c import CallbackId, InotifyConstants, InotifyEvent, InotifyFD, Mask, WatchDescriptor

from memcastle.automation.watched_files import WatchedFiles

# Opening and closing are left out, since a mine does that.
_MASK = Mask(
    InotifyConstants.IN_CREATE
    | InotifyConstants.IN_MODIFY
    | InotifyConstants.IN_DELETE
    | InotifyConstants.IN_MOVE
    | InotifyConstants.IN_ONLYDIR
    | InotifyConstants.IN_DONT_FOLLOW
)
_UNREADABLE = WatchDescriptor(-1)  # What watchdog returns for a folder that the user may not read.
_GONE = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.ENAMETOOLONG)


class InotifyNotifier:
    """A `Notifier` that watches just the folders that are not ignored."""

    def __init__(self, watched: WatchedFiles, on_change: Callable[[], None]) -> None:
        self._watched = watched
        self._on_change = on_change
        self._inotify = InotifyFD.get_instance()
        self._folders: dict[str, _Folder] = {}
        self._outdated: SimpleQueue[str] = SimpleQueue()  # Trees in which other folders may now need watching.

    def refresh(self, *, everything: bool) -> None:
        """Watch the folders that have come or are no longer ignored, and let go of the others."""
        trees = {self._outdated.get() for _ in range(self._outdated.qsize())}
        if everything:
            trees = {folder for folder, _ in self._watched.folders()}
        if not trees:
            return
        self._watched.reread_rules()
        prefixes = tuple(tree.rstrip("/") + "/" for tree in trees)
        earlier = [folder for path, folder in self._folders.items() if f"{path}/".startswith(prefixes)]
        known_paths = set(self._folders)
        for folder in earlier:
            del self._folders[folder.path]
        # A folder that stays is added again before it is removed, so the system's watch on it is never interrupted.
        try:
            for tree in trees:
                self._add_tree(tree)
        finally:
            self._remove(earlier)
        if self._folders.keys() - known_paths:
            self._on_change()  # Nobody heard what was written there until now.

    def close(self) -> None:
        self._remove(list(self._folders.values()))
        self._folders.clear()

    def hear(self, path: str, *, is_folder: bool) -> None:
        """Take note of a change. This runs on watchdog's thread, so it leaves the walking to `refresh`."""
        if not self._watched.matters(path, is_folder=is_folder):
            return
        if is_folder:
            self._outdated.put(path)
        elif self._watched.is_ignore_file(path):
            self._outdated.put(os.path.dirname(path))
        self._on_change()

    def distrust(self, folder: str) -> None:
        """Have a folder watched afresh, since its watch has ended or has missed events."""
        self._outdated.put(folder)
        self._on_change()

    def _add_tree(self, top: str) -> None:
        """Watch a folder and those below it. Each is watched before it is listed, so that no new one slips between."""
        waiting = [top]
        while waiting:
            path = waiting.pop()
            if path in self._folders or not self._watched.needs_watching(path) or not self._add(path):
                continue
            with suppress(OSError), os.scandir(path) as entries:
                waiting += [entry.path for entry in entries if entry.is_dir(follow_symlinks=False)]

    def _add(self, path: str) -> bool:
        """Watch one folder, and return whether it is there to be watched. Raise if the system has no more watches."""
        folder = _Folder(self, path)
        try:
            folder.descriptor = self._inotify.add_callback(os.fsencode(path), _MASK, folder, folder.id)
        except OSError as error:
            if error.errno in _GONE:
                return False
            raise
        self._folders[path] = folder
        return folder.descriptor != _UNREADABLE

    def _remove(self, folders: list["_Folder"]) -> None:
        self._inotify.remove_callbacks([(folder.descriptor, folder.id) for folder in folders])


class _Folder:
    """One watched folder, as watchdog's `WatchCallback`. Its events name only the entry, and this adds the path."""

    def __init__(self, notifier: InotifyNotifier, path: str) -> None:
        self.path = path
        self.id = CallbackId(id(self))
        self.descriptor = _UNREADABLE
        self._notifier = notifier

    def on_event(self, event: InotifyEvent) -> None:
        if event.name:
            self._notifier.hear(os.path.join(self.path, os.fsdecode(event.name)), is_folder=event.is_directory)

    def on_watch_deleted(self, wd: WatchDescriptor) -> None:
        self._notifier.distrust(self.path)

    def on_queue_overflow(self) -> None:
        """Do nothing, since `on_events_lost` follows."""

    def on_events_lost(self) -> None:
        self._notifier.distrust(self.path)
