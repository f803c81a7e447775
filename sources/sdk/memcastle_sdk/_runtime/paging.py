"""Cut the stream that a source yields into the contract's pages."""

import json
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from memcastle_sdk.errors import InvalidCursor
from memcastle_sdk.values import Attempt, Checkpoint, Filtered, Item, Position, Raw, Removed, Skip, Task, Unchanged

# A slow origin still commits often, and stays well inside the time limit of one call.
PAGE_SECONDS = 0.5
_MAX_OTHER_ITEMS = 2_000  # The removals, skips, positions and tasks of one page, together.
_MAX_TASK_CHARS = 2 << 20


class TaskBoundary(NamedTuple):
    """The start or the end of a task that runs in place. `attempting` is the item that is attempted from here on."""

    attempting: str | None


@dataclass
class Page:
    """The items that the host commits together, sorted by type."""

    documents: list[Raw] = field(default_factory=list)
    removed: list[Removed] = field(default_factory=list)
    skipped: list[Skip] = field(default_factory=list)
    positions: dict[str, str] = field(default_factory=dict)
    tasks: list[Task] = field(default_factory=list)
    """Their values are JSON text."""
    unchanged: int = 0
    filtered: int = 0
    done: bool = False


def write_cursor(owner: str, value: Any) -> str:
    """Wrap a source's cursor with the name and the cursor version of its owner, as JSON."""
    return json.dumps({"for": owner, "at": value}, separators=(",", ":"))


def read_cursor(owner: str, text: str | None) -> Any:
    """Unwrap a cursor, unless another source or another version of this one wrote it."""
    if text is None:
        return None
    try:
        cursor = json.loads(text)
        if cursor["for"] == owner:
            return cursor["at"]
    except (ValueError, TypeError, KeyError):
        pass
    raise InvalidCursor(f"the cursor was not written by {owner}")


class Pager:
    """One pass over a source's stream. `cursor` is the last checkpoint that was handed out.

    `attempting` is the item of the `Attempt` that is under way, if there is one.
    """

    def __init__(
        self, items: Iterator[Item | TaskBoundary], owner: str, start: Any, page_seconds: float = PAGE_SECONDS
    ) -> None:
        self._items = items
        self._page_seconds = page_seconds
        self._owner = owner
        self._held: Raw | Exception | None = None
        self.cursor = write_cursor(owner, start)
        self.attempting: str | None = None

    def next_page(self, max_documents: int, max_bytes: int) -> Page:
        """Take items from the stream until the page is full, its time is up, or the stream ends or fails."""
        page = Page()
        removed_ids: set[str] = set()
        size = 0
        task_chars = 0
        is_empty = True
        deadline = time.monotonic() + self._page_seconds
        while True:
            item = self._next_item()
            match item:
                case None:
                    page.done = True
                    return page
                case Exception() if is_empty:
                    raise item
                case Exception():
                    # What came before the error is filed first.
                    self._held = item
                    return page
                case Raw() if len(page.documents) >= max_documents or size >= max_bytes:
                    self._held = item
                    return page
                case Raw():
                    if item.id in removed_ids:
                        # It is back. The host cannot tell which came last, and would retire it.
                        page.removed = [removal for removal in page.removed if removal.id != item.id]
                    page.documents.append(item)
                    size += len(item.body)
                case Removed():
                    page.removed.append(item)
                    removed_ids.add(item.id)
                case Skip():
                    page.skipped.append(item)
                case Position():
                    page.positions[item.item] = item.state
                case Unchanged():
                    page.unchanged += item.count
                case Filtered():
                    page.filtered += item.count
                case Checkpoint():
                    self.cursor = write_cursor(self._owner, item.cursor)
                    self.attempting = None
                case Attempt():
                    # The host must know of the item, and have all that came before it, while the source still lives.
                    self.attempting = item.item
                    return page
                case Task():
                    value = json.dumps(item.value)
                    page.tasks.append(Task(value, item.attempt))
                    task_chars += len(value)
                case TaskBoundary():
                    # `filed` must show a task all that came before it.
                    self.attempting = item.attempting
                    if self.attempting or page.documents or page.removed:
                        return page
                case _:
                    raise TypeError(f"acquire yielded a {type(item).__name__}, which is not an Item")
            is_empty = False
            other_items = len(page.removed) + len(page.skipped) + len(page.positions) + len(page.tasks)
            if time.monotonic() > deadline or other_items >= _MAX_OTHER_ITEMS or task_chars >= _MAX_TASK_CHARS:
                return page

    def _next_item(self) -> Item | TaskBoundary | Exception | None:
        """Return what the last page left over, or else the stream's next item or its error. `None` is the end."""
        held = self._held
        if held is not None:
            self._held = None
            return held
        try:
            item = next(self._items)
        except StopIteration:
            return None
        except Exception as error:
            return error
        return TypeError("acquire yielded None") if item is None else item
