"""What every request must pass, whichever route it is for, `/mcp` included.

Any web page can make a browser call a loopback port, or point its own name at one. `Origin` gives
away the first, and `Host` the second.
"""

import asyncio
import logging
import re
from collections.abc import Sequence
from ipaddress import ip_address

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from memcastle.api.common import refuse, unauthorized
from memcastle.config.config import Config
from memcastle.config.token import Token
from memcastle.model import limits
from memcastle.model.errors import Forbidden, MemcastleError
from memcastle.model.ids import new_id

_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9._-]+))(?::\d{1,5})?")
_REQUEST_ID = re.compile(r"[\x21-\x7e]{1,200}")

log = logging.getLogger("memcastle")


class Guard:
    def __init__(self, app: ASGIApp, config: Config) -> None:
        self._app, self._token = app, Token(config)
        self._server, self._auth = config.settings.server, config.settings.auth

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        headers, has_answered = Headers(scope=scope), False
        id = offered if _REQUEST_ID.fullmatch(offered := headers.get("x-request-id", "")) else new_id()

        async def stamped(message: Message) -> None:
            nonlocal has_answered
            if message["type"] == "http.response.start":
                has_answered = True
                ours = {"x-request-id": id, "x-content-type-options": "nosniff", "cache-control": "no-store"}
                MutableHeaders(scope=message).update(ours)
                log.debug("%s %r: %s", scope["method"], scope["path"], message["status"])
            await send(message)

        try:
            self._check_place(headers)
            scope.setdefault("state", {})["has_token"] = self._check_token(scope, headers)
            body = await read_body(headers, receive, limits.REQUEST_BYTES)
            await self._app(scope, _replaying(body, receive), stamped)
        except ConnectionAbortedError:
            pass
        except Exception as error:
            if not isinstance(error, MemcastleError):
                log.exception("request %s failed", id)
                error = MemcastleError("internal", f"request {id} failed", "This is a bug: the daemon's log has more.")
            if not has_answered:
                await refuse(error)(scope, receive, stamped)

    def _check_place(self, headers: Headers) -> None:
        host = headers.get("host", "").lower()
        is_open = not ip_address(self._server.bind).is_loopback
        if not is_our_host(host, self._server.allowed_hosts, any_address=is_open):
            raise Forbidden(
                "http::host_refused",
                "the request's Host is not this daemon's",
                "Use its address, or add the name to `server.allowed_hosts`.",
            )
        if any(each.lower() not in (f"http://{host}", f"https://{host}") for each in headers.getlist("origin")):
            raise Forbidden(
                "http::origin_refused",
                "web pages may not call this daemon",
                "Call it from a program, without an Origin header.",
            )

    def _check_token(self, scope: Scope, headers: Headers) -> bool:
        scheme, _, offered = headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and self._token.accepts(offered.strip().encode("latin-1")):
            return True
        if self._auth.enabled and (scope["method"], scope["path"]) != ("GET", "/api/health"):
            raise unauthorized("the token is wrong" if offered else "the request has no token")
        return False


def is_our_host(host: str, allowed: Sequence[str], *, any_address: bool) -> bool:
    """An address, unlike a name, cannot be pointed here by a stranger."""
    if not (parts := _HOST.fullmatch(host)):
        return False
    try:
        return ip_address(parts[1] or parts[2]).is_loopback or any_address
    except ValueError:
        return parts[2] == "localhost" or parts[2] in allowed or host in allowed


async def read_body(headers: Headers, receive: Receive, most: int) -> bytes:
    """Raises `ConnectionAbortedError` if the sender goes away."""
    too_large = MemcastleError("http::too_large", f"the body is larger than {most:,} bytes", "Send less.")
    if int(headers.get("content-length", 0)) > most:
        raise too_large
    body = bytearray()
    try:
        async with asyncio.timeout(limits.REQUEST_SECS):
            while (message := await receive())["type"] == "http.request":
                body += message.get("body", b"")
                if len(body) > most:
                    raise too_large
                if not message.get("more_body"):
                    return bytes(body)
    except TimeoutError:
        slow = f"the body took longer than {limits.REQUEST_SECS} s to arrive"
        raise MemcastleError("http::too_slow", slow, "Send it again.") from None
    raise ConnectionAbortedError


def _replaying(body: bytes, receive: Receive) -> Receive:
    unread = [body]

    async def replay() -> Message:
        return {"type": "http.request", "body": unread.pop()} if unread else await receive()

    return replay
