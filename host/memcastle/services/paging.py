"""Read drawers and jobs a page at a time, from any backend."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from memcastle.model.drawers import Drawer
from memcastle.model.paging import DrawerPosition, JobPosition, PagedList, read_cursor, write_cursor
from memcastle.model.queries import Filter
from memcastle.model.times import to_micros
from memcastle.palace.backend import Backend, Jobs
from memcastle.palace.optional import PAGING, check_filter

if TYPE_CHECKING:
    from memcastle.model.jobs import Job, JobFilter

T = TypeVar("T", Drawer, "Job")
_GROWTH = 4  # How many times more drawers each try of `_read_from_the_start` asks for.


def page_of_drawers(palace: Backend, where: Filter, limit: int, cursor: str | None) -> PagedList[Drawer]:
    """Return up to `limit` of the drawers that pass the filter, newest first."""
    check_filter(palace, where)
    wanted = limit + 1  # One more than fits tells whether there is a next page.
    if not cursor:
        return _page(palace.drawers.newest(where, wanted), limit, _drawer_position)
    position = read_cursor(cursor, DrawerPosition)
    paging = PAGING.find(palace)
    if paging is None:
        drawers = _read_from_the_start(palace, where, position, wanted)
    else:
        drawers = paging.drawers_after(where, position, wanted)
    return _page(drawers, limit, _drawer_position)


def page_of_jobs(jobs: Jobs, where: JobFilter, limit: int, cursor: str | None) -> PagedList[Job]:
    """Return up to `limit` jobs, newest first.

    A later page loads every job and skips to the cursor. That is cheap, since `jobs.history` caps the finished ones.
    """
    if not cursor:
        return _page(jobs.newest(where, limit + 1), limit, _job_position)
    position = read_cursor(cursor, JobPosition)
    return _page(_after(position, jobs.newest(where), _job_position), limit, _job_position)


def _read_from_the_start(palace: Backend, where: Filter, position: DrawerPosition, wanted: int) -> list[Drawer]:
    """Ask a backend of version 1 for more and more drawers, until enough of them lie past the position."""
    asked = wanted
    while True:
        asked *= _GROWTH
        drawers = palace.drawers.newest(where, asked)
        following = _after(position, drawers, _drawer_position)
        if len(drawers) < asked:
            return following
        # Until an older drawer comes, the position's own may still be ahead.
        has_passed = to_micros(drawers[-1].valid_from) < position.valid_from
        if has_passed and len(following) >= wanted:
            return following


def _after(position: tuple[int, str], newest_first: list[T], position_of: Callable[[T], tuple[int, str]]) -> list[T]:
    """Return the items past a position. If its own item has left the list, those of its time are given again."""
    positions = [position_of(item) for item in newest_first]
    if position in positions:
        return newest_first[positions.index(position) + 1 :]
    last_time, _ = position
    return [item for item, (time, _) in zip(newest_first, positions, strict=True) if time <= last_time]


def _page(items: list[T], limit: int, position_of: Callable[[T], DrawerPosition | JobPosition]) -> PagedList[T]:
    """Return the first `limit` items, with a cursor if there are more."""
    if len(items) <= limit:
        return PagedList(items)
    return PagedList(items[:limit], write_cursor(position_of(items[limit - 1])))


def _drawer_position(drawer: Drawer) -> DrawerPosition:
    return DrawerPosition(to_micros(drawer.valid_from), drawer.id)


def _job_position(job: Job) -> JobPosition:
    return JobPosition(to_micros(job.created_at), job.id)
