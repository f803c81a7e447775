"""`plugins.json`: the static list of the plugins that a registry offers."""

from collections.abc import Sequence
from typing import Self, TypeVar

from pydantic import Field, model_validator

from memcastle_registry.fields import Line, SourceName
from memcastle_registry.index import Index, Listing, Release, Repository, check_unique
from memcastle_registry.models import Strict
from memcastle_registry.plugins.manifest import ModuleName


class PluginRelease(Release):
    """One version of a plugin, with its modules where they may differ from the listing's."""

    modules: list[ModuleName] | None = None


class PluginListing(Strict):
    """One plugin in a catalogue. Without `versions`, the GitHub releases of its repository hold them."""

    id: SourceName
    description: Line
    repository: Repository | None = None
    modules: list[ModuleName] = []
    versions: list[PluginRelease] | None = None

    @model_validator(mode="after")
    def _has_releases(self) -> Self:
        if self.versions is None and self.repository is None:
            raise ValueError("needs `versions` or `repository`")
        check_unique([release.version for release in self.versions or ()])
        return self

    @property
    def name(self) -> str:
        """Its id, under the name that a source's listing shares."""
        return self.id

    def modules_of(self, version: str) -> list[ModuleName]:
        """Return the modules that a version is said to have."""
        for release in self.versions or ():
            if release.version == version and release.modules:
                return release.modules
        return self.modules


class Catalogue(Strict):
    """The plugins that a registry offers."""

    format: int = Field(default=1, ge=1, le=1)
    name: Line | None = None
    plugins: list[PluginListing] = []

    @model_validator(mode="after")
    def _ids_are_unique(self) -> Self:
        check_unique([listing.id for listing in self.plugins])
        return self

    @property
    def listings(self) -> Sequence[PluginListing]:
        """Its plugins, under the name that an index of sources shares."""
        return self.plugins

    def find(self, id: str) -> PluginListing | None:
        """Return the listing of the plugin with that id, if there is one."""
        return next((listing for listing in self.plugins if listing.id == id), None)


AnyIndex = TypeVar("AnyIndex", Index, Catalogue)
"""Either of a registry's two lists. They are signed, fetched and trusted in the same way."""
AnyListing = Listing | PluginListing
