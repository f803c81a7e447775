"""The class that a source extends."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any

from memcastle_sdk.values import Document, Identity, Item, Raw, Request, Run, Skip, Uncut


class Source(ABC):
    """The base class of every source. `source.py` must define exactly one subclass.

    `identify` and `acquire` may use the source's grants; `normalize` and `chunk` use nothing. The two pairs run in
    separate instances, so they share no attributes.
    """

    cursor_version: int = 1
    """Raise it when the shape of the cursor changes, and runs will start afresh."""

    @abstractmethod
    def identify(self, request: Request) -> Identity:
        """Check the locator and the options, and say what they name."""

    @abstractmethod
    def acquire(self, run: Run) -> Iterable[Item]:
        """Yield everything that is new since `run.cursor`. The SDK cuts the stream into pages.

        The time limit holds between one item and the next, not for the whole stream.
        """

    def run_task(self, run: Run, value: Any) -> Iterable[Item]:
        """Yield the items of a `Task` that `acquire` yielded, which may be anything but a `Checkpoint` or a `Task`.

        Tasks run side by side, each until its first call to `filed`, which is answered once all earlier ones are filed.
        So do the slow work first. Rely on nothing that `acquire` or another task has left in this instance.
        """
        raise NotImplementedError("a source that yields a Task must define run_task")

    @abstractmethod
    def normalize(self, raw: Raw) -> Document | Skip:
        """Turn a raw document into text. An exception skips that document alone."""

    def chunk(self, document: Uncut, max_chars: int) -> Sequence[int] | None:
        """Say where drawers start, or return `None` to let the host cut at the boundaries.

        `memcastle_sdk.cutting.choose_cuts` picks cuts that survive edits.
        """
        return None
