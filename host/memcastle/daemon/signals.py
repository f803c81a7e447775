"""How a long-running command is told to stop."""

import signal
import threading


def stop_on_signals(stopping: threading.Event) -> None:
    """A second Ctrl-C ends it at once, which loses nothing either."""

    def stop(*_: object) -> None:
        stopping.set()
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    for each in (signal.SIGINT, signal.SIGTERM):
        signal.signal(each, stop)
