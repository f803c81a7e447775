"""Search for, install, update and remove sources."""

from collections.abc import Sequence
from dataclasses import dataclass

from memcastle.catalog import installing, offers
from memcastle.catalog.describe import describe
from memcastle.catalog.entries import SourceInfo
from memcastle.catalog.errors import coded_package_errors
from memcastle.catalog.offers import Agree, Offer, agreed
from memcastle.catalog.registries import typed_location
from memcastle.model.events import Observer
from memcastle.model.serial import Result
from memcastle.services.context import Context
from memcastle.services.sources.package_search import Found, search
from memcastle.services.sources.package_updates import Update, Updater


@dataclass(frozen=True, slots=True)
class Installed(Result):
    source: SourceInfo
    replaced: bool
    included: bool
    """It comes with memcastle, so there was nothing to install."""


class Packages:
    def __init__(self, context: Context) -> None:
        self._context = context

    def search(self, query: str = "", *, registry: str | None = None, observer: Observer | None = None) -> Found:
        """By part of a name or a description. An unreadable registry is a warning, unless all are."""
        return search(self._context.catalog, query, self._locations(registry), not registry, observer or Observer())

    @coded_package_errors()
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
        installing.install(catalog, offer, agreed(consent, offer), enable, observer)
        return Installed(describe(catalog, catalog.get(offer.package.name)), offer.replaces is not None, included=False)

    @coded_package_errors()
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
        updater = Updater(catalog, check, consent, observer or Observer())
        return [updater.update(entry) for entry in entries if name or entry.provenance.registry]

    def remove(self, name: str) -> None:
        """With its credentials. What it has filed stays."""
        installing.remove(self._context.catalog, name)

    def _locations(self, registry: str | None) -> list[str]:
        config = self._context.config
        return [typed_location(registry, config)] if registry else config.settings.mining.registries
