"""Put off work that modules would do as they are imported, until a command needs its result.

A search imports about a hundred patterns and uses few of them, and it never needs the queue of jobs.
"""

import re
import threading
from collections.abc import Callable
from typing import Any, Generic, TypeVar, cast

T = TypeVar("T")


def pattern(text: str, flags: int = 0) -> re.Pattern[str]:
    """Do what `re.compile` does, but at first use. The functions of `re` do not take the result: call its methods."""
    return cast("re.Pattern[str]", _UncompiledPattern(text, flags))


class _UncompiledPattern:
    def __init__(self, text: str, flags: int) -> None:
        self._arguments = (text, flags)

    def __getattr__(self, name: str) -> Any:
        """Return a method of the compiled pattern, and keep it, so that later calls go straight to it."""
        if name.startswith("_"):
            raise AttributeError(name)
        value = getattr(re.compile(*self._arguments), name)
        setattr(self, name, value)
        return value


class Once(Generic[T]):
    """Calls a function when its result is first asked for, and gives every thread that same result."""

    def __init__(self, make: Callable[[], T]) -> None:
        self._make = make
        self._made: list[T] = []
        self._lock = threading.Lock()

    def __call__(self) -> T:
        with self._lock:
            if not self._made:
                self._made.append(self._make())
            return self._made[0]
