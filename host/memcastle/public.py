"""The names that `memcastle` exports."""

from memcastle.catalog.discovery import Discovery
from memcastle.catalog.entries import SignIn, SourceInfo
from memcastle.catalog.offers import Offer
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
from memcastle.model.reconciliation import DocumentState, Reconciliation
from memcastle.model.status import Status
from memcastle.palace.backend import Backend
from memcastle.services.castle import Castle
from memcastle.services.packages import Available, Found, Installed, Update
from memcastle.services.registries import RegistryInfo

__all__ = [
    "Available",
    "Backend",
    "Castle",
    "Conflict",
    "Deleted",
    "Discovery",
    "DocumentState",
    "Drawer",
    "DrawerSource",
    "Forbidden",
    "Forgotten",
    "Found",
    "History",
    "Hit",
    "Installed",
    "InvalidInput",
    "Job",
    "MemcastleError",
    "MinedSource",
    "NotFound",
    "Observer",
    "Offer",
    "Origin",
    "Progress",
    "Provenance",
    "Reconciliation",
    "RegistryInfo",
    "Room",
    "SignIn",
    "SourceFailed",
    "SourceInfo",
    "Status",
    "StoreFailed",
    "Superseded",
    "Tombstone",
    "Update",
    "Wing",
    "Written",
]
