"""The `log` import, and a guest's standard output."""

import time
from collections.abc import Callable

from memcastle.model import limits
from memcastle.model.text import printable, shorten

_PROGRESS_EVERY_SECS = 0.05


class Log:
    """Passes a source's messages on to the parent: shortened, printable, and no faster than the limits allow."""

    def __init__(self, send: Callable[..., None]) -> None:
        self._send = send
        # A token bucket, in which each line costs one token.
        self._tokens = float(limits.LOG_BURST)
        self._refilled_at = time.monotonic()
        self._last_progress_at = 0.0
        self._has_dropped = False

    def write(self, level: str, message: str) -> None:
        """Send a line, or drop it if the source logs too fast. The first drop is reported."""
        now = time.monotonic()
        earned = (now - self._refilled_at) * limits.LOG_LINES_PER_SEC
        self._tokens = min(self._tokens + earned, limits.LOG_BURST)
        self._refilled_at = now
        if self._tokens >= 1:
            self._tokens -= 1
            self._send("log", level, _clean(message))
        elif not self._has_dropped:
            self._has_dropped = True
            self._send("log", "warning", "the source logs too fast, so some lines were dropped")

    def progress(self, current: int, total: int | None, message: str) -> None:
        """Send a progress report, unless the last one was only a moment ago."""
        now = time.monotonic()
        if now - self._last_progress_at >= _PROGRESS_EVERY_SECS:
            self._last_progress_at = now
            self._send("progress", current, total, _clean(message))

    def output(self, data: bytes) -> None:
        """Log what the guest wrote to its standard output or standard error."""
        line = data.decode(errors="replace").strip()
        if line:
            self.write("info", line)


def _clean(message: str) -> str:
    return printable(shorten(message, limits.MESSAGE_CHARS))
