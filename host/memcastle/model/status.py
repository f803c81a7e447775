"""The state of an installation."""

from dataclasses import dataclass
from typing import Any

from memcastle.model.jobs import StoreInfo
from memcastle.model.serial import Result


@dataclass(frozen=True, slots=True)
class Status(Result):
    version: str
    mode: str
    palace_path: str
    config_file: str
    store: StoreInfo

    def to_json(self) -> dict[str, Any]:
        store = self.store
        return {
            "version": self.version,
            "mode": self.mode,
            "palace_path": self.palace_path,
            "config_file": self.config_file,
            "wing_count": store.wings,
            "room_count": store.rooms,
            "drawer_count": store.drawers,
            "historical_drawer_count": store.historical_drawers,
            "document_count": store.documents,
            "jobs_running": store.jobs_running,
            "datastore": {
                "ok": True,
                "backend": store.backend,
                "location": store.location,
                "migration_version": store.migration_version,
            },
        }
