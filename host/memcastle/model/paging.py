"""Lists that come a page at a time, and the cursors that lead from one page to the next."""

import base64
import json
from collections.abc import Iterable
from typing import NamedTuple, TypeVar

from memcastle.model.errors import InvalidInput, invalid
from memcastle.model.text import storable
from memcastle.model.times import Micros

T = TypeVar("T")
_LONGEST_CURSOR = 200
_LARGEST_NUMBER = 1 << 62  # What both databases can compare.


class PagedList(list[T]):
    """One page of a list. Pass `next_cursor` as `cursor` to get the next; it is `None` on the last page."""

    def __init__(self, items: Iterable[T] = (), next_cursor: str | None = None) -> None:
        super().__init__(items)
        self.next_cursor = next_cursor


class DrawerPosition(NamedTuple):
    """The last drawer of a page. It may have ended, or been forgotten, by the time the next page is asked for."""

    valid_from: Micros
    id: str


class JobPosition(NamedTuple):
    """The last job of a page."""

    created_at: Micros
    id: str


class ThreadPosition(NamedTuple):
    """The last thread of a page, as its `ThreadMatch` has it."""

    last_at: Micros
    least_id: str


class SearchPosition(NamedTuple):
    """How far a search has been read."""

    first_page: int
    """The limit of its first page, on which the order of the later hits depends."""
    offset: int


class ListPosition(NamedTuple):
    """How far a list has been read that has no better position than a count."""

    offset: int


Position = TypeVar("Position", DrawerPosition, ListPosition, JobPosition, SearchPosition, ThreadPosition)


def write_cursor(position: DrawerPosition | JobPosition | ListPosition | SearchPosition | ThreadPosition) -> str:
    """Return a position as an opaque word that is safe in a URL, a header and a shell."""
    text = json.dumps([type(position).__name__, *position], separators=(",", ":"))
    return base64.urlsafe_b64encode(text.encode()).decode().rstrip("=")


def read_cursor(cursor: str, position_type: type[Position]) -> Position:
    """Return the position that a cursor stands for. Anything but a cursor of this kind of list is refused."""
    try:
        name, *values = json.loads(base64.urlsafe_b64decode(cursor.strip()[:_LONGEST_CURSOR] + "=="))
    except (ValueError, TypeError):
        raise _not_a_cursor() from None
    has_types = [type(value) for value in values] == list(position_type.__annotations__.values())
    if name != position_type.__name__ or not has_types or not all(map(_fits_a_query, values)):
        raise _not_a_cursor()
    return position_type(*values)


def offset_of(cursor: str | None) -> int:
    """Return how many items of a list come before the page that a cursor of `page_at` leads to."""
    offset = read_cursor(cursor, ListPosition).offset if cursor else 0
    if offset < 0:
        raise _not_a_cursor()
    return offset


def page_at(items: list[T], offset: int, limit: int) -> PagedList[T]:
    """Return the first `limit` of the items from `offset` on, with a cursor if there are more."""
    has_more = len(items) > limit
    return PagedList(items[:limit], write_cursor(ListPosition(offset + limit)) if has_more else None)


def _not_a_cursor() -> InvalidInput:
    return invalid("that is not a cursor of this list", "Give the cursor of the page before, or leave it out.")


def _fits_a_query(value: int | str) -> bool:
    if isinstance(value, int):
        return abs(value) < _LARGEST_NUMBER
    return storable(value) == value
