"""Spread the calls of a pure function over child processes, since threads of Python share one core.

`multiprocessing` would either fork a process that has threads and open databases, or run the caller's script again.
"""

import pickle
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from itertools import cycle
from typing import Any, TypeVar

from memcastle.sandbox.spawn import python_variables

Item = TypeVar("Item")
Result = TypeVar("Result")

_COMMAND = [sys.executable, "-P", "-m", "memcastle.jobs.child"]
_ITEMS_AHEAD_PER_CHILD = 3


def map_in_children(
    function: Callable[[Item], Result], items: Iterable[Item], count: int
) -> Generator[tuple[Item, Result | None], None, None]:
    """Yield each item, in order, with what the function returns for it in one of `count` children.

    The result is `None` if the function raised or the child died, and the caller should then do that item itself.
    A few items are taken ahead. Closing this generator ends the children.
    """
    with ExitStack() as stack:
        children = [stack.enter_context(closing(_Child())) for _ in range(count)]
        in_flight: deque[tuple[Item, Future[Result | None]]] = deque()
        for item, child in zip(items, cycle(children)):
            in_flight.append((item, child.submit(pickle.dumps((function, item)))))
            if len(in_flight) == count * _ITEMS_AHEAD_PER_CHILD:
                oldest, outcome = in_flight.popleft()
                yield oldest, outcome.result()
        for item, outcome in in_flight:
            yield item, outcome.result()


class _Child:
    """A child process, and the thread that talks to it."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(max_workers=1)
        self._has_failed = False
        self._process = subprocess.Popen(
            _COMMAND,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=python_variables(),
            start_new_session=True,
        )

    def submit(self, call: bytes) -> Future[Any]:
        return self._thread.submit(self._ask, call)

    def _ask(self, call: bytes) -> Any:
        assert self._process.stdin and self._process.stdout
        if self._has_failed:  # Its answers may be out of step with the calls.
            return None
        try:
            self._process.stdin.write(call)
            self._process.stdin.flush()
            return pickle.load(self._process.stdout)  # Safe, since the child pickled it.
        except Exception:  # It has died, or printed something, as a `sitecustomize` may. That raises almost anything.
            self._has_failed = True
            return None

    def close(self) -> None:
        self._process.kill()
        self._thread.shutdown(cancel_futures=True)
        with suppress(OSError), self._process:  # This closes the pipes, and waits.
            pass
