"""Update installed sources, each from the registry that it came from."""

from dataclasses import dataclass, replace
from typing import Any, Literal

from memcastle.catalog import installing, offers
from memcastle.catalog.catalog import Catalog
from memcastle.catalog.entries import CatalogEntry
from memcastle.catalog.errors import coded_package_errors
from memcastle.catalog.json_files import read_json
from memcastle.catalog.offers import Agree, Offer, agreed
from memcastle.catalog.registries import Registry, choose_release, open_registry, registry_state_file
from memcastle.model.errors import MemcastleError, NotFound, has_code
from memcastle.model.events import Observer
from memcastle.model.serial import Result
from memcastle_registry.index import Release
from memcastle_registry.versions import Version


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


class Updater:
    """It reads each registry once."""

    def __init__(self, catalog: Catalog, check: bool, consent: str | Agree | None, observer: Observer) -> None:
        self._catalog, self._check, self._consent, self._observer = catalog, check, consent, observer
        self._registries: dict[str, Registry] = {}

    def update(self, entry: CatalogEntry) -> Update:
        name, current = entry.name, entry.manifest.source.version
        update = Update(name, current, current, "current")
        if (location := entry.provenance.registry) is None:
            how = "comes with memcastle" if entry.provenance.is_included else "was not installed from a registry"
            self._observer.log("warning", f"{name} {how}, so there is nowhere to look for updates")
            return update
        try:
            with coded_package_errors():
                registry = self._open(location, name)
                if (release := self._newest(registry, name, current)).order <= Version.parse(current):
                    return update
                update = replace(update, latest=release.version, status="available")
                if self._check:
                    return update
                offer = offers.offer_of(self._catalog, registry, name, release)
                update = replace(update, offer=offer)
                consent = agreed(self._consent, offer) if offer.needs_consent else None
                installing.install(self._catalog, offer, consent, False, self._observer)
        except MemcastleError as error:
            lacks_consent = has_code(error, "source::consent_required")
            return replace(update, status="needs_consent" if lacks_consent else "failed", error=error)
        return replace(update, status="updated")

    def _open(self, location: str, name: str) -> Registry:
        if read_json(registry_state_file(location, self._catalog.config)).get("removed"):
            message = f"you removed {location}, which {name} came from"
            raise NotFound("source::registry_not_found", message, "Add it again, or remove the source.")
        if location not in self._registries:
            self._registries[location] = open_registry(location, self._catalog.config)
        return self._registries[location]

    def _newest(self, registry: Registry, name: str, current: str) -> Release:
        if (listing := registry.index.find(name)) is None:
            message = f"{registry.location} no longer lists {name}"
            raise NotFound("source::not_in_registry", message, "Remove it if you no longer trust it.")
        if any(each.version == current and each.yanked for each in listing.versions or ()):
            self._observer.log("warning", f"{name} {current}, which you have, was withdrawn by its publisher")
        return choose_release(listing, None, self._catalog.config, self._observer)
