"""Read the lists of a repository from a position on, moving the position only over what was handled.

Each reader yields items oldest first, and `None` where a checkpoint is worth saving.
"""

from collections.abc import Iterator, Mapping

from paging import Pager
from progress import ListPosition
from stamps import earlier, updated

from api import Object, Unreadable, get, objects_in
from memcastle_sdk.http import Response

_MAX_PASSES = 3  # How often a list that keeps shifting is read.
_MAX_RECHECKED_PAGES = 8  # If `Link` was followed from more pages than this, none is fetched again to look for a shift.


class Scan:
    """A list that takes `since`, in order of last update.

    `Link` points to a page by number. When an item on an earlier page is edited it moves to the
    end, the rest move up, and one slips between two pages. So while `Link` says that there is more,
    the next request asks from the last time seen, which nothing can shift. Only when too many items
    share that time is `Link` itself followed. Then an edit shows as an item that comes twice, and a
    deletion as a change to the page before; either way, the stretch is read again.
    """

    def __init__(self, path: str, params: Mapping[str, str], position: ListPosition) -> None:
        self._path = path
        self._position = position
        self._params = {**params, "sort": "updated", "direction": "asc"}
        self._pager = Pager()
        self._seen: dict[object, str] = {}  # The last time that was seen for each id.
        self._newest = ""
        self._shifted = False

    def __iter__(self) -> Iterator[Object | None]:
        for _ in range(_MAX_PASSES):
            self._shifted = False
            yield from self._read()
            if not self._shifted:
                return

    def _read(self) -> Iterator[Object | None]:
        """Make one pass from the position to the end of the list."""
        position = self._position
        since = position.since
        link = None  # The URL of the present page, if it was reached through `Link`.
        is_safe = True  # Until `Link` is followed, nothing can have slipped by, so the position may move.
        visited = set()
        pages_to_recheck: list[Response] = []
        reply = self._get_from(since, position.etag)
        while reply:
            items = objects_in(reply)
            stamps = [updated(item) for item in items]
            in_order = stamps == sorted(stamps) and all(since <= stamp for stamp in stamps)
            for item, stamp in zip(items, stamps, strict=True):
                if self._note_seen(item, stamp, is_safe):
                    yield item
                if is_safe and in_order:
                    position.done = max(position.done, stamp)

            if not reply.next_url or reply.next_url in visited:
                if not self._shifted and len(pages_to_recheck) <= _MAX_RECHECKED_PAGES:
                    self._shifted = any(map(_has_changed, pages_to_recheck))
                if not self._shifted:
                    self._move_to_end(reply, len(items), since, through_link=link is not None)
                yield None
                return

            if len(items) < self._pager.size:
                position.page_limit = len(items)
            next_since = _overlapping(stamps[-1]) if in_order and stamps else ""
            if is_safe and next_since > position.since:
                position.since = next_since
                position.etag = ""
            if next_since > since and _repeats_few(stamps, next_since):
                since = next_since
                link = None
            else:
                link = reply.next_url
                is_safe = False
                position.went_by_page = True
                visited.add(link)
                if len(pages_to_recheck) <= _MAX_RECHECKED_PAGES:
                    pages_to_recheck.append(reply)
            yield None

            try:
                reply = self._pager.follow(link) if link else self._get_from(since)
            except Unreadable as error:
                # GitHub refuses to page very deep, but a later `since` starts the count again.
                if error.status != 422 or not link or next_since <= since:
                    raise
                since = next_since
                link = None
                reply = self._get_from(since)

    def _move_to_end(self, last_page: Response, item_count: int, since: str, *, through_link: bool) -> None:
        """Move the position past a pass that nothing shifted. The ETag is kept if it can stand for all from `since`."""
        position = self._position
        position.done = max(position.done, self._newest)
        if through_link:
            position.since = max(since, _overlapping(self._newest))
            position.etag = ""
        else:
            position.since = since
            # A new item would go on the page after a full one, and leave its ETag as it is.
            has_room = item_count < min(self._pager.size, position.page_limit or self._pager.size)
            position.etag = last_page.headers.get("etag", "") if has_room else ""

    def _get_from(self, since: str, etag: str = "") -> Response | None:
        params = {**self._params, "since": since} if since else self._params
        return self._pager.first(self._path, params, etag)

    def _note_seen(self, item: Object, stamp: str, is_safe: bool) -> bool:
        """Remember an item, and return whether it is new or was edited since it was last seen."""
        key = str(item.get("id"))
        previous_stamp = self._seen.get(key)
        self._seen[key] = stamp
        self._newest = max(self._newest, stamp)
        if not is_safe and previous_stamp not in (None, stamp):
            self._shifted = True
        return previous_stamp != stamp


def _repeats_few(stamps: list[str], since: str) -> bool:
    """Return whether asking from `since` would bring few of a page's items again: two or a tenth, and never all."""
    repeated = len([stamp for stamp in stamps if stamp >= since])
    return repeated < len(stamps) and repeated <= max(2, len(stamps) // 10)


def _has_changed(page: Response) -> bool:
    """Fetch a page again, and return whether it now holds other items."""
    again = get(page.url, etag=page.headers.get("etag", ""))
    return again is not None and _ids(again) != _ids(page)


def _ids(page: Response) -> list[object]:
    return [item.get("id") for item in objects_in(page)]


def newest_first(path: str, position: ListPosition) -> Iterator[Object | None]:
    """Read a list that takes no `since` but can be sorted, going back from its newest item as far as the position."""
    found: dict[str, Object] = {}
    etag = None
    position.went_by_page = True
    for reply in Pager().pages(path, {"state": "all", "sort": "updated", "direction": "desc"}, position.etag):
        if etag is None:
            etag = reply.headers.get("etag", "")
        items = objects_in(reply)
        recent = {str(item.get("id")): item for item in items if updated(item) >= position.since}
        found = recent | found  # For an item that comes twice, the copy from the earlier page is kept.
        if any(updated(item) < position.since for item in items):
            break
        yield None
    for item in sorted(found.values(), key=updated):
        yield item
        position.done = max(position.done, updated(item))
    if etag is not None:
        # Any change puts an item on the first page, so that page's ETag stands for the list.
        position.etag = etag
        position.since = max(position.since, _overlapping(position.done))
    yield None


def unsorted(path: str, position: ListPosition) -> Iterator[Object | None]:
    """Read a list that can only be read whole. An ETag covers it only if it is one page long."""
    position.went_by_page = True
    for number, reply in enumerate(Pager().pages(path, etag=position.etag)):
        yield from objects_in(reply)
        is_whole = number == 0 and not reply.next_url
        position.etag = reply.headers.get("etag", "") if is_whole else ""
        yield None


def _overlapping(stamp: str) -> str:
    """Return the time a second earlier, since it is not certain that `since` includes its own moment."""
    return earlier(stamp, seconds=1)
