"""Cut the stream that a source yields into the contract's pages."""

import json
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from memcastle_sdk.errors import InvalidCursor
from memcastle_sdk.values import Checkpoint, Filtered, Item, Position, Raw, Removed, Skip, Unchanged

# A slow origin still commits often, and stays well inside the time limit of one call.
_PAGE_SECONDS = 0.5
_MAX_NOTES = 2_000


@dataclass
class Page:
    documents: list[Raw] = field(default_factory=list)
    removed: list[Removed] = field(default_factory=list)
    skipped: list[Skip] = field(default_factory=list)
    positions: dict[str, str] = field(default_factory=dict)
    unchanged: int = 0
    filtered: int = 0
    done: bool = False


def write_cursor(owner: str, value: Any) -> str:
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
    """One pass over a source's stream. `cursor` is the last checkpoint that was handed out."""

    def __init__(self, items: Iterator[Item], owner: str, start: Any) -> None:
        self._items = items
        self._owner = owner
        self._held: Raw | Exception | None = None
        self.cursor = write_cursor(owner, start)

    def next_page(self, max_documents: int, max_bytes: int) -> Page:
        page, size, empty = Page(), 0, True
        deadline = time.monotonic() + _PAGE_SECONDS
        while True:
            match item := self._next():
                case None:
                    page.done = True
                    return page
                case Exception() if empty:
                    raise item
                case Exception():
                    # What came before the error is filed first.
                    self._held = item
                    return page
                case Raw() if len(page.documents) >= max_documents or size >= max_bytes:
                    self._held = item
                    return page
                case Raw():
                    page.documents.append(item)
                    size += len(item.body)
                case Removed():
                    page.removed.append(item)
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
                case _:
                    raise TypeError(f"acquire yielded a {type(item).__name__}, which is not an Item")
            empty = False
            if time.monotonic() > deadline or len(page.removed) + len(page.skipped) + len(page.positions) >= _MAX_NOTES:
                return page

    def _next(self) -> Item | Exception | None:
        held, self._held = self._held, None
        if held is not None:
            return held
        try:
            item = next(self._items)
        except StopIteration:
            return None
        except Exception as error:
            return error
        return TypeError("acquire yielded None") if item is None else item
