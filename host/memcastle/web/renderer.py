"""Render messages in a process of their own, which can give up on one that takes too long.

Some texts keep the Markdown parser or a lexer busy for minutes. Only a signal interrupts a regular expression, and only
on a main thread, and until then it would hold up all of the server's threads.
"""

import pickle
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress

from memcastle.sandbox.spawn import python_variables
from memcastle.web.blocks import Block, Speech, Style, plain_blocks

_CHILD = [sys.executable, "-P", "-m", "memcastle.web.renderer_child"]


class Renderer:
    """The server's end. The process starts at the first use, and ends with the server, when its input closes."""

    def __init__(self) -> None:
        self._child: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()

    def blocks_of(self, speeches: Sequence[Speech], style: Style) -> list[list[Block]]:
        """Return the blocks of each speech. One that could not be rendered in time is shown as plain text."""
        with self._lock:
            rendered = self._ask(speeches, style)
        return [
            plain_blocks(speech) if blocks is None else blocks
            for speech, blocks in zip(speeches, rendered, strict=True)
        ]

    def _ask(self, speeches: Sequence[Speech], style: Style) -> Sequence[list[Block] | None]:
        if self._child is None or self._child.poll() is not None:
            self._child = subprocess.Popen(
                _CHILD, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=python_variables(), start_new_session=True
            )
        assert self._child.stdin and self._child.stdout
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            pickle.dump((speeches, style), self._child.stdin)
            self._child.stdin.flush()
            rendered: list[list[Block] | None] = pickle.load(self._child.stdout)
            return rendered
        # It has died, and the next page starts another.
        self._child.kill()
        self._child.wait()
        return [None] * len(speeches)
