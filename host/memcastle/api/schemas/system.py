"""Answers about the daemon itself, and its events."""

from dataclasses import dataclass
from datetime import datetime
from types import GenericAlias
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel, create_model

from memcastle.api.schemas.common import Omittable
from memcastle.config.settings import Settings
from memcastle.config.tables import Table, is_table
from memcastle.model.status import Finding, ProfileStatus


@dataclass(frozen=True)
class Health:
    """The daemon is answering."""

    status: Literal["ok"]


@dataclass(frozen=True)
class Datastore:
    """The database that holds the palace."""

    ok: bool
    backend: str
    location: str
    migration_version: int


@dataclass(frozen=True)
class Status:
    """The state of the palace and of its daemon. `embedded_drawer_counts` is by model, and counts every version."""

    version: str
    mode: str
    palace_name: str
    palace_path: str
    config_file: str
    wing_count: int
    room_count: int
    drawer_count: int
    historical_drawer_count: int
    document_count: int
    embedded_drawer_counts: dict[str, int]
    embedding_profiles: list[ProfileStatus]
    jobs_queued: int
    jobs_running: int
    jobs_paused: int
    datastore: Datastore
    pid: int | None
    started_at: datetime | None
    bind_addr: str | None
    auth_enabled: bool | None
    uptime_secs: int | None
    problems: list[Finding]


@dataclass(frozen=True)
class Findings:
    """The outcome of each check of the installation."""

    findings: list[Finding]


def _shown_settings() -> type[BaseModel]:
    """Return the schema of the config's answer. It is made from `Settings`, so that no new setting is missed."""
    doc = "The settings in force, by their tables in the config file, without those that may hold a secret."
    return create_model("Config", __doc__=doc, config_file=str, **_shown_keys(Settings))


def _shown_keys(table: type[Table]) -> dict[str, Any]:
    """Return the type of each key of a table that holds no secret, with a model in the place of each table."""
    return {key: _shown_type(annotation) for key, annotation in table.types().items() if key not in table.SECRETS}


def _shown_type(annotation: Any) -> Any:
    if get_origin(annotation) is dict:
        _, item_type = get_args(annotation)
        return GenericAlias(dict, (str, _shown_type(item_type)))
    if is_table(annotation):
        return create_model(annotation.__name__, __doc__=annotation.__doc__, **_shown_keys(annotation))
    return annotation


Config = _shown_settings()


@dataclass(frozen=True)
class ShuttingDown:
    """The daemon has begun to stop."""

    status: Literal["shutting_down"]


@dataclass(frozen=True)
class GeneratedToken:
    """The daemon's new token."""

    token: str
    created_at: datetime


@dataclass(frozen=True)
class RevokedToken:
    """Whether there was a generated token to revoke."""

    revoked: bool


@dataclass(frozen=True)
class Event:
    """The `data` of a server-sent event, whose name is its `kind`.

    All but `open` have an `action`. There is no `id` when many things have changed at once. The event of a job or a
    trigger has its `status`, and that of a job its `job_kind`.
    """

    kind: Literal["open", "job", "drawer", "wing", "room", "entity", "trigger", "resync"]
    action: Omittable[str]
    id: Omittable[str]
    status: Omittable[str]
    job_kind: Omittable[str]
