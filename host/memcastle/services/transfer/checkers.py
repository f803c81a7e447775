"""Check a large export on every core, by handing blocks of its lines to child processes.

A child only ever says that a block is sound. Any other block comes back to be read line by line in this process, so
the errors, their order and their line numbers are those of a small export.
"""

import pickle
import subprocess
import sys
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from itertools import chain, cycle, islice
from typing import Any

from memcastle.model import limits
from memcastle.sandbox.spawn import python_variables, usable_cores
from memcastle.services.transfer.checks import CheckedBlock, Prepare
from memcastle.services.transfer.lines import Line, parse_lines

_CHILD = [sys.executable, "-P", "-m", "memcastle.services.transfer.checker_child"]
_BLOCK_BYTES = 1 * limits.MIB
_FEWEST_BLOCKS = 12  # Fewer are checked in the time that children take to start.
_MOST_CHILDREN = 4
_BLOCKS_AHEAD_PER_CHILD = 3


def check_on_every_core(lines: Iterable[Line], prepare: Prepare | None) -> Iterator[tuple[int, Any]]:
    """Yield what `parse_lines` does, but with one `CheckedBlock` in place of the values of a block that is sound."""
    blocks = _in_blocks(lines)
    first_blocks = list(islice(blocks, _FEWEST_BLOCKS))
    children = min(usable_cores(), _MOST_CHILDREN)
    is_worth_it = children > 1 and len(first_blocks) == _FEWEST_BLOCKS
    all_blocks = chain(first_blocks, blocks)
    if not is_worth_it:
        yield from parse_lines(chain.from_iterable(all_blocks))
        return
    with ExitStack() as stack:
        checkers = [stack.enter_context(closing(_Checker(prepare))) for _ in range(children)]
        in_flight: deque[tuple[list[Line], Future[CheckedBlock | None]]] = deque()
        for block, checker in zip(all_blocks, cycle(checkers)):
            in_flight.append((block, checker.submit(block)))
            if len(in_flight) == children * _BLOCKS_AHEAD_PER_CHILD:
                yield from _values_of(*in_flight.popleft())
        for block, outcome in in_flight:
            yield from _values_of(block, outcome)


def _values_of(block: list[Line], outcome: Future[CheckedBlock | None]) -> Iterable[tuple[int, Any]]:
    checked = outcome.result()
    first_number, _ = block[0]
    return [(first_number, checked)] if checked and checked.records else parse_lines(block)


def _in_blocks(lines: Iterable[Line]) -> Iterator[list[Line]]:
    """Yield the lines in blocks. The last line, which no child will take if it is the `end`, is a block of its own."""
    block: list[Line] = []
    size = 0
    for number, line in lines:
        if size >= _BLOCK_BYTES:
            yield block
            block = []
            size = 0
        block.append((number, line))
        size += len(line)
    yield from filter(None, [block[:-1], block[-1:]])


class _Checker:
    """A child process, and the thread that talks to it."""

    def __init__(self, prepare: Prepare | None) -> None:
        self._prepare = prepare
        self._thread = ThreadPoolExecutor(max_workers=1)
        self._child = subprocess.Popen(
            _CHILD,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=python_variables(),
            start_new_session=True,
        )

    def submit(self, block: list[Line]) -> Future[CheckedBlock | None]:
        return self._thread.submit(self._ask, block)

    def _ask(self, block: list[Line]) -> CheckedBlock | None:
        assert self._child.stdin and self._child.stdout
        try:
            self._child.stdin.write(pickle.dumps((block, self._prepare)))
            self._child.stdin.flush()
            checked: CheckedBlock | None = pickle.load(self._child.stdout)  # Safe, since the child pickled it.
        except (OSError, EOFError, pickle.UnpicklingError):  # The child has died.
            return None
        return checked

    def close(self) -> None:
        self._child.kill()
        self._thread.shutdown(cancel_futures=True)
        with suppress(OSError), self._child:  # This closes the pipes, and waits.
            pass
