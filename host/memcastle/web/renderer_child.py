"""The process that renders messages for `Renderer`, within a limit on processor time."""

import pickle
import signal
import sys
import time
from collections.abc import Sequence
from contextlib import suppress

from memcastle.model import limits
from memcastle.web.blocks import Block, Speech, Style, blocks_of


class _OutOfTime(BaseException):
    """It is no `Exception`, so that no library takes it for an error of its own."""


def main() -> None:
    """Answer each page's speeches with their blocks, until the server has gone."""
    signal.signal(signal.SIGPROF, _give_up)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    with suppress(EOFError, pickle.UnpicklingError):
        while True:
            pickle.dump(_render_page(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
            sys.stdout.buffer.flush()


def _render_page(speeches: Sequence[Speech], style: Style) -> list[list[Block] | None]:
    deadline = time.process_time() + limits.WEB_RENDER_PAGE_SECS
    rendered = []
    for speech in speeches:
        seconds = min(deadline - time.process_time(), limits.WEB_RENDER_MESSAGE_SECS)
        rendered.append(_render_within(seconds, speech, style) if seconds > 0 else None)
    return rendered


def _render_within(seconds: float, speech: Speech, style: Style) -> list[Block] | None:
    with suppress(_OutOfTime):
        signal.setitimer(signal.ITIMER_PROF, seconds)
        blocks = blocks_of(speech, style)
        signal.setitimer(signal.ITIMER_PROF, 0)
        return blocks
    return None


def _give_up(*_: object) -> None:
    raise _OutOfTime


if __name__ == "__main__":
    main()
