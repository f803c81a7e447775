"""The time limit of one call."""

import time
from collections.abc import Iterator
from contextlib import contextmanager


class Clock:
    """Counts down a call's time limit, except while the host is waiting for reasons of its own."""

    def __init__(self) -> None:
        self._deadline = 0.0
        self.uncounted_secs = 0.0
        """How much of this call's time does not count against its limit."""
        self.paused_secs = 0.0
        """The time of all pauses so far, in this call and in earlier ones."""

    def start(self, seconds: float) -> None:
        """Begin a new call, which may take `seconds`."""
        self._deadline = time.monotonic() + seconds
        self.uncounted_secs = 0.0

    def remaining(self) -> float:
        """Return the seconds that are left, or raise `TimeoutError` if there are none."""
        seconds = self._deadline + self.uncounted_secs - time.monotonic()
        if seconds <= 0:
            raise TimeoutError
        return seconds

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Leave the time spent in the block off the clock."""
        began = time.monotonic()
        try:
            yield
        finally:
            seconds = time.monotonic() - began
            self.uncounted_secs += seconds
            self.paused_secs += seconds
