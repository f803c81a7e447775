"""The time limit of one call."""

import time
from collections.abc import Iterator
from contextlib import contextmanager


class Clock:
    """Counts down, except while the host is waiting for reasons of its own."""

    def __init__(self) -> None:
        self._deadline = 0.0
        self.excused = 0.0
        """Seconds of this call that were not counted."""

    def start(self, seconds: float) -> None:
        self._deadline, self.excused = time.monotonic() + seconds, 0.0

    def remaining(self) -> float:
        """Raises `TimeoutError` when nothing remains."""
        if (seconds := self._deadline + self.excused - time.monotonic()) <= 0:
            raise TimeoutError
        return seconds

    @contextmanager
    def paused(self) -> Iterator[None]:
        began = time.monotonic()
        try:
            yield
        finally:
            self.excused += time.monotonic() - began
