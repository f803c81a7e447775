"""The exchanges with an OAuth server that all flows share."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl

import httpx

from memcastle.model.errors import Conflict, MemcastleError, SourceFailed
from memcastle.model.text import printable, shorten
from memcastle.sandbox.http.connections import web_client
from memcastle_registry.manifest import OAuth

WAIT_SECS = 600
"""How long a flow waits for the user."""

_REPLY_BYTES = 1 << 20
_ERROR_NAME_CHARS = 60
_MAX_SECS = 1e9  # About 30 years.

Reply = dict[str, Any]
Show = Callable[[str, str | None], None]
"""Tells the user which URL to open and, in the device flow, which code to type there."""


@dataclass(frozen=True, slots=True)
class Tokens:
    """What a server issues at a sign-in or a renewal."""

    access: str = field(repr=False)
    refresh: str | None = field(repr=False)
    lifetime: float | None
    """For how many seconds the access token is valid, if the server said."""
    scopes: list[str]


class Unreachable(Exception):
    """The server gave no usable answer, so nothing is known about the grant."""


def post(url: str, **form: str | None) -> Reply:
    """Post the form's fields that have a value, and return the server's answer, or raise `Unreachable`.

    An OAuth error is returned like any answer: errors come with any status, 200 included. Some servers answer as
    a form, and not in JSON.
    """
    data = {key: value for key, value in form.items() if value}
    headers = {"accept": "application/json", "accept-encoding": "identity"}
    body = b""
    try:
        with web_client(url) as client, client.stream("POST", url, data=data, headers=headers) as reply:
            for part in reply.iter_raw():
                body += part
                if len(body) > _REPLY_BYTES:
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
    """Return the tokens in a reply, or raise the server's refusal if it has no usable access token."""
    access = reply.get("access_token")
    refresh = reply.get("refresh_token")
    if not (isinstance(access, str) and access and access.isascii() and access.isprintable()):
        raise refusal(reply)
    granted_scopes = str(reply.get("scope") or "").replace(",", " ").split()
    return Tokens(
        access=access,
        refresh=refresh if isinstance(refresh, str) else None,
        lifetime=seconds_in(reply, "expires_in"),
        scopes=granted_scopes or oauth.scopes,
    )


def refusal(reply: Reply) -> MemcastleError:
    """Return the error for a reply in which the server refuses a sign-in."""
    error = error_name(reply)
    match error:
        case "access_denied":
            return Conflict("credential::declined", "the sign-in was declined", "Run the command again to retry.")
        case "expired_token" | "token_expired":
            return expired()
    return flow_failed(f"the server answered `{error}`")


def error_name(reply: Reply) -> str:
    """Return the name of the error in a reply. Its description is never repeated, since it could quote a secret."""
    return shorten(printable(str(reply.get("error") or "no token")), _ERROR_NAME_CHARS)


def expired() -> MemcastleError:
    """Return the error for a sign-in that the user did not finish in time."""
    return Conflict("credential::expired", "the sign-in was not finished in time", "Run the command again.")


def flow_failed(cause: str) -> MemcastleError:
    """Return the error for a sign-in that failed at the server, or on the way there."""
    return SourceFailed(
        "credential::flow_failed",
        f"the sign-in failed: {cause}",
        "Check the client id and your network, then try again.",
    )


def seconds_in(reply: Reply, key: str) -> float | None:
    """Return a field of a reply as seconds, or `None` if it is missing or not a plausible duration."""
    try:
        seconds = float(reply[key])
    except (KeyError, TypeError, ValueError, OverflowError):
        return None
    return seconds if 0 <= seconds < _MAX_SECS else None
