"""The exchanges with an OAuth server that all flows share."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl

import httpx

from memcastle.model.errors import Conflict, MemcastleError, SourceFailed
from memcastle.model.text import printable, shorten
from memcastle.sandbox.http.network import web_client
from memcastle_registry.manifest import OAuth

WAIT_SECS = 600
_REPLY_BYTES = 1 << 20

Reply = dict[str, Any]
Show = Callable[[str, str | None], None]
"""Tells the user which URL to open and, in the device flow, which code to type there."""


@dataclass(frozen=True, slots=True)
class Tokens:
    access: str = field(repr=False)
    refresh: str | None = field(repr=False)
    lifetime: float | None
    scopes: list[str]


class Unreachable(Exception):
    """The server gave no usable answer, so nothing is known about the grant."""


def post(url: str, **form: str | None) -> Reply:
    """Errors come with any status, 200 included, and some servers answer as a form."""
    data = {key: value for key, value in form.items() if value}
    headers = {"accept": "application/json", "accept-encoding": "identity"}
    body = b""
    try:
        with web_client(url) as client, client.stream("POST", url, data=data, headers=headers) as reply:
            for part in reply.iter_raw():
                if len(body := body + part) > _REPLY_BYTES:
                    break
    except (httpx.HTTPError, ValueError) as error:
        raise Unreachable(f"cannot reach {url}: {error or 'it timed out'}") from None
    try:
        answer = json.loads(body)
    except (ValueError, RecursionError):
        answer = dict(parse_qsl(body.decode(errors="replace")))
    if not isinstance(answer, dict) or reply.status_code >= 500 or not (reply.is_success or "error" in answer):
        raise Unreachable(f"{url} answered {reply.status_code}")
    return answer


def tokens_in(reply: Reply, oauth: OAuth) -> Tokens:
    access, refresh = reply.get("access_token"), reply.get("refresh_token")
    if not (isinstance(access, str) and access and access.isascii() and access.isprintable()):
        raise refusal(reply)
    scopes = str(reply.get("scope") or "").replace(",", " ").split() or oauth.scopes
    return Tokens(access, refresh if isinstance(refresh, str) else None, seconds_in(reply, "expires_in"), scopes)


def refusal(reply: Reply) -> MemcastleError:
    """Only the error's name is repeated: its description could quote a secret."""
    match error := shorten(printable(str(reply.get("error") or "no token")), 60):
        case "access_denied":
            return Conflict("credential::declined", "the sign-in was declined", "Run the command again to retry.")
        case "expired_token" | "token_expired":
            return expired()
    return flow_failed(f"the server answered `{error}`")


def expired() -> MemcastleError:
    return Conflict("credential::expired", "the sign-in was not finished in time", "Run the command again.")


def flow_failed(cause: str) -> MemcastleError:
    return SourceFailed(
        "credential::flow_failed",
        f"the sign-in failed: {cause}",
        "Check the client id and your network, then try again.",
    )


def seconds_in(reply: Reply, key: str) -> float | None:
    try:
        return seconds if 0 <= (seconds := float(reply[key])) < 1e9 else None
    except (KeyError, TypeError, ValueError):
        return None
