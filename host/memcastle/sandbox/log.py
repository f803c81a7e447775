"""The `log` import, and a guest's standard output."""

import time
from collections.abc import Callable

from memcastle.model import limits
from memcastle.model.text import printable, shorten

_PROGRESS_EVERY_SECS = 0.05


class Log:
    def __init__(self, send: Callable[..., None]) -> None:
        self._send = send
        self._allowance = float(limits.LOG_BURST)
        self._refilled = time.monotonic()
        self._progressed = 0.0
        self._has_dropped = False

    def write(self, level: str, message: str) -> None:
        now = time.monotonic()
        earned = (now - self._refilled) * limits.LOG_LINES_PER_SEC
        self._allowance, self._refilled = min(self._allowance + earned, limits.LOG_BURST), now
        if self._allowance >= 1:
            self._allowance -= 1
            self._send("log", level, _clean(message))
        elif not self._has_dropped:
            self._has_dropped = True
            self._send("log", "warning", "the source logs too fast, so some lines were dropped")

    def progress(self, current: int, total: int | None, message: str) -> None:
        if (now := time.monotonic()) - self._progressed >= _PROGRESS_EVERY_SECS:
            self._progressed = now
            self._send("progress", current, total, _clean(message))

    def output(self, data: bytes) -> None:
        if line := data.decode(errors="replace").strip():
            self.write("info", line)


def _clean(message: str) -> str:
    return printable(shorten(message, limits.MESSAGE_CHARS))
