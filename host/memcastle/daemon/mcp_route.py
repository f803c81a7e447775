"""The `/mcp` route. The SDK takes a second and tens of megabytes to load, so it is imported at the first request."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import TYPE_CHECKING

from starlette.types import Receive, Scope, Send

from memcastle.model import limits
from memcastle.services.castle import Castle

if TYPE_CHECKING:
    from mcp.server.streamable_http_manager import StreamableHTTPSessionManager


class McpRoute:
    """The ASGI application that serves MCP, and loads the SDK when it is first called."""

    def __init__(self, castle: Castle) -> None:
        self._castle = castle
        self._first_request = asyncio.Event()

    @asynccontextmanager
    async def lifespan(self) -> AsyncIterator[None]:
        """Keep the task that runs the MCP sessions alive during the block, which must enclose every request."""
        self._sessions: asyncio.Future[StreamableHTTPSessionManager] = asyncio.Future()
        serving = asyncio.create_task(self._serve())
        try:
            yield
        finally:
            serving.cancel()
            with suppress(asyncio.CancelledError):
                await serving

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._first_request.set()
        # Shielded, since a request that is cancelled must not cancel the future that all requests share.
        sessions = await asyncio.shield(self._sessions)
        await sessions.handle_request(scope, receive, send)

    async def _serve(self) -> None:
        """Wait for the first request, then load the SDK and run its session manager until this task is cancelled."""
        await self._first_request.wait()
        try:
            sessions = await asyncio.to_thread(self._load)
        except Exception as error:
            self._sessions.set_exception(error)
            return
        async with sessions.run():
            self._sessions.set_result(sessions)
            await asyncio.Event().wait()

    def _load(self) -> "StreamableHTTPSessionManager":
        from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

        from memcastle.mcp.server import make_server

        return StreamableHTTPSessionManager(
            make_server(self._castle), json_response=True, max_request_body_size=limits.REQUEST_BYTES
        )
