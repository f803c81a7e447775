"""Read registries, remembering what each has shown, and fetch verified packages from them."""

import os
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from memcastle.catalog import download
from memcastle.catalog.catalog import incompatibility_of
from memcastle.catalog.json_files import read_json, write_json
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


@dataclass(frozen=True, slots=True)
class Registry:
    location: str
    index: Index
    signers: list[str]
    """The trusted keys that signed the index."""
    claimed: list[str]
    """The keys that its signature file names, trusted or not."""


def typed_location(text: str, config: Config) -> str:
    """A location as a user types it, which may be a relative path."""
    try:
        return check_location(text if "://" in text else os.path.abspath(config.folders.expand(text)))
    except ValueError as error:
        raise invalid(f"the registry's location {error}", "Give a folder, or an https:// URL.") from None


def registry_state_file(location: str, config: Config) -> Path:
    return config.sources_dir / ".registries" / f"{trust.sha256(location.encode())[:16]}.json"


def open_registry(location: str, config: Config, more_keys: list[str] | None = None) -> Registry:
    data = download.require(location, INDEX_BYTES)
    if len(data) > INDEX_BYTES:
        raise index_too_large(location)
    seal = download.fetch(location + trust.SEAL_SUFFIX, _SEAL_BYTES)
    keys = [*config.settings.mining.trusted_keys, *(more_keys or ())]
    path = registry_state_file(location, config)
    with locked(path.with_name("lock")):
        memory = read_json(path)
        before = trust.Seen(**memory["seen"]) if "seen" in memory else None
        seen = trust.accept_index(data, seal, keys, before, datetime.now(UTC), location)
        index = parse_index(data, location)
        if seen and seen != before:
            write_json(path, memory | {"location": location, "seen": seen._asdict()})
    claimed = [each.key for each in parse_json(trust.Seal, seal, location).signatures] if seal else []
    return Registry(location, index, seen.signers if seen else [], claimed)


def choose_release(listing: Listing, version: str | None, config: Config, observer: Observer) -> Release:
    releases = listing.versions
    if releases is None:
        url = f"{config.settings.mining.github_api_url}/repos/{listing.repository}/releases?per_page=100"
        token = (config.environ.get("GH_TOKEN") or config.environ.get("GITHUB_TOKEN") or "").strip()
        usable = token and token.isascii() and token.isprintable()
        reply = download.require(url, 4 * INDEX_BYTES, {"authorization": f"Bearer {token}"} if usable else {})
        releases, warnings = releases_from(listing.name, reply)
        for warning in warnings:
            observer.log("warning", warning)
    return choose(listing.name, releases, version, lambda each: incompatibility_of(each.contract, each.memcastle))


def fetch_package(registry: Registry, name: str, release: Release, config: Config) -> tuple[Package, str | None]:
    """The package, and the id of the trusted key that signed it."""
    location = archive_location(registry.location, release.url)
    if len(data := download.require(location, PACKED_BYTES)) > PACKED_BYTES:
        raise too_large(f"{location} is larger than {mebibytes(PACKED_BYTES)}")
    mining = config.settings.mining
    return trust.accept_package(data, name, release, mining.trust, mining.trusted_keys)
