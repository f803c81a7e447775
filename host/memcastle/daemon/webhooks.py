"""The webhook listener. It has a port of its own, so that opening it to the world opens nothing else."""

import asyncio
import logging
import time
from collections import Counter

from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from memcastle.api.common import answer, refuse
from memcastle.api.guard import stream_body
from memcastle.config.settings import WebhookTable
from memcastle.daemon.listener import Listener
from memcastle.model import limits
from memcastle.model.errors import Conflict, MemcastleError
from memcastle.model.firings import Fired
from memcastle.services.jobs.background import BackgroundServices

_PATH = "/hooks/"
_REBIND_SECS = 2
_GITHUB_SIGNATURE = "x-hub-signature-256"

log = logging.getLogger("memcastle")


class Webhooks:
    """The ASGI application that takes deliveries, and its listener, which is open only while a webhook trigger is
    active.
    """

    def __init__(self, background: BackgroundServices) -> None:
        self._background = background
        self._settings = WebhookTable()
        self._listener: Listener | None = None
        self._retry_at = 0.0
        self._in_flight = Counter[str]()

    @property
    def address(self) -> str | None:
        """Where it listens, or `None` while it is closed."""
        return self._listener.address if self._listener else None

    def tick(self, settings: WebhookTable) -> None:
        """Open, move or close the listener to fit `settings` and the active triggers.

        If the port cannot be had, each trigger reports that, and a later tick tries again.
        """
        names = self._background.webhooks()
        has_moved = (self._settings.bind, self._settings.port) != (settings.bind, settings.port)
        self._settings = settings
        if not names or has_moved:
            self.close()
        if not names or self._listener or time.monotonic() < self._retry_at:
            return
        problem = None
        try:
            self._listener = Listener(settings.bind, settings.port, "`webhook.port`")
            self._listener.serve(self, lifespan="off")
            log.info("listening for webhooks on http://%s", self.address)
        except Conflict as error:
            problem = f"{error.message}. {error.help}"
            self._retry_at = time.monotonic() + _REBIND_SECS
        for name in names:
            self._background.dispatcher.report(name, problem, is_failing=problem is not None)

    def close(self) -> None:
        if self._listener:
            self._listener.close()
        self._listener = None
        self._retry_at = 0.0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            response = await self._respond(scope, receive)
        except ConnectionAbortedError:
            return
        except MemcastleError as error:
            response = refuse(error)
            if "::http::" not in error.code:  # The sender is not told of this machine's paths.
                log.error("a delivery was not accepted: %s", error.message)
                response = Response(status_code=503, headers={"Retry-After": "10"})
        if response.status_code != 202:
            response.headers["Connection"] = "close"
        await response(scope, receive, send)

    async def _respond(self, scope: Scope, receive: Receive) -> Response:
        """Check a request, hand it to its trigger, and return the response."""
        headers = Headers(scope=scope)
        name = scope["path"].removeprefix(_PATH)
        # Only browsers send `Origin`. `Host` is not checked, since it may be any tunnel's.
        if "origin" in headers:
            return Response(status_code=403)
        if not scope["path"].startswith(_PATH):
            return Response(status_code=404)
        if scope["method"] != "POST":
            return Response(status_code=405, headers={"Allow": "POST"})
        # Each trigger is counted apart, so that a flood at one does not shut out another. Unknown names count as one.
        known_name = name if name in self._background.webhooks() else ""
        if self._in_flight[known_name] >= self._settings.max_concurrent:
            return Response(status_code=429, headers={"Retry-After": "1"})
        self._in_flight[known_name] += 1
        try:
            fired = await self._deliver(name, headers, receive)
        finally:
            self._in_flight[known_name] -= 1
        if fired is None:
            log.debug("a delivery to %r was refused", known_name or "an unknown trigger")
            return Response(status_code=401)
        return answer({"status": fired.outcome, "job": fired.job}, 202)

    async def _deliver(self, name: str, headers: Headers, receive: Receive) -> Fired | None:
        """Read a delivery and fire its trigger. It returns `None` for a wrong name and a wrong proof alike.

        No body is kept, so a stranger cannot fill the memory, however large the limit is.
        """
        max_bytes = self._max_body_bytes(headers)
        delivery = await asyncio.to_thread(self._background.begin_delivery, name)
        if delivery is None:
            # An early answer would tell a stranger which names exist.
            await stream_body(headers, receive, max_bytes, lambda piece: None)
            return None
        await stream_body(headers, receive, max_bytes, delivery.add)
        return await asyncio.to_thread(self._background.deliver, name, dict(headers), delivery)

    def _max_body_bytes(self, headers: Headers) -> int:
        """Return how large a delivery may be. Unless the user has set a limit, GitHub's get all that they need."""
        is_set_by_user = "max_body_bytes" in self._settings.given()
        if _GITHUB_SIGNATURE in headers and not is_set_by_user:
            return limits.GITHUB_DELIVERY_BYTES
        return self._settings.max_body_bytes
