"""Update installed sources, each from the registry that it came from."""

from dataclasses import dataclass, replace
from typing import Any, Literal

from memcastle.catalog import installing, offers
from memcastle.catalog.catalog import Catalog
from memcastle.catalog.entries import CatalogEntry
from memcastle.catalog.errors import coded_package_errors
from memcastle.catalog.offers import ConsentCallback, Offer, resolve_consent
from memcastle.catalog.registries import Registry, check_not_removed, choose_release, open_registry
from memcastle.catalog.withdrawals import is_withdrawn, withdrawal_message
from memcastle.model.errors import MemcastleError, NotFound, has_code
from memcastle.model.events import Observer
from memcastle.model.serial import Result
from memcastle_registry.index import Index, Release
from memcastle_registry.versions import Version


@dataclass(frozen=True, slots=True)
class Update(Result):
    """How the update of one source went."""

    name: str
    current: str
    """The version that was installed before."""
    latest: str
    status: Literal["current", "withdrawn", "available", "updated", "needs_consent", "failed"]
    """`current` means that there is no newer version, and `withdrawn` that the installed one is yanked besides.

    `available` means that there is a newer version, which was only checked for.
    """
    offer: Offer | None = None
    """The new version's package and what it asks for, once that has been fetched."""
    error: MemcastleError | None = None
    """Why it was not updated, with the status `needs_consent` or `failed`."""

    def to_json(self) -> dict[str, Any]:
        result: dict[str, Any] = {"name": self.name, "from": self.current, "to": self.latest, "status": self.status}
        if self.offer:
            offer = self.offer.to_json()
            result |= {key: offer[key] for key in ("signed_by", "permissions", "added", "dropped", "warnings")}
            result["digest"] = self.offer.consent_digest
        if self.error:
            result |= {"message": self.error.message, "code": self.error.code}
        return result


class Updater:
    """Updates sources one by one, and reads each registry only once."""

    def __init__(
        self, catalog: Catalog, check: bool, consent: str | ConsentCallback | None, observer: Observer
    ) -> None:
        self._catalog = catalog
        self._only_check = check
        self._consent = consent
        self._observer = observer
        self._registries: dict[str, Registry[Index]] = {}

    def update(self, entry: CatalogEntry) -> Update:
        """Install a source's newest version, or only look for it. An error is returned in the result."""
        name = entry.name
        current = entry.manifest.source.version
        update = Update(name, current, latest=current, status="current")
        location = entry.provenance.registry
        if location is None:
            how = "comes with memcastle" if entry.provenance.is_included else "was not installed from a registry"
            self._observer.log("warning", f"{name} {how}, so there is nowhere to look for updates")
            return update
        try:
            with coded_package_errors():
                registry = self._open(location, name)
                release = self._newest(registry, name, current)
                if release.order <= Version.parse(current):
                    return replace(update, status="withdrawn") if is_withdrawn(entry, self._catalog.config) else update
                update = replace(update, latest=release.version, status="available")
                if self._only_check:
                    return update
                offer = offers.offer_of(self._catalog, registry, name, release)
                update = replace(update, offer=offer)
                consent = resolve_consent(self._consent, offer) if offer.needs_consent else None
                installing.install(self._catalog, offer, consent, enable=False, observer=self._observer)
        except MemcastleError as error:
            lacks_consent = has_code(error, "source::consent_required")
            return replace(update, status="needs_consent" if lacks_consent else "failed", error=error)
        return replace(update, status="updated")

    def _open(self, location: str, name: str) -> Registry[Index]:
        """Return the registry that a source came from, or raise if the user has removed it."""
        check_not_removed(location, name, self._catalog.config)
        if location not in self._registries:
            self._registries[location] = open_registry(location, self._catalog.config)
        return self._registries[location]

    def _newest(self, registry: Registry[Index], name: str, current: str) -> Release:
        """Return a source's newest release, and warn if the installed one has been withdrawn."""
        listing = registry.index.find(name)
        if listing is None:
            message = f"{registry.location} no longer lists {name}"
            raise NotFound("source::not_in_registry", message, "Remove it if you no longer trust it.")
        releases = listing.versions or ()
        withdrawn = next((release for release in releases if release.version == current and release.yanked), None)
        if withdrawn:
            self._observer.log("warning", withdrawal_message(name, current))
            if all(release.yanked for release in releases):
                return withdrawn  # There is nothing to move to, which is no failure of the update.
        return choose_release(listing, None, self._catalog.config, self._observer)
