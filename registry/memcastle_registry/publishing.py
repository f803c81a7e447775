"""A publisher's changes to an index. Each returns a new index."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from memcastle_registry.errors import PackageError
from memcastle_registry.index import Index, Listing, Release
from memcastle_registry.keys import SigningKey
from memcastle_registry.package import Package
from memcastle_registry.trust import Seal, sha256

_STAMP = "%Y-%m-%dT%H:%M:%SZ"


def with_archive(index: Index, package: Package, data: bytes, url: str, key: SigningKey | None) -> Index:
    """Listing the same archive again refreshes its entry. A listed version never gets other bytes."""
    about, needs = package.manifest.source, package.manifest.compatibility
    listing = index.find(about.name)
    if listing and listing.repository:
        raise _refused(f"{about.name} is listed by its repository", "Remove that entry first.")
    releases = {each.version: each for each in (listing and listing.versions) or ()}
    before = releases.get(about.version)
    if before and before.sha256 != sha256(data):
        raise _refused(f"{about.name} {about.version} is already listed with other contents", "Raise its version.")
    releases[about.version] = release = Release(
        version=about.version,
        contract=needs.contract,
        memcastle=needs.memcastle,
        url=url,
        sha256=sha256(data),
        size=len(data),
        signature=key.sign(data) if key else before.signature if before else None,
        yanked=before.yanked if before else None,
    )
    versions = sorted(releases.values(), key=lambda each: each.order, reverse=True)
    # The newest version describes the source.
    shown = listing if listing and versions[0] is not release else about
    described = {"description": shown.description, "license": shown.license, "homepage": shown.homepage}
    return _with(index, Listing.model_validate({"name": about.name, "versions": versions, **described}))


def with_yanked(index: Index, name: str, version: str) -> Index:
    listing = index.find(name)
    if not listing or version not in [each.version for each in listing.versions or ()]:
        raise PackageError(
            "source::not_in_registry", f"the index does not list {name}@{version}", "Write NAME@VERSION."
        )
    versions = [
        each.model_copy(update={"yanked": True}) if each.version == version else each for each in listing.versions or ()
    ]
    return _with(index, listing.model_copy(update={"versions": versions}))


def seal(
    index: bytes, keys: Sequence[SigningKey], before: Seal | None, lifetime: timedelta | None, now: datetime
) -> Seal:
    # At least the time, so that serials still rise if the last signature file is lost.
    serial = max(before.serial + 1 if before else 1, int(now.timestamp()))
    expires = (now + lifetime).strftime(_STAMP) if lifetime else None
    unsigned = Seal(serial=serial, signed_at=now.strftime(_STAMP), expires=expires, signatures=[])
    return unsigned.model_copy(update={"signatures": [key.sign(unsigned.message(index)) for key in keys]})


def lifetime_of(seal: Seal) -> timedelta | None:
    return datetime.fromisoformat(seal.expires) - datetime.fromisoformat(seal.signed_at) if seal.expires else None


def _with(index: Index, listing: Listing) -> Index:
    others = [each for each in index.sources if each.name != listing.name]
    return index.model_copy(update={"sources": sorted([*others, listing], key=lambda each: each.name)})


def _refused(message: str, help: str) -> PackageError:
    return PackageError("source::version_exists", message, help)
