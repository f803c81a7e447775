"""How a long-running command is told to stop."""

import signal
import threading


def stop_on_signals(stopping: threading.Event) -> None:
    """Set `stopping` on Ctrl-C or SIGTERM. A second Ctrl-C ends the process at once, which loses nothing either."""

    def stop(*_: object) -> None:
        stopping.set()
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    signal.signal(signal.SIGINT, stop)
    signal.signal(signal.SIGTERM, stop)
