"""Look for sources, among the bundled ones and in registries."""

from collections.abc import Sequence
from dataclasses import dataclass

from memcastle.catalog.catalog import Catalog
from memcastle.catalog.errors import coded_package_errors
from memcastle.catalog.registries import choose_release, open_registry
from memcastle.model.errors import MemcastleError
from memcastle.model.events import Observer
from memcastle.model.serial import Result
from memcastle_registry.index import Listing


@dataclass(frozen=True, slots=True)
class Available(Result):
    """A source that a search has found."""

    name: str
    description: str
    version: str | None
    """The one that would be installed, or `None` if there is none. A warning then says why."""
    registry: str | None
    """`None` for a source that comes with memcastle."""
    installed: str | None
    """The version that this machine has, if any."""


@dataclass(frozen=True, slots=True)
class Found(Result):
    """The sources that match a search, by name, with warnings about what could not be read."""

    entries: list[Available]
    warnings: list[str]


def _matches(query: str, name: str, description: str) -> bool:
    return query.lower() in name or query.lower() in description.lower()


def search(catalog: Catalog, query: str, locations: Sequence[str], with_bundled: bool, observer: Observer) -> Found:
    """Return the sources whose name or description holds the query.

    A bundled source hides a registry's of the same name, and an earlier registry's hides a later one's. An unreadable
    registry is a warning, unless all are.
    """
    local = {name: catalog.get(name).manifest.source for name in catalog.names()}
    found = {
        name: Available(name, about.description, about.version, registry=None, installed=about.version)
        for name, about in local.items()
        if with_bundled and name in catalog.bundled
    }
    failures: list[MemcastleError] = []
    warnings = [] if locations else ["no registry is set up: add one with `memcastle registry add`"]

    def best_version(listing: Listing) -> str | None:
        try:
            with coded_package_errors():
                return choose_release(listing, None, catalog.config, observer).version
        except MemcastleError as error:
            warnings.append(error.message)
            return None

    for location in locations:
        try:
            with coded_package_errors():
                listings = open_registry(location, catalog.config).index.sources
        except MemcastleError as error:
            failures.append(error)
            continue
        for listing in listings:
            if listing.name not in found and _matches(query, listing.name, listing.description):
                installed = local[listing.name].version if listing.name in local else None
                version = best_version(listing)
                found[listing.name] = Available(listing.name, listing.description, version, location, installed)
    if failures and len(failures) == len(locations):
        raise failures[0]
    entries = [found[name] for name in sorted(found) if _matches(query, name, found[name].description)]
    return Found(entries, warnings + [error.message for error in failures])
