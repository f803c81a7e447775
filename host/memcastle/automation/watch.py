"""Fire when files change, once they have settled.

The system's notifications are only a speed-up. A listing is compared now and then as well, which
covers network mounts, and is all there is where the system has no more watches to give.
"""

import logging
import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Protocol

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import BaseObserver

from memcastle.automation.triggers import watched_paths
from memcastle.automation.watched_files import WatchedFiles
from memcastle.catalog.catalog import Catalog
from memcastle.config.automation import WatchTrigger
from memcastle.model.errors import MemcastleError

_CHECK_SECS = 1
_POLL_SECS, _POLL_SHARE = 2, 20
_BACKSTOP_SECS, _BACKSTOP_SHARE = 300, 1_000
# A file that never stops changing is still mined after so many debounces.
_PATIENCE = 10
# Not opening or closing: a mine does that.
_HEARD: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileDeletedEvent,
    events.FileMovedEvent,
    events.DirCreatedEvent,
    events.DirDeletedEvent,
    events.DirMovedEvent,
    events.EventsLostEvent,
]

log = logging.getLogger("memcastle")


class OnTrouble(Protocol):
    def __call__(self, reason: str | None, *, is_failing: bool = False) -> None: ...


class Watch(events.FileSystemEventHandler):
    """It fires when it begins, too: nobody has heard what changed before."""

    def __init__(self, trigger: WatchTrigger, catalog: Catalog, fire: Callable[[], object], report: OnTrouble) -> None:
        self._trigger, self._catalog, self._fire, self._report = trigger, catalog, fire, report
        self._debounce = trigger.debounce.total_seconds()
        self._watched: WatchedFiles | None = None
        self._observer: BaseObserver | None = None
        self._fallback: str | None = None
        self._listing, self._list_at = 0, 0.0
        self._first_change: float | None = None
        self._last_change = 0.0
        self._wake, self._is_closed = threading.Event(), False
        self._thread = threading.Thread(target=self._run, name="watch", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._is_closed = True
        self._wake.set()
        self._thread.join(_CHECK_SECS)

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        paths = [os.fsdecode(each) for each in (event.src_path, event.dest_path) if each]
        if (watched := self._watched) and (
            isinstance(event, events.EventsLostEvent)
            or any(watched.matters(path, is_folder=event.is_directory) for path in paths)
        ):
            self._changed(time.monotonic())

    def _changed(self, when: float) -> None:
        self._last_change = when
        if self._first_change is None:
            self._first_change = when
            self._wake.set()

    def _run(self) -> None:
        while not self._is_closed:
            self._wake.clear()
            nap: float = _CHECK_SECS
            try:
                nap = min(nap, self._step())
                self._report(self._fallback)
            except (MemcastleError, OSError) as error:
                self._disarm()
                self._wake.clear()
                with suppress(MemcastleError):
                    self._report(str(error), is_failing=True)
            self._wake.wait(nap)
        self._disarm()

    def _step(self) -> float:
        """Returns how long there is nothing to do."""
        if self._watched is None or not self._watched.is_in_place():
            self._arm()
        assert self._watched
        if (began := time.monotonic()) >= self._list_at:
            if self._listing != (listing := self._watched.listing()) and self._list_at:
                self._changed(began)
            least, share = (_BACKSTOP_SECS, _BACKSTOP_SHARE) if self._observer else (_POLL_SECS, _POLL_SHARE)
            self._listing = listing
            self._list_at = began + max(least, share * (time.monotonic() - began))
        if self._first_change is None:
            return _CHECK_SECS
        due = min(self._last_change + self._debounce, self._first_change + _PATIENCE * self._debounce)
        if (remaining := due - time.monotonic()) > 0:
            return remaining
        self._first_change = None
        self._fire()
        return _CHECK_SECS

    def _arm(self) -> None:
        self._disarm()
        source = self._catalog.config.automation.miners[self._trigger.miner].source
        declared = self._catalog.get(source).manifest.triggers.get("watch")
        roots = watched_paths(self._trigger, self._catalog)
        self._watched = WatchedFiles(roots, self._trigger.recursive, declared, self._catalog.config)
        self._observer = Observer()
        try:
            self._observer.start()
            for folder, recursive in self._watched.folders():
                self._observer.schedule(self, folder, recursive=recursive, event_filter=_HEARD)
        except OSError as error:
            self._stop_observer()
            self._fallback = f"polling, since the system cannot watch it: {error.strerror or error}"
        self._changed(time.monotonic() - self._debounce)

    def _disarm(self) -> None:
        self._stop_observer()
        self._watched, self._fallback, self._list_at = None, None, 0.0

    def _stop_observer(self) -> None:
        if self._observer:
            self._observer.stop()
        self._observer = None
