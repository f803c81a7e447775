"""GitHub's REST API: single replies, and lists read to their end."""

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import Any

from memcastle_sdk import Failed, InvalidInput, SignInNeeded, SourceError, http, jsonstreams

Object = dict[str, Any]

PER_PAGE = 100
_HEADERS = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
TOKEN_HELP = "Run `memcastle source auth github`, or set GH_TOKEN to a valid token."


class Unreadable(Exception):
    """GitHub will not give this repository or list, at least for now."""

    def __init__(self, reply: http.Response) -> None:
        self.status = reply.status
        try:
            said = f": {jsonstreams.loads(reply.text)['message']}"
        except (ValueError, KeyError, TypeError):
            said = ""
        super().__init__(f"GitHub answered {reply.status}{said}")

    def about(self, name: str) -> SourceError:
        """For a run that was asked for nothing else."""
        if self.status >= 500:
            return Failed(f"cannot read {name}. {self}", "Run it again later; it will resume.")
        if self.status != 404:
            return Failed(f"cannot read {name}. {self}", "Check that your token may read it.")
        if http.endpoint().signed_in:
            way_out = "Check the spelling, and that your token may read it."
        else:
            way_out = f"Check the spelling. If it is private: {TOKEN_HELP}"
        return InvalidInput(f"{name} does not exist, or is private. {self}", way_out)


def get(url: str, params: Mapping[str, object] | None = None, etag: str = "") -> http.Response | None:
    """`None` if the reply still has this ETag."""
    reply = http.get(url, params, _HEADERS | ({"If-None-Match": etag} if etag else {}))
    if reply.status == 304:
        return None
    if reply.status == 401:
        cause = "refused the token" if http.endpoint().signed_in else "needs a token for this"
        raise SignInNeeded(f"GitHub {cause} (401)", TOKEN_HELP)
    if reply.status != 200:
        raise Unreadable(reply)
    return reply


def get_object(url: str) -> Object:
    reply = get(url)
    return object_in(reply) if reply else {}


def object_in(reply: http.Response) -> Object:
    if not isinstance(found := reply.json(), dict) or "id" not in found:
        raise _not_github(reply)
    return found


def objects_in(reply: http.Response) -> list[Object]:
    if not isinstance(found := reply.json(), list):
        raise _not_github(reply)
    return [item if isinstance(item, dict) else {} for item in found]


def _not_github(reply: http.Response) -> Failed:
    return Failed(f"{reply.url} did not answer as GitHub does", "Check `github` under [endpoints].")


def pages(path: str, params: Mapping[str, object] | None = None, etag: str = "") -> Iterator[http.Response]:
    """Follows `Link` to the end. Nothing, if the first page still has this ETag."""
    reply, visited = get(path, {**(params or {}), "per_page": PER_PAGE}, etag), set()
    while reply:
        yield reply
        if not (url := reply.next_url) or url in visited:
            return
        visited.add(url)
        reply = get(url)


def every(path: str, params: Mapping[str, object] | None = None) -> Iterator[Object]:
    for reply in pages(path, params):
        yield from objects_in(reply)


def stamp_of(moment: datetime) -> str:
    """In GitHub's own spelling, which sorts as text."""
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def updated(item: Object) -> str:
    """When an item last changed; empty if it does not say."""
    for key in ("updated_at", "submitted_at", "published_at", "created_at"):
        try:
            moment = datetime.fromisoformat(text := item.get(key) or "")
            return text if len(text) == 20 and text[-1] == "Z" else stamp_of(moment)
        except (TypeError, ValueError):
            continue
    return ""
