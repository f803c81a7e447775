"""Read the lists of a repository from a position on, moving the position only over what was handled.

Each reader yields items oldest first, and `None` where a checkpoint is worth saving.
"""

from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta

from cursor import ListPosition

from api import PER_PAGE, Object, Unreadable, get, objects_in, pages, stamp_of, updated
from memcastle_sdk.http import Response

_RESCANS = 3
_RECHECKS = 8


class Scan:
    """A list that takes `since`, in order of last update.

    `Link` points to a page by number. When an item on an earlier page is edited it moves to the
    end, the rest move up, and one slips between two pages. So while `Link` says that there is more,
    the next request asks from the last time seen, which nothing can shift. Only when too many items
    share that time is `Link` itself followed. Then an edit shows as an item that comes twice, and a
    deletion as a change to the page before; either way, the stretch is read again.
    """

    def __init__(self, path: str, params: Mapping[str, str], position: ListPosition) -> None:
        self._path, self._position = path, position
        self._params = {**params, "sort": "updated", "direction": "asc", "per_page": PER_PAGE}
        self._seen: dict[object, str] = {}
        self._newest = ""
        self._page_size = PER_PAGE
        self._shifted = False
        self.followed_link = False

    def __iter__(self) -> Iterator[Object | None]:
        for _ in range(_RESCANS):
            self._shifted = False
            yield from self._read()
            if not self._shifted:
                return

    def _read(self) -> Iterator[Object | None]:
        position = self._position
        since, link, is_safe, visited = position.since, None, True, set()
        left: list[Response] = []
        reply = get(self._path, self._from(since), position.etag)
        while reply:
            items = objects_in(reply)
            stamps = [updated(item) for item in items]
            in_order = stamps == sorted(stamps) and all(since <= stamp for stamp in stamps)
            for item, stamp in zip(items, stamps, strict=True):
                if self._is_new(item, stamp, is_safe):
                    yield item
                if is_safe and in_order:
                    position.done = max(position.done, stamp)
            if not reply.next_url or reply.next_url in visited:
                self._shifted = self._shifted or any(map(_has_changed, left if len(left) <= _RECHECKS else ()))
                if not self._shifted:
                    whole = link is None
                    position.since = since if whole else max(since, _overlapping(self._newest))
                    # A new item would go on the page after a full one, and leave its ETag as it is.
                    has_room = whole and len(items) < self._page_size
                    position.etag = reply.headers.get("etag", "") if has_room else ""
                    position.done = max(position.done, self._newest)
                yield None
                return
            self._page_size = len(items)
            onward = _overlapping(stamps[-1]) if in_order and stamps else ""
            if is_safe and onward > position.since:
                position.since, position.etag = onward, ""
            repeated = sum(stamp >= onward for stamp in stamps)
            if onward > since and repeated < len(stamps) and repeated <= max(2, len(stamps) // 10):
                since, link = onward, None
            else:
                link, is_safe, self.followed_link = reply.next_url, False, True
                visited.add(link)
                left += [reply] if len(left) <= _RECHECKS else []
            yield None
            try:
                reply = get(link) if link else get(self._path, self._from(since))
            except Unreadable as error:
                # GitHub refuses to page very deep, but a later `since` starts the count again.
                if error.status != 422 or not link or onward <= since:
                    raise
                since, link = onward, None
                reply = get(self._path, self._from(since))

    def _from(self, since: str) -> dict[str, object]:
        return {**self._params, "since": since} if since else dict(self._params)

    def _is_new(self, item: Object, stamp: str, is_safe: bool) -> bool:
        before = self._seen.get(key := str(item.get("id")))
        self._seen[key], self._newest = stamp, max(self._newest, stamp)
        self._shifted |= not is_safe and before not in (None, stamp)
        return before != stamp


def _has_changed(page: Response) -> bool:
    again = get(page.url, etag=page.headers.get("etag", ""))
    return again is not None and _ids(again) != _ids(page)


def _ids(page: Response) -> list[object]:
    return [item.get("id") for item in objects_in(page)]


def newest_first(path: str, position: ListPosition) -> Iterator[Object | None]:
    """A list that takes no `since`, but can be sorted: read back until the position is reached."""
    found: dict[str, Object] = {}
    etag = None
    for reply in pages(path, {"state": "all", "sort": "updated", "direction": "desc"}, position.etag):
        etag = etag if etag is not None else reply.headers.get("etag", "")
        items = objects_in(reply)
        found = {str(item.get("id")): item for item in items if updated(item) >= position.since} | found
        if any(updated(item) < position.since for item in items):
            break
        yield None
    for item in sorted(found.values(), key=updated):
        yield item
        position.done = max(position.done, updated(item))
    if etag is not None:
        # Any change puts an item on the first page, so that page's ETag stands for the list.
        position.since, position.etag = max(position.since, _overlapping(position.done)), etag
    yield None


def unsorted(path: str, position: ListPosition) -> Iterator[Object | None]:
    """A list that can only be read whole. An ETag covers it only if it is one page long."""
    for number, reply in enumerate(pages(path, etag=position.etag)):
        yield from objects_in(reply)
        is_whole = number == 0 and not reply.next_url
        position.etag = reply.headers.get("etag", "") if is_whole else ""
        yield None


def _overlapping(stamp: str) -> str:
    """A second earlier, since it is not certain that `since` includes its own moment."""
    return stamp_of(datetime.fromisoformat(stamp) - timedelta(seconds=1)) if stamp > "1971" else ""
