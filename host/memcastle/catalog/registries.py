"""Read registries, remembering what each has shown, and fetch verified packages from them."""

import os
from dataclasses import dataclass
from datetime import UTC, datetime

from memcastle.catalog import download
from memcastle.catalog.auth.github_releases import token_for_releases
from memcastle.catalog.catalog import incompatibility_of
from memcastle.catalog.json_files import read_json, write_json
from memcastle.catalog.registry_state import registry_state_file
from memcastle.config.config import Config
from memcastle.model.errors import invalid
from memcastle.model.events import Observer
from memcastle.model.text import mebibytes
from memcastle.private_files import locked
from memcastle_registry import trust
from memcastle_registry.archive import PACKED_BYTES, too_large
from memcastle_registry.index import (
    INDEX_BYTES,
    Index,
    Listing,
    Release,
    choose,
    index_too_large,
    parse_index,
    parse_json,
)
from memcastle_registry.locations import archive_location, check_location
from memcastle_registry.package import Package
from memcastle_registry.releases import releases_from

_SEAL_BYTES = 64 * 1024
_RELEASES_BYTES = 4 * INDEX_BYTES


@dataclass(frozen=True, slots=True)
class Registry:
    """A registry whose index has been fetched and accepted."""

    location: str
    index: Index
    signers: list[str]
    """The trusted keys that signed the index."""
    claimed: list[str]
    """The keys that its signature file names, trusted or not."""


def parse_location(text: str, config: Config) -> str:
    """Return the canonical form of a location as a user types it, which may be a relative path."""
    try:
        return check_location(text if "://" in text else os.path.abspath(config.folders.expand(text)))
    except ValueError as error:
        raise invalid(f"the registry's location {error}", "Give a folder, or an https:// URL.") from None


def open_registry(location: str, config: Config, more_keys: list[str] | None = None) -> Registry:
    """Fetch and verify a registry's index, and remember it so that a rollback is noticed.

    `more_keys` are trusted as well as the configured ones.
    """
    data = download.require(location, INDEX_BYTES)
    if len(data) > INDEX_BYTES:
        raise index_too_large(location)
    seal = download.fetch(location + trust.SEAL_SUFFIX, _SEAL_BYTES)
    keys = [*config.settings.mining.trusted_keys, *(more_keys or ())]
    path = registry_state_file(location, config)
    with locked(path.with_name("lock")):
        state = read_json(path)
        before = trust.Seen(**state["seen"]) if "seen" in state else None
        seen = trust.accept_index(data, seal, keys, before, datetime.now(UTC), location)
        index = parse_index(data, location)
        now_known = state | {"seen": seen._asdict()} if seen else dict(state)
        yanked = _yanked_versions(index)
        if yanked or "yanked" in state:
            now_known["yanked"] = yanked
        if now_known != state:
            write_json(path, now_known | {"location": location})
    signatures = parse_json(trust.Seal, seal, location).signatures if seal else []
    claimed = [signature.key for signature in signatures]
    return Registry(location=location, index=index, signers=seen.signers if seen else [], claimed=claimed)


def _yanked_versions(index: Index) -> list[str]:
    """Return each withdrawn release as `NAME@VERSION`."""
    yanked = []
    for listing in index.sources:
        yanked += [f"{listing.name}@{release.version}" for release in listing.versions or () if release.yanked]
    return yanked


def choose_release(listing: Listing, version: str | None, config: Config, observer: Observer) -> Release:
    """Return the release of that version or, without one, the highest that can run here."""
    releases = listing.versions
    if releases is None:
        releases = _github_releases(listing, config, observer)
    return choose(
        listing.name, releases, version, lambda release: incompatibility_of(release.contract, release.memcastle)
    )


def _github_releases(listing: Listing, config: Config, observer: Observer) -> list[Release]:
    """Fetch the releases of a source that is listed by its repository, with that server's token if there is one."""
    url = f"{config.settings.mining.github_api_url}/repos/{listing.repository}/releases?per_page=100"
    token = token_for_releases(config, lambda message: observer.log("warning", message))
    headers = {"authorization": f"Bearer {token}"} if token else {}
    reply = download.require(url, _RELEASES_BYTES, headers)
    releases, warnings = releases_from(listing.name, reply)
    for warning in warnings:
        observer.log("warning", warning)
    return releases


def fetch_package(registry: Registry, name: str, release: Release, config: Config) -> tuple[Package, str | None]:
    """Download and verify a release, and return its package with the id of the trusted key that signed it."""
    location = archive_location(registry.location, release.url)
    data = download.require(location, PACKED_BYTES)
    if len(data) > PACKED_BYTES:
        raise too_large(f"{location} is larger than {mebibytes(PACKED_BYTES)}")
    mining = config.settings.mining
    return trust.accept_package(data, name, release, mining.trust, mining.trusted_keys)
