"""One HTTP port, served on a thread."""

import asyncio
import errno
import os
import socket
import threading
import time
from typing import Literal

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.h11_impl import H11Protocol

from memcastle.model import limits
from memcastle.model.errors import Conflict
from memcastle.model.status import socket_address

_GRACE_SECS = 2
_POLL_SECS = 0.005
_BACKLOG = 1_024


class _HeaderTimeoutProtocol(H11Protocol):
    """Closes a connection on which a request's headers do not arrive in time. uvicorn would wait for ever."""

    _timer: asyncio.TimerHandle

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._await_headers()

    def on_response_complete(self) -> None:
        self._timer.cancel()
        self._await_headers()
        super().on_response_complete()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def _await_headers(self) -> None:
        # uvicorn starts a new cycle once it has a request's headers.
        last_cycle = self.cycle

        def give_up() -> None:
            if self.cycle is last_cycle:
                self.transport.close()

        self._timer = self.loop.call_later(limits.REQUEST_SECS, give_up)


class Listener:
    """A listening socket, and the uvicorn server that answers on it."""

    def __init__(self, bind: str, port: int, setting: str) -> None:
        """Take the port at once, or raise `Conflict`. `setting` is where the user would choose another."""
        try:
            family = socket.AF_INET6 if ":" in bind else socket.AF_INET
            self._socket = socket.create_server((bind, port), family=family, backlog=_BACKLOG)
        except OSError as error:
            is_taken = error.errno == errno.EADDRINUSE
            cause = "another program has that port" if is_taken else os.strerror(error.errno or 0)
            raise Conflict(
                "server::bind_failed",
                f"cannot listen on {socket_address(bind, port)}: {cause}",
                f"Choose another with {setting}; port 0 takes any that is free.",
            ) from None
        # Connections inherit this. Without it, an answer's body waits 40 ms behind its headers.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        bound_port = self._socket.getsockname()[1]  # For port 0, the system has chosen one.
        self.address = socket_address(bind, bound_port)
        self._running: tuple[uvicorn.Server, threading.Thread] | None = None

    def serve(self, app: ASGIApp, lifespan: Literal["on", "off"]) -> None:
        """Serve `app` on a new thread, and return once the server has started or has failed to."""
        config = uvicorn.Config(
            app,
            http=_HeaderTimeoutProtocol,
            ws="none",
            loop="asyncio",
            lifespan=lifespan,
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=_GRACE_SECS,
        )
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([self._socket],), name="http", daemon=True)
        thread.start()
        self._running = server, thread
        while not server.started and thread.is_alive():
            time.sleep(_POLL_SECS)

    def close(self) -> None:
        """Give the requests in progress a moment to finish, and free the port."""
        if self._running:
            server, thread = self._running
            server.should_exit = True
            thread.join(2 * _GRACE_SECS)
        self._socket.close()
