"""Call GitHub's REST API, and sort its answers into replies and errors."""

from collections.abc import Mapping
from typing import Any

from memcastle_sdk import Failed, InvalidInput, SignInNeeded, SourceError, http, jsonstreams

Object = dict[str, Any]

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

    @property
    def is_server_error(self) -> bool:
        """Whether GitHub itself failed, at each of the host's tries."""
        return self.status >= 500

    @property
    def is_turned_off(self) -> bool:
        """Whether the repository has turned this off, or the token may not read it."""
        return self.status in (403, 404, 410)

    def as_fatal(self, name: str) -> SourceError:
        """Return the error that ends a run which was asked for nothing but `name`."""
        if self.is_server_error:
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


def object_in(reply: http.Response) -> Object:
    """Return the object in a reply, or raise `Failed` if it is not one with an id."""
    body = reply.json()
    if not isinstance(body, dict) or "id" not in body:
        raise _not_github(reply)
    return body


def objects_in(reply: http.Response, under: str = "") -> list[Object]:
    """Return the list in a reply, or `under` a key of it, or else raise `Failed`. What is no object becomes `{}`."""
    body = reply.json()
    if under and isinstance(body, dict):
        body = body.get(under)
    if not isinstance(body, list):
        raise _not_github(reply)
    return [item if isinstance(item, dict) else {} for item in body]


def _not_github(reply: http.Response) -> Failed:
    return Failed(f"{reply.url} did not answer as GitHub does", "Check `github` under [endpoints].")
