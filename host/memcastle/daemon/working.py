"""A worker's life: take jobs until it is told to stop, and drain."""

import logging
import threading
from contextlib import suppress

from memcastle import __version__
from memcastle.daemon.signals import stop_on_signals
from memcastle.model.errors import MemcastleError
from memcastle.services.castle import Castle

_TICK_SECS = 1
log = logging.getLogger("memcastle")


def work(castle: Castle) -> None:
    """Run a worker until a signal stops it."""
    location = castle.status().store.location  # A palace that cannot be opened fails here.
    stopping = threading.Event()
    stop_on_signals(stopping)
    background = castle.unattended()
    with background.working():
        log.info("memcastle %s works for %s", __version__, location)
        while not stopping.wait(_TICK_SECS):
            with suppress(MemcastleError):  # The queue reports a palace that is failing.
                background.tick()
        log.info("stopping")
    log.info("stopped")
