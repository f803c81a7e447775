"""What every request must pass, whichever route it is for, `/mcp` included.

Any web page can make a browser call a loopback port, or point its own name at one. `Origin` gives
away the first, and `Host` the second.
"""

import asyncio
import logging
import re
from collections.abc import Callable, Sequence
from ipaddress import ip_address

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from memcastle.api.common import refuse, unauthorized
from memcastle.config.config import Config
from memcastle.config.token import Token
from memcastle.model import limits
from memcastle.model.errors import Forbidden, MemcastleError
from memcastle.model.ids import new_id
from memcastle.model.installation import import_failure

_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9._-]+))(?::\d{1,5})?")
_REQUEST_ID = re.compile(r"[\x21-\x7e]{1,200}")
_SESSION_KEY = re.compile(r"(?<=^/ui)/~[^/]*")  # A secret of the web pages, which is kept out of the log.

log = logging.getLogger("memcastle")


class Guard:
    """Middleware that checks a request's host, origin, token and size before the app sees it.

    It also gives every answer a request id, and turns an unexpected exception into an error that names that id.
    """

    def __init__(self, app: ASGIApp, config: Config, *, needs_token: bool = True) -> None:
        """Turn `needs_token` off for an app that has its own way of signing in."""
        self._app = app
        self._needs_token = needs_token and config.settings.auth.enabled
        self._token = Token(config)
        self._server = config.settings.server

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        headers = Headers(scope=scope)
        request_id = _request_id(headers)
        has_answered = False

        async def send_with_headers(message: Message) -> None:
            nonlocal has_answered
            if message["type"] == "http.response.start":
                has_answered = True
                answer_headers = MutableHeaders(scope=message)
                answer_headers.update({"x-request-id": request_id, "x-content-type-options": "nosniff"})
                if "immutable" not in answer_headers.get("cache-control", ""):  # Such a file holds no data.
                    answer_headers["cache-control"] = "no-store"
                log.debug("%s %r: %s", scope["method"], _SESSION_KEY.sub("/~", scope["path"]), message["status"])
            await send(message)

        try:
            self._check_host_and_origin(headers)
            scope.setdefault("state", {})["has_token"] = self._check_token(scope, headers)
            body = await read_body(headers, receive, limits.REQUEST_BYTES)
            await self._app(scope, _replaying(body, receive), send_with_headers)
        except ConnectionAbortedError:
            pass  # The client has gone, so there is nobody to answer.
        except Exception as error:
            error = import_failure(error) or error
            if not isinstance(error, MemcastleError):
                log.exception("request %s failed", request_id)
                help = "This is a bug: the daemon's log has more."
                error = MemcastleError("internal", f"request {request_id} failed", help)
            if not has_answered:
                await refuse(error)(scope, receive, send_with_headers)

    def _check_host_and_origin(self, headers: Headers) -> None:
        """Raise if the request may have come from a web page."""
        host = headers.get("host", "").lower()
        is_open = not ip_address(self._server.bind).is_loopback
        if not is_our_host(host, self._server.allowed_hosts, any_address=is_open):
            raise Forbidden(
                "http::host_refused",
                "the request's Host is not this daemon's",
                "Use its address, or add the name to `server.allowed_hosts`.",
            )
        own_origins = (f"http://{host}", f"https://{host}")
        if any(origin.lower() not in own_origins for origin in headers.getlist("origin")):
            raise Forbidden(
                "http::origin_refused",
                "web pages may not call this daemon",
                "Call it from a program, without an Origin header.",
            )

    def _check_token(self, scope: Scope, headers: Headers) -> bool:
        """Return whether the request has the right token. Raise if it has not, and needs one."""
        scheme, _, offered = headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and self._token.accepts(offered.strip().encode("latin-1")):
            return True
        is_health_check = scope["method"] == "GET" and scope["path"] == "/api/health"
        if self._needs_token and not is_health_check:
            raise unauthorized("the token is wrong" if offered else "the request has no token")
        return False


def _request_id(headers: Headers) -> str:
    """Return the id that the client gave its request, or a new one if that is missing or unfit to repeat."""
    offered = headers.get("x-request-id", "")
    return offered if _REQUEST_ID.fullmatch(offered) else new_id()


def is_our_host(host: str, allowed: Sequence[str], *, any_address: bool) -> bool:
    """Return whether a `Host` header names this daemon: by a loopback address, `localhost` or an allowed name.

    With `any_address`, every IP address passes too. An address, unlike a name, cannot be pointed here by a stranger.
    """
    match = _HOST.fullmatch(host)
    if not match:
        return False
    bracketed, name = match.groups()
    try:
        return ip_address(bracketed or name).is_loopback or any_address
    except ValueError:
        return name == "localhost" or name in allowed or host in allowed


async def read_body(headers: Headers, receive: Receive, most: int) -> bytes:
    """Return a request's whole body, or raise as `stream_body` does."""
    body = bytearray()
    await stream_body(headers, receive, most, body.extend)
    return bytes(body)


async def stream_body(headers: Headers, receive: Receive, most: int, take: Callable[[bytes], None]) -> None:
    """Pass each piece of a request's body to `take`, or raise if it is over `most` bytes or too slow to arrive.

    Raises `ConnectionAbortedError` if the sender goes away.
    """
    too_large = MemcastleError("http::too_large", f"the body is larger than {most:,} bytes", "Send less.")
    if int(headers.get("content-length", 0)) > most:
        raise too_large
    size = 0
    try:
        async with asyncio.timeout(limits.REQUEST_SECS):
            while True:
                message = await receive()
                if message["type"] != "http.request":
                    raise ConnectionAbortedError
                piece = message.get("body", b"")
                size += len(piece)
                if size > most:
                    raise too_large
                take(piece)
                if not message.get("more_body"):
                    return
    except TimeoutError:
        cause = f"the body took longer than {limits.REQUEST_SECS} s to arrive"
        raise MemcastleError("http::too_slow", cause, "Send it again.") from None


def _replaying(body: bytes, receive: Receive) -> Receive:
    """Return a `receive` that first gives the body, which the guard has already read."""
    unread = [body]

    async def replay() -> Message:
        if unread:
            return {"type": "http.request", "body": unread.pop()}
        return await receive()

    return replay
