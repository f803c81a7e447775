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
    name: str
    description: str
    version: str | None
    registry: str | None
    """`None` for a source that comes with memcastle."""
    installed: str | None


@dataclass(frozen=True, slots=True)
class Found(Result):
    entries: list[Available]
    warnings: list[str]


def _matches(query: str, name: str, description: str) -> bool:
    return query.lower() in name or query.lower() in description.lower()


def search(catalog: Catalog, query: str, locations: Sequence[str], with_bundled: bool, observer: Observer) -> Found:
    here = {name: catalog.get(name).manifest.source for name in catalog.names()}
    found = {
        name: Available(name, about.description, about.version, None, about.version)
        for name, about in here.items()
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
        for each in listings:
            if each.name not in found and _matches(query, each.name, each.description):
                installed = here[each.name].version if each.name in here else None
                found[each.name] = Available(each.name, each.description, best_version(each), location, installed)
    if failures and len(failures) == len(locations):
        raise failures[0]
    entries = [found[name] for name in sorted(found) if _matches(query, name, found[name].description)]
    return Found(entries, warnings + [error.message for error in failures])
