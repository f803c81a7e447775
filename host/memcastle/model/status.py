"""The state of an installation."""

import os
from datetime import UTC, datetime
from typing import Any, Literal, Self

from memcastle.model.errors import MemcastleError
from memcastle.model.frozen import field, frozen
from memcastle.model.serial import Result, to_json

_LOOPBACK_FOR_WILDCARD = {"0.0.0.0": "127.0.0.1", "[::]": "[::1]"}


@frozen
class StoreInfo(Result):
    """Where a palace is kept, and how much it holds."""

    backend: str
    """The backend's name, such as `sqlite`."""
    location: str
    migration_version: int
    wings: int
    rooms: int
    drawers: int
    """How many drawers are current."""
    historical_drawers: int
    """How many drawers are closed."""
    documents: int
    embedded_drawers: dict[str, int]
    """How many drawers have vectors, current or closed, by model."""


@frozen
class ProfileStatus(Result):
    """An embedding profile, and how far it has got."""

    name: str
    provider: str
    """The provider's type, such as `local` or `openai`. It is `none` while embeddings are turned off."""
    model: str | None
    is_default: bool
    drawers: int
    """How many drawers, current or closed, have vectors that this profile can search."""


@frozen
class EmbeddingTest(Result):
    """What a profile's provider answered to one text."""

    profile: str
    provider: str
    """The provider's type."""
    model: str
    dimensions: int
    seconds: float
    """How long the answer took, with the loading of a local model."""


@frozen
class Schema(Result):
    """The version of a palace's schema, and the latest one that this memcastle knows."""

    version: int
    latest_version: int
    pending: list[str]
    """The names of the migrations that have yet to be applied."""


@frozen
class Finding(Result):
    """The result of one check by `doctor` or `audit`."""

    area: str
    """The part of the installation that `check` is about."""
    check: str
    status: Literal["ok", "warning", "error", "skipped"]
    summary: str
    remediation: str | None = None
    """What to do about it."""

    @classmethod
    def of(cls, area: str, error: MemcastleError) -> Self:
        """Return an error as a finding, whose `check` is the last part of the error's code."""
        check = error.code.rpartition("::")[2]
        return cls(area, check, status="error", summary=error.message, remediation=error.help)


@frozen
class DaemonInfo(Result):
    """What a running daemon says of itself."""

    pid: int
    bind_addr: str
    started_at: str
    version: str
    config_file: str
    token_file: str
    auth_enabled: bool
    webhook_addr: str | None = None
    serves_pages: bool = False

    @property
    def url(self) -> str:
        """The URL at which this machine reaches the daemon."""
        host, _, port = self.bind_addr.rpartition(":")
        host = _LOOPBACK_FOR_WILDCARD.get(host, host)
        return f"http://{host}:{port}"


@frozen
class Status(Result):
    """What `memcastle status` shows: the palace, its jobs, the daemon, and whatever needs attention."""

    version: str
    mode: str
    """The caller's memory mode."""
    palace_path: str
    config_file: str
    store: StoreInfo
    jobs: dict[str, int]
    """How many jobs there are of each status."""
    daemon: DaemonInfo | None
    """`None` if no daemon is running."""
    problems: list[Finding]
    embedding_profiles: list[ProfileStatus] = field(default_factory=list)
    """The default comes first."""

    def to_json(self) -> dict[str, Any]:
        store = self.store
        daemon = self.daemon
        uptime = datetime.now(UTC) - datetime.fromisoformat(daemon.started_at) if daemon else None
        return {
            "version": self.version,
            "mode": self.mode,
            "palace_name": os.path.basename(self.palace_path),
            "palace_path": self.palace_path,
            "config_file": self.config_file,
            "wing_count": store.wings,
            "room_count": store.rooms,
            "drawer_count": store.drawers,
            "historical_drawer_count": store.historical_drawers,
            "document_count": store.documents,
            "embedded_drawer_counts": store.embedded_drawers,
            "embedding_profiles": to_json(self.embedding_profiles),
            "jobs_queued": self.jobs.get("queued", 0),
            "jobs_running": self.jobs.get("running", 0),
            "jobs_paused": self.jobs.get("paused", 0),
            "datastore": {
                "ok": True,
                "backend": store.backend,
                "location": store.location,
                "migration_version": store.migration_version,
            },
            "pid": daemon.pid if daemon else None,
            "started_at": daemon.started_at if daemon else None,
            "bind_addr": daemon.bind_addr if daemon else None,
            "auth_enabled": daemon.auth_enabled if daemon else None,
            "uptime_secs": None if uptime is None else int(uptime.total_seconds()),
            "problems": to_json(self.problems),
        }


def socket_address(bind: str, port: int) -> str:
    """Return `host:port`, with brackets around an IPv6 address."""
    return f"[{bind}]:{port}" if ":" in bind else f"{bind}:{port}"
