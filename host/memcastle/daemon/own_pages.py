"""Serve the web pages without a daemon, as `memcastle ui` does."""

import threading
import time
from collections.abc import Callable
from contextlib import closing

from memcastle.daemon.listener import Listener
from memcastle.daemon.signals import stop_on_signals
from memcastle.model.errors import Conflict
from memcastle.model.jobs import Job
from memcastle.own_jobs import OwnJobs
from memcastle.services.castle import Castle
from memcastle.web.app import make_pages
from memcastle.web.visit import REQUESTER

_LOOPBACK = "127.0.0.1"
_USUAL_PORT = 8421
_TICK_SECS = 0.1


def serve_pages(castle: Castle, port: int | None, on_ready: Callable[[str], None]) -> list[Job]:
    """Serve the pages on loopback until a signal comes, and run the jobs that they start. Return those it had to stop.

    `on_ready` is given the server's URL once it listens.
    """
    stopping = threading.Event()
    own_jobs = OwnJobs(castle, REQUESTER)
    try:
        with closing(_listen(port)) as listener:
            listener.serve(make_pages(castle, stopping, own_jobs), lifespan="off")
            stop_on_signals(stopping)
            on_ready(f"http://{listener.address}")
            while not stopping.is_set():
                time.sleep(_TICK_SECS)
    finally:
        stopped = own_jobs.close()
    return stopped


def _listen(port: int | None) -> Listener:
    """Take a port. Unless one is named, that is the usual one, so that bookmarks hold, or else any that is free."""
    if port is not None:
        return Listener(_LOOPBACK, port, "--port")
    try:
        return Listener(_LOOPBACK, _USUAL_PORT, "--port")
    except Conflict:
        return Listener(_LOOPBACK, 0, "--port")
