"""`/mcp`. The SDK takes a second and tens of megabytes to load, so it waits for the first request."""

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
    def __init__(self, castle: Castle) -> None:
        self._castle, self._is_wanted = castle, asyncio.Event()

    @asynccontextmanager
    async def lifespan(self) -> AsyncIterator[None]:
        self._sessions: asyncio.Future[StreamableHTTPSessionManager] = asyncio.Future()
        serving = asyncio.create_task(self._serve())
        try:
            yield
        finally:
            serving.cancel()
            with suppress(asyncio.CancelledError):
                await serving

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._is_wanted.set()
        await (await asyncio.shield(self._sessions)).handle_request(scope, receive, send)

    async def _serve(self) -> None:
        await self._is_wanted.wait()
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
