"""The daemon's life: start up, tick until it is told to stop, and drain."""

import logging
import os
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import replace
from datetime import UTC, datetime
from ipaddress import ip_address

from memcastle import __version__
from memcastle.api.app import make_app
from memcastle.config.daemon_folder import DaemonFolder
from memcastle.config.token import Token
from memcastle.daemon.listener import Listener
from memcastle.daemon.mcp_route import McpRoute
from memcastle.daemon.signals import stop_on_signals
from memcastle.daemon.webhooks import Webhooks
from memcastle.model.errors import InvalidInput, MemcastleError
from memcastle.model.status import DaemonInfo
from memcastle.model.text import count
from memcastle.model.times import rfc3339
from memcastle.services.castle import Castle
from memcastle.services.jobs.background import BackgroundServices

_TICK_SECS = 0.5

log = logging.getLogger("memcastle")


def serve(castle: Castle, on_ready: Callable[[DaemonInfo], None]) -> None:
    config, folder, stopping = castle.config, DaemonFolder.of(castle.config), threading.Event()
    server, auth = config.settings.server, config.settings.auth
    if not auth.enabled and not ip_address(server.bind).is_loopback:
        raise InvalidInput(
            "auth::not_configured",
            f"listening on {server.bind} would open the palace to the network without a token",
            "Remove `enabled = false` under [auth], or bind to 127.0.0.1.",
        )
    miners, triggers = len(config.automation.miners), len(config.automation.triggers)
    summary = f"{count(miners, 'miner')}, {count(triggers, 'trigger')}"
    location = castle.status().store.location  # A palace that cannot be opened fails here.
    with folder.occupied(), ExitStack() as stack:
        listener = stack.enter_context(closing(Listener(server.bind, server.port, "--port or `server.port`")))
        (token := Token(config)).ensure()
        mcp = McpRoute(castle)
        listener.serve(make_app(castle, stopping, mcp, mcp.lifespan), "on")
        stack.enter_context((background := castle.unattended()).serving())
        webhooks = stack.enter_context(closing(Webhooks(background)))
        started = rfc3339(datetime.now(UTC))
        info = DaemonInfo(
            os.getpid(), listener.address, started, __version__, str(config.file), str(token.path), auth.enabled
        )
        stop_on_signals(stopping)
        ticker = _Ticker(castle, background, webhooks, folder, info)
        ticker.tick()
        log.info("memcastle %s serves %s at %s (%s)", __version__, location, info.url, summary)
        on_ready(info)
        while not stopping.is_set():
            time.sleep(_TICK_SECS)
            ticker.tick()
        log.info("stopping")
    log.info("stopped")


class _Ticker:
    """Nothing that goes wrong in a tick ends the daemon, and each fault is logged once."""

    def __init__(
        self, castle: Castle, background: BackgroundServices, webhooks: Webhooks, folder: DaemonFolder, info: DaemonInfo
    ) -> None:
        self._castle, self._background, self._webhooks = castle, background, webhooks
        self._folder, self._info = folder, info
        self._published: DaemonInfo | None = None
        self._config, self._fault = castle.config, ""

    def tick(self) -> None:
        fault: Exception | None = None
        try:
            try:
                self._background.tick()
                self._webhooks.tick(self._castle.config.settings.webhook)
            finally:
                self._publish(replace(self._info, webhook_addr=self._webhooks.address))
        except Exception as error:
            fault = error
        if self._config is not self._castle.config:
            self._config = self._castle.config
            log.info("took up an edit of %s", self._config.file)
        said = str(fault or "")
        if not fault and (bad_edit := self._castle.config_error):
            said = f"{bad_edit.message}; the last good config stays in force"
        if said != self._fault and said:
            log.error("%s", said, exc_info=None if isinstance(fault, MemcastleError) else fault)
        self._fault = said

    def _publish(self, info: DaemonInfo) -> None:
        if info != self._published:
            self._folder.publish(info)
            self._published = info
