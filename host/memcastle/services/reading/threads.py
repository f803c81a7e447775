"""`castle.threads`: read a thread, and list the newest."""

from typing import Any

from memcastle.model.paging import PagedList, offset_of, page_at
from memcastle.model.reading import ThreadView, Timeline
from memcastle.model.revisions import Revision
from memcastle.model.threads import Activity
from memcastle.palace.optional import READING, THREAD_HISTORY
from memcastle.services.context import Context, read_limit
from memcastle.services.reading.history import revisions_of
from memcastle.services.reading.references import find_spot
from memcastle.services.reading.timeline import DEFAULT_LIMIT, timeline
from memcastle.services.reading.view import read_stretch, read_thread

_REVISIONS = 10


class Threads:
    """The threads of a palace: conversations, issues with their comments, files and notes."""

    def __init__(self, context: Context) -> None:
        self._context = context

    @property
    def are_readable(self) -> bool:
        """Whether the palace's backend can read and list threads."""
        return READING.find(self._context.palace) is not None

    def read(
        self,
        reference: str,
        *,
        around: int | None = None,
        to_end: bool = False,
        start: int = 0,
        count: int | None = None,
    ) -> ThreadView:
        """Return a thread with its turns, which are read from the palace as they are iterated.

        `reference` is a drawer's id or short id, a session's id or its start, a URL, `owner/repo#N`, `repo#N`, or a
        path, which may end in `:LINE`. If it fits no thread or several, the error lists the nearest.

        With `around`, only so many documents are given before and after the one that the reference names. In a thread
        of one document, such as a file, it counts drawers. With `to_end` too, only earlier ones are left out.

        With `count` instead, so many are given from the place `start` on, where the first is 0.
        """
        if count is not None:
            return read_stretch(self._context, reference, start, count)
        return read_thread(self._context, reference, around, to_end)

    def history(self, reference: str, *, limit: int = _REVISIONS, cursor: str | None = None) -> PagedList[Revision]:
        """Return a page of the changes to a thread's text, newest first. `reference` is as in `read`.

        A document that joins the thread, such as a new comment, changes no text and so is not among them.
        """
        palace = self._context.readable_palace()
        limit = read_limit(limit, _REVISIONS)
        offset = offset_of(cursor)
        drawer = find_spot(self._context, reference).drawer
        return page_at(revisions_of(palace, drawer, offset, limit + 1), offset, limit)

    def activity(self, reference: str) -> Activity:
        """Return the work that a thread tells of, such as `("edited", "/src/app.py")`, in order and each pair once."""
        history = THREAD_HISTORY.find(self._context.readable_palace())
        drawer = find_spot(self._context, reference).drawer
        return history.activity(drawer.id) if history else []

    def timeline(self, *, limit: int = DEFAULT_LIMIT, cursor: str | None = None, **filters: Any) -> Timeline:
        """Return a page of threads, newest first. Pass its `next_cursor` as `cursor` to get the next.

        The filters are those of `Castle.search`, such as `project`, `happened_since` and `file`. A thread is listed if
        any of its drawers passes them all, and goes by the time of the latest that does.
        """
        return timeline(self._context, filters, limit, cursor)
