"""The names that `memcastle` exports."""

from memcastle.catalog.entries import SourceInfo
from memcastle.model.drawers import (
    Deleted,
    Drawer,
    DrawerSource,
    History,
    Origin,
    Provenance,
    Room,
    Superseded,
    Wing,
    Written,
)
from memcastle.model.errors import (
    Conflict,
    Forbidden,
    InvalidInput,
    MemcastleError,
    NotFound,
    SourceFailed,
    StoreFailed,
)
from memcastle.model.events import Observer
from memcastle.model.forgetting import Forgotten, Tombstone
from memcastle.model.jobs import Job, MinedSource, Progress
from memcastle.model.queries import Hit
from memcastle.model.status import Status
from memcastle.palace.backend import Backend
from memcastle.services.castle import Castle

__all__ = [
    "Backend",
    "Castle",
    "Conflict",
    "Deleted",
    "Drawer",
    "DrawerSource",
    "Forbidden",
    "Forgotten",
    "History",
    "Hit",
    "InvalidInput",
    "Job",
    "MemcastleError",
    "MinedSource",
    "NotFound",
    "Observer",
    "Origin",
    "Progress",
    "Provenance",
    "Room",
    "SourceFailed",
    "SourceInfo",
    "Status",
    "StoreFailed",
    "Superseded",
    "Tombstone",
    "Wing",
    "Written",
]
