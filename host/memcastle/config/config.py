"""The settings in force, with the surroundings that they were read in and the paths that follow from both."""

import hashlib
import os
import re
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from memcastle.config.folders import Folders
from memcastle.config.machine import machine_id
from memcastle.model.errors import InvalidInput
from memcastle.model.frozen import frozen
from memcastle_registry.tomltext import TomlText

if TYPE_CHECKING:
    from memcastle.config.automation import Automation
    from memcastle.config.settings import Settings
    from memcastle.model.preferences import Preferences


@frozen
class Config:
    """The settings in force, and the surroundings that they were read in."""

    settings: "Settings"
    file: Path
    folders: Folders
    environ: Mapping[str, str]
    toml: TomlText

    @cached_property
    def automation(self) -> "Automation":
        """The file's miners and triggers, which are read at first use. Raises `InvalidInput` for a bad entry."""
        from memcastle.config.automation import Automation  # Most commands start sooner without its models.

        return Automation.read(self.toml, self.file, self.folders)

    @property
    def preferences(self) -> "Preferences":
        """The merged preferences for sources. Raises `InvalidInput` for a mistake in them.

        The palace's own file is read at each use, so keep the result for the length of a task.
        """
        from memcastle.config.preferences import read_preferences

        return read_preferences(self.file, self.toml, self.palace_path, self.folders)

    def schedule_error(self, trigger: str) -> InvalidInput:
        """Return the error of a trigger's bad schedule, with the trigger's place in the file."""
        error = self.automation.bad_schedules[trigger]
        number = list(self.automation.triggers).index(trigger)
        place = self.toml.where(self.file, ("triggers", str(number)))
        message = f"{place}: the trigger {trigger}: {error.message}"
        return InvalidInput("config::invalid", message, error.help)

    @property
    def palace_path(self) -> Path:
        """The palace's folder. For a palace on a server, it holds only this machine's lock files."""
        url = self.settings.store.url
        if url:
            without_credentials = re.sub(r"(?<=://).*@|password=[^&]*", "", url)
            digest = hashlib.sha256(os.fsencode(without_credentials)).hexdigest()
            return self.folders.state / "stores" / digest[:16]
        return self.settings.palace.path or self.folders.default_palace

    @property
    def sources_dir(self) -> Path:
        """The folder of installed sources."""
        return self.settings.mining.sources_dir or self.folders.data / "sources"

    @property
    def credentials_dir(self) -> Path:
        """The folder of the secrets that are kept in files."""
        return self.settings.credentials.dir or self.folders.data / "credentials"

    @property
    def compiled_dir(self) -> Path:
        """The cache of compiled components."""
        return self.folders.cache / "compiled"

    @property
    def machine(self) -> str:
        """The name of this computer: the one that the user set, or else `machine_id`'s."""
        return self.settings.store.machine or machine_id(self.folders.home)

    @property
    def models_dir(self) -> Path:
        """The cache of embedding models."""
        return self.folders.cache / "models"

    def endpoint(self, source: str) -> str | None:
        """Return the base URL that the user set for a source, if any. Environment variables spell `-` as `_`."""
        endpoints = self.settings.endpoints
        return endpoints.get(source.replace("-", "_")) or endpoints.get(source)

    def own_paths(self) -> list[Path]:
        """Return memcastle's own files and folders, which no source may read."""
        return [
            self.folders.config,
            self.folders.data,
            self.folders.state,
            self.folders.cache,
            self.file,
            self.palace_path,
            self.sources_dir,
            self.credentials_dir,
        ]
