"""Search for, install, update and remove sources."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from memcastle.catalog import installing, offers
from memcastle.catalog.describe import describe
from memcastle.catalog.entries import Entry, SourceInfo
from memcastle.catalog.errors import coded
from memcastle.catalog.offers import Offer
from memcastle.catalog.records import read_record
from memcastle.catalog.registries import Registry, choose_release, memory_of, open_registry, typed_location
from memcastle.model.errors import MemcastleError, NotFound
from memcastle.model.events import Observer
from memcastle.model.serial import Result
from memcastle.services.context import Context
from memcastle_registry.index import Listing
from memcastle_registry.versions import Version

Agree = Callable[[Offer], str | None]
"""Is shown an offer that needs consent, and returns the digest that the user agrees to, if any."""


@dataclass(frozen=True, slots=True)
class Installed(Result):
    source: SourceInfo
    replaced: bool
    included: bool
    """It comes with memcastle, so there was nothing to install."""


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


@dataclass(frozen=True, slots=True)
class Update(Result):
    name: str
    current: str
    latest: str
    status: Literal["current", "available", "updated", "needs_consent", "failed"]
    offer: Offer | None = None
    error: MemcastleError | None = None

    def to_json(self) -> dict[str, Any]:
        told: dict[str, Any] = {"name": self.name, "from": self.current, "to": self.latest, "status": self.status}
        if self.offer:
            offer = self.offer.to_json()
            told |= {key: offer[key] for key in ("signed_by", "permissions", "added", "dropped", "warnings")}
            told["digest"] = self.offer.consent_digest
        return told | ({"message": self.error.message, "code": self.error.code} if self.error else {})


class Packages:
    def __init__(self, context: Context) -> None:
        self._context = context

    def search(self, query: str = "", *, registry: str | None = None, observer: Observer | None = None) -> Found:
        """By part of a name or a description. An unreadable registry is a warning, unless all are."""
        catalog, locations = self._context.catalog, self._locations(registry)
        here = {name: catalog.get(name).manifest.source for name in catalog.names()}
        found = {
            name: Available(name, about.description, about.version, None, about.version)
            for name, about in here.items()
            if name in catalog.bundled and not registry
        }
        failures: list[MemcastleError] = []
        warnings = [] if locations else ["no registry is set up: add one with `memcastle registry add`"]
        for location in locations:
            try:
                with coded():
                    listings = open_registry(location, catalog.config).index.sources
            except MemcastleError as error:
                failures.append(error)
                continue
            for each in listings:
                if each.name not in found and _matches(query, each.name, each.description):
                    version = self._best_version(each, warnings, observer or Observer())
                    installed = here[each.name].version if each.name in here else None
                    found[each.name] = Available(each.name, each.description, version, location, installed)
        if failures and len(failures) == len(locations):
            raise failures[0]
        entries = [found[name] for name in sorted(found) if _matches(query, name, found[name].description)]
        return Found(entries, warnings + [error.message for error in failures])

    def _best_version(self, listing: Listing, warnings: list[str], observer: Observer) -> str | None:
        try:
            with coded():
                return choose_release(listing, None, self._context.config, observer).version
        except MemcastleError as error:
            warnings.append(error.message)
            return None

    @coded()
    def install(
        self,
        target: str | bytes,
        *,
        registry: str | None = None,
        consent: str | Agree | None = None,
        enable: bool = False,
        observer: Observer | None = None,
    ) -> Installed:
        """`target` is a name, `name@version`, the path of an archive or a project's folder, or an
        archive's bytes."""
        catalog, observer = self._context.catalog, observer or Observer()
        if isinstance(target, str) and (name := target.partition("@")[0]) in catalog.bundled:
            entry = catalog.set_enabled(name, True) if enable else catalog.get(name)
            return Installed(describe(catalog, entry), replaced=False, included=True)
        offer = self.offer(target, registry=registry, observer=observer)
        installing.install(catalog, offer, _agreed(consent, offer), enable, observer)
        return Installed(describe(catalog, catalog.get(offer.package.name)), offer.replaces is not None, included=False)

    @coded()
    def offer(self, target: str | bytes, *, registry: str | None = None, observer: Observer | None = None) -> Offer:
        """What `install` would ask consent for: the package, fetched and verified."""
        catalog = self._context.catalog
        if isinstance(target, bytes):
            return offers.offer_from_upload(catalog, target)
        if offers.is_path(target):
            return offers.offer_from_path(catalog, target)
        return offers.offer_by_name(catalog, target, self._locations(registry), observer or Observer())

    def update(
        self,
        name: str | None = None,
        *,
        check: bool = False,
        consent: str | Agree | None = None,
        observer: Observer | None = None,
    ) -> Sequence[Update]:
        """Each source from the registry that it came from. One that fails stops no other."""
        catalog = self._context.catalog
        entries = [catalog.get(each) for each in ([name] if name else catalog.names())]
        registries: dict[str, Registry] = {}
        return [
            self._update(entry, registries, check, consent, observer or Observer())
            for entry in entries
            if name or entry.provenance.registry
        ]

    def _update(
        self,
        entry: Entry,
        registries: dict[str, Registry],
        check: bool,
        consent: str | Agree | None,
        observer: Observer,
    ) -> Update:
        catalog, name, offer = self._context.catalog, entry.name, None
        current = latest = entry.manifest.source.version
        if (location := entry.provenance.registry) is None:
            how = "comes with memcastle" if entry.provenance.is_included else "was not installed from a registry"
            observer.log("warning", f"{name} {how}, so there is nowhere to look for updates")
            return Update(name, current, latest, "current")
        try:
            if read_record(memory_of(location, catalog.config)).get("removed"):
                raise NotFound(
                    "source::registry_not_found",
                    f"you removed {location}, which {name} came from",
                    "Add it again, or remove the source.",
                )
            with coded():
                registry = registries[location] = registries.get(location) or open_registry(location, catalog.config)
                if (listing := registry.index.find(name)) is None:
                    raise NotFound(
                        "source::not_in_registry",
                        f"{location} no longer lists {name}",
                        "Remove it if you no longer trust it.",
                    )
                if any(each.version == current and each.yanked for each in listing.versions or ()):
                    observer.log("warning", f"{name} {current}, which you have, was withdrawn by its publisher")
                release = choose_release(listing, None, catalog.config, observer)
                if release.order <= Version.parse(current):
                    return Update(name, current, latest, "current")
                latest = release.version
                if check:
                    return Update(name, current, latest, "available")
                offer = offers.offer_of(catalog, registry, name, release)
                installing.install(
                    catalog, offer, _agreed(consent, offer) if offer.needs_consent else None, False, observer
                )
        except MemcastleError as error:
            lacks_consent = error.code.endswith("consent_required")
            return Update(name, current, latest, "needs_consent" if lacks_consent else "failed", offer, error)
        return Update(name, current, latest, "updated", offer)

    def remove(self, name: str) -> None:
        """With its credentials. What it has filed stays."""
        installing.remove(self._context.catalog, name)

    def _locations(self, registry: str | None) -> list[str]:
        config = self._context.config
        return [typed_location(registry, config)] if registry else config.settings.mining.registries


def _agreed(consent: str | Agree | None, offer: Offer) -> str | None:
    if callable(consent):
        return consent(offer) if offer.needs_consent else None
    return consent and consent.strip().lower()


def _matches(query: str, name: str, description: str) -> bool:
    return query.lower() in name or query.lower() in description.lower()
