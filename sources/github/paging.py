"""Fetch the pages of a list, in smaller ones while GitHub fails to make them."""

from collections.abc import Iterator, Mapping
from urllib.parse import parse_qsl, urlencode, urlsplit

from api import Unreadable, get
from memcastle_sdk import log
from memcastle_sdk.http import Response

# GitHub answers 502 when a page takes it too long. Each size divides the one before, so pages can be renumbered.
_SIZES = (100, 25, 5)
_FIRST_PATIENCE = 10  # The pages that must arrive before a larger size is tried again.
_PATIENCE_GROWTH = 4


class Pager:
    """Fetches the pages of one list, or of lists of one kind, and remembers the size at which they arrive."""

    def __init__(self) -> None:
        self.size = _SIZES[0]
        self._patience = _FIRST_PATIENCE
        self._pages_at_this_size = 0

    def pages(self, path: str, params: Mapping[str, object] | None = None, etag: str = "") -> Iterator[Response]:
        """Yield the pages of a list to its end. There are none if the first still has this ETag."""
        return self.pages_from(self.first(path, params, etag))

    def pages_from(self, reply: Response | None) -> Iterator[Response]:
        """Yield a page and all that follow it, by `Link`."""
        visited = set()
        while reply:
            yield reply
            url = reply.next_url
            if not url or url in visited:
                return
            visited.add(url)
            reply = self.follow(url)

    def first(self, path: str, params: Mapping[str, object] | None = None, etag: str = "") -> Response | None:
        """Return the first page of a list, or `None` if it still has this ETag."""
        if self.size < _SIZES[0] and self._pages_at_this_size >= self._patience:
            self._patience *= _PATIENCE_GROWTH
            self._resize(min(size for size in _SIZES if size > self.size))
        query = urlencode({**(params or {}), "per_page": self.size})
        return self.follow(f"{path}?{query}", etag)

    def follow(self, url: str, etag: str = "") -> Response | None:
        """Return the page at a URL or, if GitHub fails at that, a smaller one that starts with the same item."""
        while True:
            try:
                reply = get(url, etag=etag)
            except Unreadable as error:
                asked = _number_in(url, "per_page", default=self.size)
                smaller = [size for size in _SIZES if size < asked]
                if not error.is_server_error or not smaller:
                    raise
                self._resize(smaller[0])
                log.info(f"{error} for {urlsplit(url).path}: asking for {self.size} at a time")
                url = _resized(url, asked, self.size)
                etag = ""
            else:
                self._pages_at_this_size += 1
                return reply

    def _resize(self, size: int) -> None:
        self.size = size
        self._pages_at_this_size = 0


def _number_in(url: str, name: str, default: int) -> int:
    value = dict(parse_qsl(urlsplit(url).query)).get(name, "")
    return int(value) if value.isdecimal() else default


def _resized(url: str, old_size: int, new_size: int) -> str:
    """Return the URL of the page of another size that holds the first item of this one."""
    parts = urlsplit(url)
    query = dict(parse_qsl(parts.query)) | {"per_page": str(new_size)}
    if "page" in query:
        items_before = (_number_in(url, "page", default=1) - 1) * old_size
        query["page"] = str(items_before // new_size + 1)
    return parts._replace(query=urlencode(query)).geturl()
