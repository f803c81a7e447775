"""A publisher's changes to an index. Each returns a new index."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from memcastle_registry.errors import PackageError
from memcastle_registry.index import Index, Listing, Release
from memcastle_registry.keys import SigningKey
from memcastle_registry.package import Package
from memcastle_registry.trust import Seal, sha256

_TIME_FORMAT = "%Y-%m-%dT%H:%M:%SZ"


def with_archive(index: Index, package: Package, data: bytes, url: str, key: SigningKey | None) -> Index:
    """Return the index with the archive `data` listed at `url`, and signed if there is a key.

    Listing the same archive again refreshes its entry. A listed version never gets other bytes.
    """
    about = package.manifest.source
    compatibility = package.manifest.compatibility
    listing = index.find(about.name)
    if listing and listing.repository:
        raise _refused(f"{about.name} is listed by its repository", "Remove that entry first.")
    releases = {release.version: release for release in _releases_of(listing)}
    previous = releases.get(about.version)
    if previous and previous.sha256 != sha256(data):
        raise _refused(f"{about.name} {about.version} is already listed with other contents", "Raise its version.")

    signature = previous.signature if previous else None
    if key:
        signature = key.sign(data)
    added = Release(
        version=about.version,
        contract=compatibility.contract,
        memcastle=compatibility.memcastle,
        url=url,
        sha256=sha256(data),
        size=len(data),
        signature=signature,
        yanked=previous.yanked if previous else None,
    )
    releases[about.version] = added
    versions = sorted(releases.values(), key=lambda release: release.order, reverse=True)

    # The newest version describes the source.
    newest = listing if listing and versions[0] is not added else about
    updated = Listing(
        name=about.name,
        description=newest.description,
        license=newest.license,
        homepage=newest.homepage,
        versions=versions,
    )
    return _with_listing(index, updated)


def with_yanked(index: Index, name: str, version: str) -> Index:
    """Return the index with one version marked as withdrawn. It stays listed."""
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


def _releases_of(listing: Listing | None) -> list[Release]:
    return listing.versions if listing and listing.versions else []


def _with_listing(index: Index, listing: Listing) -> Index:
    """Return the index with `listing` in place of any of the same name."""
    others = [other for other in index.sources if other.name != listing.name]
    sources = sorted([*others, listing], key=lambda source: source.name)
    return index.model_copy(update={"sources": sources})


def _refused(message: str, help: str) -> PackageError:
    return PackageError("source::version_exists", message, help)
