"""The settings in force, with the surroundings that they were read in and the paths that follow from both."""

import hashlib
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from memcastle.config.folders import Folders
from memcastle.config.machine import machine_id
from memcastle.config.settings import Settings
from memcastle.model.errors import InvalidInput
from memcastle_registry.tomltext import TomlText

if TYPE_CHECKING:
    from memcastle.config.automation import Automation


@dataclass(frozen=True)
class Config:
    """The settings in force, and the surroundings that they were read in."""

    settings: Settings
    file: Path
    folders: Folders
    environ: Mapping[str, str]
    toml: TomlText

    @cached_property
    def automation(self) -> "Automation":
        from memcastle.config.automation import Automation

        return Automation.read(self.toml, self.file, self.folders)

    def schedule_fault(self, trigger: str) -> InvalidInput:
        """A trigger's bad schedule, as a fault of the file."""
        error = self.automation.bad_schedules[trigger]
        place = self.toml.where(self.file, ("triggers", str([*self.automation.triggers].index(trigger))))
        message = f"{place}: the trigger {trigger}: {error.message}"
        return InvalidInput("config::invalid", message, error.help)

    @property
    def palace_path(self) -> Path:
        """For a palace on a server, it holds only this machine's lock files."""
        if url := self.settings.store.url:
            place = re.sub(r"(?<=://).*@|password=[^&]*", "", url)
            return self.folders.state / "stores" / hashlib.sha256(os.fsencode(place)).hexdigest()[:16]
        return self.settings.palace.path or self.folders.data / "default"

    @property
    def sources_dir(self) -> Path:
        return self.settings.mining.sources_dir or self.folders.data / "sources"

    @property
    def credentials_dir(self) -> Path:
        return self.settings.credentials.dir or self.folders.data / "credentials"

    @property
    def compiled_dir(self) -> Path:
        return self.folders.cache / "compiled"

    @property
    def machine(self) -> str:
        return self.settings.store.machine or machine_id(self.folders.home)

    @property
    def models_dir(self) -> Path:
        return self.folders.cache / "models"

    def endpoint(self, source: str) -> str | None:
        """The base URL that the user set for a source. Variables spell `-` as `_`."""
        endpoints = self.settings.endpoints
        return endpoints.get(source.replace("-", "_")) or endpoints.get(source)

    def own_paths(self) -> list[Path]:
        """What no source may read."""
        own = self.folders
        return [
            own.config,
            own.data,
            own.state,
            own.cache,
            self.file,
            self.palace_path,
            self.sources_dir,
            self.credentials_dir,
        ]
