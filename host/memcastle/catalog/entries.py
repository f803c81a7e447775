"""A source as the catalog knows it, and as users see it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from memcastle.model.serial import Result
from memcastle_registry.manifest import Manifest

DEFAULT_SOURCE = "directory"

Origin = Literal["builtin", "bundled"]
State = Literal["installed", "enabled", "disabled", "unavailable"]


@dataclass(frozen=True, slots=True)
class Entry:
    manifest: Manifest
    origin: Origin
    folder: Path
    state: State
    unavailable_reason: str | None = None

    @property
    def name(self) -> str:
        return self.manifest.source.name


@dataclass(frozen=True, slots=True)
class SourceInfo(Result):
    name: str
    description: str
    version: str
    origin: Origin
    state: State
    unavailable_reason: str | None
    capabilities: dict[str, bool]
    permissions: dict[str, Any]
    allowed: list[str]
    """The permissions in plain words, as they apply on this machine."""
    locator: str | None
    options: list[dict[str, Any]]
    triggers: dict[str, str]
