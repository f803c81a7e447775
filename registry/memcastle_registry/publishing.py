"""A publisher's changes to an index, or to a catalogue of plugins. Each returns a new one."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import TypeVar

from memcastle_registry.errors import PackageError
from memcastle_registry.index import Index, Listing, Release
from memcastle_registry.keys import SigningKey
from memcastle_registry.models import Signature
from memcastle_registry.package import Package
from memcastle_registry.plugins.catalogue import AnyIndex, AnyListing, Catalogue, PluginListing, PluginRelease
from memcastle_registry.plugins.manifest import ModuleName
from memcastle_registry.plugins.plugin import Plugin
from memcastle_registry.trust import Seal, sha256

_TIME_FORMAT = "%Y-%m-%dT%H:%M:%SZ"

_Release = TypeVar("_Release", bound=Release)


def with_archive(index: Index, package: Package, data: bytes, url: str, key: SigningKey | None) -> Index:
    """Return the index with the archive `data` listed at `url`, and signed if there is a key.

    Listing the same archive again refreshes its entry. A listed version never gets other bytes.
    """
    about = package.manifest.source
    compatibility = package.manifest.compatibility
    listing = index.find(about.name)
    if listing and listing.repository:
        raise _refused(f"{about.name} is listed by its repository", "Remove that entry first.")
    unsigned = Release(
        version=about.version,
        contract=compatibility.contract,
        memcastle=compatibility.memcastle,
        url=url,
        sha256=sha256(data),
        size=len(data),
    )
    versions = _with_release(about.name, _releases_of(listing), unsigned, key.sign(data) if key else None)

    # The newest version describes the source.
    newest = listing if listing and versions[0].version != about.version else about
    updated = Listing(
        name=about.name,
        description=newest.description,
        license=newest.license,
        homepage=newest.homepage,
        versions=versions,
    )
    return _with_listing(index, updated)


def with_plugin(catalogue: Catalogue, plugin: Plugin, data: bytes, url: str, key: SigningKey | None) -> Catalogue:
    """Return the catalogue with a plugin's archive listed, by the rules of `with_archive`."""
    listing = catalogue.find(plugin.id)
    if listing and listing.versions is None:
        raise _refused(f"{plugin.id} is listed by its repository", "Remove that entry first.")
    modules = [ModuleName(id=module.id, type=module.type) for module in plugin.manifest.modules]
    unsigned = PluginRelease(
        version=plugin.version,
        memcastle=plugin.manifest.memcastle,
        url=url,
        sha256=sha256(data),
        size=len(data),
        modules=modules,
    )
    earlier = listing.versions or [] if listing else []
    versions = _with_release(plugin.id, earlier, unsigned, key.sign(data) if key else None)
    if listing and versions[0].version != plugin.version:
        updated = listing.model_copy(update={"versions": versions})
    else:
        description = plugin.manifest.plugin.description
        updated = PluginListing(id=plugin.id, description=description, modules=modules, versions=versions)
    return _with_listing(catalogue, updated)


def _with_release(
    name: str, releases: Sequence[_Release], new: _Release, signature: Signature | None
) -> list[_Release]:
    """Return the releases with a new one, newest first. A listed one stays yanked, and signed unless signed anew."""
    by_version = {release.version: release for release in releases}
    previous = by_version.get(new.version, new)
    if previous.sha256 != new.sha256:
        raise _refused(f"{name} {new.version} is already listed with other contents", "Raise its version.")
    kept = {"signature": signature or previous.signature, "yanked": previous.yanked}
    by_version[new.version] = new.model_copy(update=kept)
    return sorted(by_version.values(), key=lambda release: release.order, reverse=True)


def with_yanked(index: AnyIndex, name: str, version: str) -> AnyIndex:
    """Return an index or a catalogue with one version marked as withdrawn. It stays listed."""
    listing = index.find(name)
    releases = _releases_of(listing)
    if not listing or version not in [release.version for release in releases]:
        raise PackageError(
            "source::not_in_registry", f"the index does not list {name}@{version}", "Write NAME@VERSION."
        )
    versions = [
        release.model_copy(update={"yanked": True}) if release.version == version else release for release in releases
    ]
    return _with_listing(index, listing.model_copy(update={"versions": versions}))


def seal(
    index: bytes, keys: Sequence[SigningKey], before: Seal | None, lifetime: timedelta | None, now: datetime
) -> Seal:
    """Sign an index with every key, under a higher serial than that of the seal `before`."""
    next_serial = before.serial + 1 if before else 1
    # At least the time, so that serials still rise if the last signature file is lost.
    serial = max(next_serial, int(now.timestamp()))
    expires = (now + lifetime).strftime(_TIME_FORMAT) if lifetime else None
    unsigned = Seal(serial=serial, signed_at=now.strftime(_TIME_FORMAT), expires=expires, signatures=[])
    message = unsigned.message(index)
    return unsigned.model_copy(update={"signatures": [key.sign(message) for key in keys]})


def lifetime_of(seal: Seal) -> timedelta | None:
    """Return for how long a seal was made valid, or `None` if it never expires."""
    if not seal.expires:
        return None
    return datetime.fromisoformat(seal.expires) - datetime.fromisoformat(seal.signed_at)


def _releases_of(listing: AnyListing | None) -> Sequence[Release]:
    return listing.versions if listing and listing.versions else []


def _with_listing(index: AnyIndex, listing: AnyListing) -> AnyIndex:
    """Return an index or a catalogue with `listing` in place of any of the same name."""
    others: list[AnyListing] = [other for other in index.listings if other.name != listing.name]
    listings = sorted([*others, listing], key=lambda entry: entry.name)
    key = "sources" if isinstance(index, Index) else "plugins"
    return index.model_copy(update={key: listings})


def _refused(message: str, help: str) -> PackageError:
    return PackageError("source::version_exists", message, help)
