"""The record of the installed plugins.

One file holds every plugin with the records of its sources and integrations, each of which names a folder of files.
So replacing that file switches all the modules of a plugin at once.
"""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, NamedTuple

from memcastle.catalog.entries import SourceOrigin, SourceProvenance
from memcastle.catalog.json_files import JsonObject, read_json, write_json
from memcastle.config.config import Config
from memcastle.model.errors import StoreFailed, has_code
from memcastle_registry.tables import BaseTable, Before, InvalidValue, Reader, StrictTable

RECORDS_FILE = "installed.json"


def _as_provenance(stored: object) -> SourceProvenance:
    provenance = _LenientReader().read(_StoredProvenance, stored)
    return SourceProvenance(**provenance.as_dict())


Provenance = Annotated[SourceProvenance, Before(_as_provenance)]


class _LenientReader(Reader):
    """Passes over unknown keys, which a later release may have written."""

    def read_table(self, table_type: type[BaseTable], values: dict[str, object]) -> BaseTable:
        return table_type(**self.read_keys(table_type, values))


class _StoredProvenance(StrictTable):
    origin: SourceOrigin
    publisher: str
    location: str | None = None
    signed_by: str | None = None


class IntegrationRecord(StrictTable):
    """An integration that the user has agreed to, and that `integration install` may add to its agent."""

    version: str
    consent: str
    folder: str
    files: dict[str, str]
    """The SHA-256 of each file."""


class ModuleRecord(StrictTable):
    """A module that a plugin has, whether or not it was chosen."""

    id: str
    type: str
    version: str
    description: str


class DependencyRecord(StrictTable):
    """Another plugin that a plugin needs."""

    id: str
    version: str
    optional: bool


class PluginRecord(StrictTable):
    """An installed plugin."""

    version: str
    digest: str
    """Stands for all the contents of this version."""
    description: str
    provenance: Provenance
    registry: str | None
    """The registry, by its index, or the repository in which updates are looked for."""
    dependencies: list[DependencyRecord]
    modules: list[ModuleRecord]
    sources: dict[str, JsonObject]
    """For each chosen source, what the `state.json` of a package would hold."""
    integrations: dict[str, IntegrationRecord]


class Claim(StrictTable):
    """The plugin that last had a source's name, and so has filed what was mined under it."""

    plugin: str
    provenance: Provenance


class InstalledPlugins(NamedTuple):
    """All the installed plugins by id, and the claims by source. A claim outlasts its plugin."""

    plugins: dict[str, PluginRecord]
    claims: dict[str, Claim]

    def owner_of_source(self, name: str) -> str | None:
        """Return the id of the installed plugin that has a source of this name, if any."""
        return next((id for id, plugin in self.plugins.items() if name in plugin.sources), None)

    def owner_of_integration(self, name: str) -> str | None:
        """Return the id of the installed plugin that has an integration of this name, if any."""
        return next((id for id, plugin in self.plugins.items() if name in plugin.integrations), None)


def _as_json(record: PluginRecord | Claim) -> JsonObject:
    return record.as_dict() | {"provenance": asdict(record.provenance)}


class PluginRecords:
    """Reads and replaces that file. Whoever writes it holds the catalog's lock."""

    def __init__(self, config: Config) -> None:
        self._root = config.sources_dir / ".plugins"
        self._path = self._root / RECORDS_FILE
        self.integrations_root = self._root / "integrations"
        """Has a folder for each integration, in which that of its files lies."""

    def read(self) -> InstalledPlugins:
        """Return the installed plugins, or raise if their record is damaged."""
        stored = read_json(self._path)
        reader = _LenientReader()
        try:
            plugins = reader.read(dict[str, PluginRecord], stored.get("plugins", {}))
            claims = reader.read(dict[str, Claim], stored.get("claims", {}))
        except InvalidValue:
            help = "Delete it, and install your plugins again."
            raise StoreFailed("source::state_invalid", f"{self._path} is damaged", help) from None
        return InstalledPlugins(plugins, claims)

    def read_leniently(self) -> InstalledPlugins:
        """Return the installed plugins, or none if their record is damaged, which must not stop the other sources."""
        try:
            return self.read()
        except StoreFailed as error:
            if not has_code(error, "source::state_invalid"):
                raise
            return InstalledPlugins({}, {})

    def write(self, installed: InstalledPlugins) -> None:
        """Replace the record, whole or not at all."""
        plugins = {id: _as_json(record) for id, record in installed.plugins.items()}
        claims = {name: _as_json(claim) for name, claim in installed.claims.items()}
        write_json(self._path, {"plugins": plugins, "claims": claims})

    def drop_claim(self, name: str) -> None:
        """Forget which plugin has mined under a name, since a package is taking that over."""
        installed = self.read_leniently()
        if installed.claims.pop(name, None):
            self.write(installed)

    def folder_of(self, name: str, integration: IntegrationRecord) -> Path:
        """Return the folder that holds an integration's files."""
        return self.integrations_root / name / integration.folder
