"""Find and verify what the user asked to install, and work out what they must agree to."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from memcastle.catalog import download, wording
from memcastle.catalog.catalog import Catalog, incompatibility_of
from memcastle.catalog.entries import CatalogEntry, SourceProvenance
from memcastle.catalog.places import canonical
from memcastle.catalog.registries import Registry, choose_release, fetch_package, open_registry
from memcastle.model.errors import InvalidInput, NotFound, SourceFailed, invalid
from memcastle.model.events import Observer
from memcastle.model.serial import Result
from memcastle.model.text import did_you_mean
from memcastle_registry import trust
from memcastle_registry.archive import ENDINGS, PACKED_BYTES, unpack
from memcastle_registry.consent import asks_for_anything, consent_digest
from memcastle_registry.index import Release
from memcastle_registry.package import Package
from memcastle_registry.project import read_project


@dataclass(frozen=True, slots=True)
class Offer(Result):
    """A verified package that is not installed yet."""

    package: Package
    provenance: SourceProvenance
    replaces: CatalogEntry | None
    same_publisher: bool
    allowed: list[str]
    added: list[str]
    dropped: list[str]
    warnings: list[str]

    @property
    def consent_digest(self) -> str:
        return consent_digest(self.package.manifest)

    @property
    def needs_consent(self) -> bool:
        if self.replaces is None:
            return asks_for_anything(self.package.manifest)
        changed = self.consent_digest != consent_digest(self.replaces.manifest)
        return not self.same_publisher or (changed and asks_for_anything(self.package.manifest))

    def to_json(self) -> dict[str, Any]:
        return {
            "name": self.package.name,
            "version": self.package.version,
            "description": self.package.manifest.source.description,
            "origin": self.provenance.origin,
            "registry": self.provenance.registry,
            "signed_by": self.provenance.signed_by,
            "replaces": self.replaces and self.replaces.manifest.source.version,
            "permissions": wording.permissions_json(self.package.manifest),
            **{name: getattr(self, name) for name in ("allowed", "added", "dropped", "warnings", "consent_digest")},
        }


def is_path(target: str) -> bool:
    """A bare word is always a name, even where a folder is called so."""
    return "/" in target or target.startswith((".", "~")) or target.endswith(ENDINGS)


def offer_from_path(catalog: Catalog, target: str) -> Offer:
    if "://" in target:
        raise invalid(f"{target} is a URL", "Download the archive, or name its registry with --registry.")
    path, mining = Path(canonical(target, catalog.config)), catalog.config.settings.mining
    if not path.exists():
        raise invalid(f"{path} does not exist", "Name an archive, a source's folder, or a source in a registry.")
    trust.signer_of(b"", None, mining.trust, mining.trusted_keys, str(path))
    if path.is_dir():
        package, publisher = read_project(path), f"folder {path}"
    else:
        data = download.require(str(path), PACKED_BYTES)
        package, publisher = unpack(data, path), f"archive {trust.sha256(data)}"
        pin = download.fetch(f"{path}.sha256", 4096)
        if pin is not None and trust.sha256(data).encode() not in pin.lower():
            raise SourceFailed("source::integrity", f"{path} does not match {path.name}.sha256", "Download both again.")
    return _offer(catalog, package, SourceProvenance("package", publisher, str(path)), [], [])


def offer_from_upload(catalog: Catalog, data: bytes) -> Offer:
    mining, name = catalog.config.settings.mining, "the uploaded archive"
    trust.signer_of(b"", None, mining.trust, mining.trusted_keys, name)
    provenance = SourceProvenance("package", f"archive {trust.sha256(data)}", "an upload")
    return _offer(catalog, unpack(data, name), provenance, [], [])


def offer_by_name(catalog: Catalog, target: str, locations: Sequence[str], observer: Observer) -> Offer:
    """From the first registry that lists the name. One that cannot be read is not passed over, since
    a later one may list a stranger's source under that name."""
    name, _, version = target.partition("@")
    listed: list[str] = []
    for location in locations:
        registry = open_registry(location, catalog.config)
        if listing := registry.index.find(name):
            return offer_of(catalog, registry, name, choose_release(listing, version or None, catalog.config, observer))
        listed += (each.name for each in registry.index.sources)
    hint = (
        f"For the folder, write `./{name}`. "
        if Path(name).is_dir()
        else did_you_mean(name, [*listed, *catalog.bundled])
    )
    if not locations:
        raise NotFound(
            "source::not_in_registry",
            f"no registry is set up in which to find {name}",
            f"{hint}Add one with `memcastle registry add`.",
        )
    raise NotFound("source::not_in_registry", f"no registry lists {name}", f"{hint}See `memcastle source search`.")


def offer_of(catalog: Catalog, registry: Registry, name: str, release: Release) -> Offer:
    package, signer = fetch_package(registry, name, release, catalog.config)
    publisher = f"key {signer}" if signer else f"registry {registry.location}"
    warnings = [f"Its publisher has withdrawn version {release.version}."] if release.yanked else []
    if release.signature and not signer:
        claimed = re.sub(r"\W", "", release.signature.key)[:16]
        warnings.append(f"It claims a signature by the key {claimed}, which you do not trust.")
    # A key that signs the index vouches for the key that signed the package: that is a rotation.
    vouching = [f"key {key}" for key in registry.signers] if signer else []
    return _offer(
        catalog, package, SourceProvenance("registry", publisher, registry.location, signer), vouching, warnings
    )


def _offer(
    catalog: Catalog, package: Package, provenance: SourceProvenance, vouching: list[str], warnings: list[str]
) -> Offer:
    name, needs = package.name, package.manifest.compatibility
    if name in catalog.bundled:
        raise InvalidInput(
            "source::bundled",
            f"{name} is the name of a source that comes with memcastle",
            "The package must have another name.",
        )
    if reason := incompatibility_of(needs.contract, needs.memcastle):
        raise InvalidInput(
            "source::incompatible", f"{name} {package.version} cannot run here: {reason}", "Upgrade memcastle."
        )
    old = catalog.get(name) if catalog.is_installed(name) else None
    same = old is not None and old.provenance.publisher in (provenance.publisher, *vouching)
    if old and not same:
        warnings.append(
            f"The installed {name} came from {old.provenance.publisher}, and this one does not. "
            "Its credentials and the folders that you allowed it do not carry over."
        )
    endpoint = catalog.config.endpoint(name)
    allowed = wording.allowed(package.manifest, endpoint)
    before = wording.allowed(old.manifest, endpoint) if old else []
    added = [x for x in allowed if x not in before]
    dropped = [x for x in before if x not in allowed]
    return Offer(package, provenance, old, same, allowed, added, dropped, warnings + wording.risks(package.manifest))


Agree = Callable[[Offer], str | None]
"""Is shown an offer that needs consent, and returns the digest that the user agrees to, if any."""


def agreed(consent: str | Agree | None, offer: Offer) -> str | None:
    if callable(consent):
        return consent(offer) if offer.needs_consent else None
    return consent and consent.strip().lower()
