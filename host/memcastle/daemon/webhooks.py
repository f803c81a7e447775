"""The webhook listener. It has a port of its own, so that opening it to the world opens nothing else."""

import asyncio
import logging
import time
from collections import Counter

from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from memcastle.api.common import answer, refuse
from memcastle.api.guard import read_body
from memcastle.config.settings import WebhookTable
from memcastle.daemon.listener import Listener
from memcastle.model.errors import Conflict, MemcastleError
from memcastle.services.jobs.background import BackgroundServices

_PATH = "/hooks/"
_REBIND_SECS = 2

log = logging.getLogger("memcastle")


class Webhooks:
    """Open only while a webhook trigger is active."""

    def __init__(self, background: BackgroundServices) -> None:
        self._background = background
        self._settings = WebhookTable()
        self._listener: Listener | None = None
        self._retry_at = 0.0
        self._reading = Counter[str]()

    @property
    def address(self) -> str | None:
        return self._listener.address if self._listener else None

    def tick(self, settings: WebhookTable) -> None:
        names, before, self._settings = self._background.webhooks(), self._settings, settings
        if not names or (before.bind, before.port) != (settings.bind, settings.port):
            self.close()
        if not names or self._listener or time.monotonic() < self._retry_at:
            return
        fault = None
        try:
            self._listener = Listener(settings.bind, settings.port, "`webhook.port`")
            self._listener.serve(self, "off")
            log.info("listening for webhooks on http://%s", self.address)
        except Conflict as error:
            fault = f"{error.message}. {error.help}"
            self._retry_at = time.monotonic() + _REBIND_SECS
        for name in names:
            self._background.firing.report(name, fault, is_failing=bool(fault))

    def close(self) -> None:
        if self._listener:
            self._listener.close()
        self._listener, self._retry_at = None, 0.0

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
        headers, name = Headers(scope=scope), scope["path"].removeprefix(_PATH)
        if "origin" in headers:  # Only browsers send it. `Host` may be any tunnel's.
            return Response(status_code=403)
        if not scope["path"].startswith(_PATH):
            return Response(status_code=404)
        if scope["method"] != "POST":
            return Response(status_code=405, headers={"Allow": "POST"})
        # Each trigger has its own share, so that a flood at one does not shut out another.
        share = name if name in self._background.webhooks() else ""
        if self._reading[share] >= self._settings.max_concurrent:
            return Response(status_code=429, headers={"Retry-After": "1"})
        self._reading[share] += 1
        try:
            body = await read_body(headers, receive, self._settings.max_body_bytes)
            fired = await asyncio.to_thread(self._background.deliver, name, dict(headers), body)
        finally:
            self._reading[share] -= 1
        if fired is None:
            log.debug("a delivery to %r was refused", share or "an unknown trigger")
            return Response(status_code=401)
        return answer({"status": fired.outcome, "job": fired.job}, 202)
