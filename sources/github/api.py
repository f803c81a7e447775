"""Call GitHub's REST API, for single replies and for lists that are read to their end."""

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import Any

from memcastle_sdk import Failed, InvalidInput, SignInNeeded, SourceError, http, jsonstreams

Object = dict[str, Any]

PER_PAGE = 100
_STAMP_CHARS = len("2026-03-01T12:00:00Z")
_HEADERS = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
TOKEN_HELP = "Run `memcastle source auth github`, or set GH_TOKEN (for an Enterprise server, GH_ENTERPRISE_TOKEN)."


class Unreadable(Exception):
    """GitHub will not give this repository or list, at least for now."""

    def __init__(self, reply: http.Response) -> None:
        self.status = reply.status
        try:
            detail = f": {jsonstreams.loads(reply.text)['message']}"
        except (ValueError, KeyError, TypeError):
            detail = ""
        super().__init__(f"GitHub answered {reply.status}{detail}")

    def as_fatal(self, name: str) -> SourceError:
        """Return the error that ends a run which was asked for nothing but `name`."""
        if self.status >= 500:
            return Failed(f"cannot read {name}. {self}", "Run it again later; it will resume.")
        if self.status != 404:
            return Failed(f"cannot read {name}. {self}", "Check that your token may read it.")
        if http.endpoint().signed_in:
            help = "Check the spelling, and that your token may read it."
        else:
            help = f"Check the spelling. If it is private: {TOKEN_HELP}"
        return InvalidInput(f"{name} does not exist, or is private. {self}", help)


def get(url: str, params: Mapping[str, object] | None = None, etag: str = "") -> http.Response | None:
    """Return the reply, or `None` if it still has this ETag. Any status but 200 raises, mostly as `Unreadable`."""
    headers = dict(_HEADERS)
    if etag:
        headers["If-None-Match"] = etag
    reply = http.get(url, params, headers)
    if reply.status == 304:
        return None
    if reply.status == 401:
        cause = "refused the token" if http.endpoint().signed_in else "needs a token for this"
        raise SignInNeeded(f"GitHub {cause} (401)", TOKEN_HELP)
    if reply.status != 200:
        raise Unreadable(reply)
    return reply


def get_object(url: str) -> Object:
    """Fetch one object, such as a user."""
    reply = get(url)
    return object_in(reply) if reply else {}


def object_in(reply: http.Response) -> Object:
    """Return the object in a reply, or raise `Failed` if it is not one with an id."""
    body = reply.json()
    if not isinstance(body, dict) or "id" not in body:
        raise _not_github(reply)
    return body


def objects_in(reply: http.Response) -> list[Object]:
    """Return the list in a reply, or raise `Failed` if it is not one. An item that is no object becomes `{}`."""
    body = reply.json()
    if not isinstance(body, list):
        raise _not_github(reply)
    return [item if isinstance(item, dict) else {} for item in body]


def _not_github(reply: http.Response) -> Failed:
    return Failed(f"{reply.url} did not answer as GitHub does", "Check `github` under [endpoints].")


def pages(path: str, params: Mapping[str, object] | None = None, etag: str = "") -> Iterator[http.Response]:
    """Yield the pages of a list, following `Link` to the end. There are none if the first still has this ETag."""
    reply = get(path, {**(params or {}), "per_page": PER_PAGE}, etag)
    visited = set()
    while reply:
        yield reply
        url = reply.next_url
        if not url or url in visited:
            return
        visited.add(url)
        reply = get(url)


def all_objects(path: str, params: Mapping[str, object] | None = None) -> Iterator[Object]:
    """Yield the objects on every page of a list."""
    for reply in pages(path, params):
        yield from objects_in(reply)


def stamp_of(moment: datetime) -> str:
    """Return a time in GitHub's own spelling, which sorts as text."""
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def updated(item: Object) -> str:
    """Return when an item last changed, as `stamp_of` spells it, or the empty string if it does not say."""
    for key in ("updated_at", "submitted_at", "published_at", "created_at"):
        text = item.get(key) or ""
        try:
            moment = datetime.fromisoformat(text)
            is_stamp = len(text) == _STAMP_CHARS and text[-1] == "Z"
            return text if is_stamp else stamp_of(moment)
        except (TypeError, ValueError):
            continue
    return ""
