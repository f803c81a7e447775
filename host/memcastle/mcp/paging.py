"""Cursors for pages that end where an answer is full, and not at their limit."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from memcastle.mcp.fitting import most_that_fit
from memcastle.model.paging import PagedList, SearchPosition, read_cursor, write_cursor

Page = TypeVar("Page", bound=PagedList[Any])
Fits = Callable[[Sequence[Any], str | None], bool]
"""Says whether an answer has room for some items and the cursor that follows them."""


def search_cursor(cursor: str | None, limit: int, shown: int) -> str:
    """Return the cursor that follows the first `shown` hits of the search that had this `cursor` and `limit`."""
    position = read_cursor(cursor, SearchPosition) if cursor else SearchPosition(limit, 0)
    return write_cursor(position._replace(offset=position.offset + shown))


def fitting_page(read_page: Callable[[int], Page], limit: int, fits: Fits) -> Page:
    """Return the longest page that `fits`, of up to `limit` items. `read_page(n)` gives a page of `n`."""
    page = read_page(limit)
    while len(page) > 1 and not fits(page, page.next_cursor):
        page = read_page(_shorter_limit(page, fits))  # Only the list can make the cursor that follows these.
    return page


def _shorter_limit(page: PagedList[Any], fits: Fits) -> int:
    return max(most_that_fit(len(page) - 1, lambda count: fits(page[:count], page.next_cursor)), 1)
