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
from memcastle.services.memory.stray_exports import sweep_stray_exports

_TICK_SECS = 0.5

log = logging.getLogger("memcastle")


def serve(castle: Castle, on_ready: Callable[[DaemonInfo], None]) -> None:
    """Run the daemon until a signal stops it. `on_ready` is called once it listens and commands can find it."""
    config = castle.config
    folder = DaemonFolder.of(config)
    stopping = threading.Event()
    server = config.settings.server
    auth = config.settings.auth
    if not auth.enabled and not ip_address(server.bind).is_loopback:
        raise InvalidInput(
            "auth::not_configured",
            f"listening on {server.bind} would open the palace to the network without a token",
            "Remove `enabled = false` under [auth], or bind to 127.0.0.1.",
        )
    automation = config.automation  # A bad miner or trigger fails here.
    summary = f"{count(len(automation.miners), 'miner')}, {count(len(automation.triggers), 'trigger')}"
    location = castle.status().store.location  # A palace that cannot be opened fails here.
    with folder.occupied(), ExitStack() as stack:
        try:
            sweep_stray_exports(config.folders.cache)
        except MemcastleError as error:
            log.warning("%s", error.message)
        listener = stack.enter_context(closing(Listener(server.bind, server.port, "--port or `server.port`")))
        token = Token(config)
        token.ensure()
        mcp = McpRoute(castle)
        app = make_app(castle, stopping, mcp, mcp.lifespan)
        if config.settings.web.enable:
            from memcastle.web.app import beside, make_pages  # Most daemons do without its memory and start-up time.

            app = beside(app, make_pages(castle, stopping))
        listener.serve(app, lifespan="on")
        background = castle.unattended()
        stack.enter_context(background.serving())
        webhooks = stack.enter_context(closing(Webhooks(background)))
        info = DaemonInfo(
            pid=os.getpid(),
            bind_addr=listener.address,
            started_at=rfc3339(datetime.now(UTC)),
            version=__version__,
            config_file=str(config.file),
            token_file=str(token.path),
            auth_enabled=auth.enabled,
            serves_pages=config.settings.web.enable,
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
    """Does the daemon's periodic work. Nothing that goes wrong in a tick ends it, and each problem is logged once."""

    def __init__(
        self, castle: Castle, background: BackgroundServices, webhooks: Webhooks, folder: DaemonFolder, info: DaemonInfo
    ) -> None:
        self._castle = castle
        self._background = background
        self._webhooks = webhooks
        self._folder = folder
        self._info = info
        self._published: DaemonInfo | None = None
        self._config = castle.config
        self._last_problem = ""

    def tick(self) -> None:
        """Tick the background services and the webhook listener, and keep the daemon's record up to date."""
        failure: Exception | None = None
        try:
            try:
                self._background.tick()
                self._webhooks.tick(self._castle.config.settings.webhook)
            finally:
                self._publish(replace(self._info, webhook_addr=self._webhooks.address))
        except Exception as error:
            failure = error
        if self._config is not self._castle.config:
            self._config = self._castle.config
            log.info("took up an edit of %s", self._config.file)
        self._log_problem(failure)

    def _log_problem(self, failure: Exception | None) -> None:
        """Log this tick's failure, or else a bad edit of the config, unless the last tick had the same problem."""
        if failure:
            problem = str(failure)
        else:
            bad_edit = self._castle.config_error
            problem = f"{bad_edit.message}; the last good config stays in force" if bad_edit else ""
        if problem and problem != self._last_problem:
            # Only an unexpected error gets a traceback.
            log.error("%s", problem, exc_info=None if isinstance(failure, MemcastleError) else failure)
        self._last_problem = problem

    def _publish(self, info: DaemonInfo) -> None:
        if info != self._published:
            self._folder.publish(info)
            self._published = info
