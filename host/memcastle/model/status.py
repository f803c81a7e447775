"""The state of an installation."""

import os
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal, Self

from memcastle.model.errors import MemcastleError
from memcastle.model.serial import Result, to_json


@dataclass(frozen=True, slots=True)
class StoreInfo(Result):
    backend: str
    location: str
    migration_version: int
    wings: int
    rooms: int
    drawers: int
    historical_drawers: int
    documents: int
    embedded_drawers: dict[str, int]
    """Of every version, by model."""


@dataclass(frozen=True, slots=True)
class Schema(Result):
    version: int
    latest_version: int
    pending: list[str]


@dataclass(frozen=True, slots=True)
class Finding(Result):
    area: str
    check: str
    status: Literal["ok", "warning", "error", "skipped"]
    summary: str
    remediation: str | None = None

    @classmethod
    def of(cls, area: str, error: MemcastleError) -> Self:
        return cls(area, error.code.rpartition("::")[2], "error", error.message, error.help)


@dataclass(frozen=True, slots=True)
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

    @property
    def url(self) -> str:
        """Where this machine reaches it."""
        host, _, port = self.bind_addr.rpartition(":")
        return f"http://{ {'0.0.0.0': '127.0.0.1', '[::]': '[::1]'}.get(host, host) }:{port}"


@dataclass(frozen=True, slots=True)
class Status(Result):
    version: str
    mode: str
    palace_path: str
    config_file: str
    store: StoreInfo
    jobs: dict[str, int]
    """How many there are of each status."""
    daemon: DaemonInfo | None
    problems: list[Finding]

    def to_json(self) -> dict[str, Any]:
        store, daemon = self.store, self.daemon
        age = datetime.now(UTC) - datetime.fromisoformat(daemon.started_at) if daemon else None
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
            **{f"jobs_{each}": self.jobs.get(each, 0) for each in ("queued", "running", "paused")},
            "datastore": {
                "ok": True,
                "backend": store.backend,
                "location": store.location,
                "migration_version": store.migration_version,
            },
            **{name: daemon and getattr(daemon, name) for name in ("pid", "started_at", "bind_addr", "auth_enabled")},
            "uptime_secs": None if age is None else int(age.total_seconds()),
            "problems": to_json(self.problems),
        }


def socket_address(bind: str, port: int) -> str:
    return f"[{bind}]:{port}" if ":" in bind else f"{bind}:{port}"
