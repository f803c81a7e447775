"""Find, download and verify the plugin that the user has named. Nothing is installed."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from memcastle.catalog import download, publishers
from memcastle.catalog.offers import is_path
from memcastle.catalog.places import canonical
from memcastle.catalog.publishers import VerifiedOrigin
from memcastle.catalog.registries import (
    check_not_removed,
    choose_release,
    fetch_archive,
    fetch_github_releases,
    locations_for,
    open_catalogue,
)
from memcastle.config.config import Config
from memcastle.model.errors import NotFound, invalid
from memcastle.model.events import Observer
from memcastle.model.text import did_you_mean
from memcastle_registry import trust
from memcastle_registry.archive import PACKED_BYTES
from memcastle_registry.index import Release, parse_json
from memcastle_registry.models import Signature
from memcastle_registry.plugins.catalogue import PluginListing
from memcastle_registry.plugins.manifest import PROJECT_FILE
from memcastle_registry.plugins.plugin import Plugin, checksum_file_of, unpack_plugin
from memcastle_registry.plugins.project import read_plugin_project
from memcastle_registry.releases import github_repository, names_in

_SIGNATURE_FILE_BYTES = 4096


@dataclass(frozen=True, slots=True)
class FetchedPlugin:
    """A verified plugin, and where it has come from."""

    plugin: Plugin
    origin: VerifiedOrigin
    archive_digest: str | None
    """The SHA-256 of its archive. A project's folder has none."""
    registry: str | None = None
    """The registry or the repository in which to look for its updates."""


@dataclass(frozen=True, slots=True)
class Located:
    """A plugin's listing, in a catalogue or made up for a repository."""

    listing: PluginListing
    registry: str
    location: str
    """The catalogue, or the repository."""
    signers: Sequence[str] = ()


def fetch(target: str | bytes, registry: str | None, config: Config, observer: Observer) -> FetchedPlugin:
    """Return the plugin that `target` is: `ID[@VERSION]`, a GitHub repository's URL, a path, or an archive's bytes."""
    if isinstance(target, bytes):
        origin = publishers.of_archive(target, publishers.UPLOAD, None, config)
        return FetchedPlugin(unpack_plugin(target, "the uploaded archive"), origin, trust.sha256(target))
    name, _, version = target.partition("@")
    if "://" in target:
        located = _in_repository(name, None, config, observer)
    elif is_path(target):
        return _from_path(Path(canonical(target, config)), config)
    else:
        located = _in_registries(name, locations_for(registry, config), config)
    return fetch_release(located, choose_release(located.listing, version or None, config, observer), config)


def locate_again(id: str, registry: str, config: Config, observer: Observer) -> Located:
    """Return an installed plugin's listing, from the registry or the repository that it came from."""
    if github_repository(registry):
        return _in_repository(registry, id, config, observer)
    check_not_removed(registry, id, config)
    return _in_registries(id, [registry], config)


def fetch_release(located: Located, release: Release, config: Config) -> FetchedPlugin:
    """Download and verify one release of a listed plugin."""
    mining = config.settings.mining
    # It is GitHub's API, and not the repository's page, that has said where the archive is.
    named_by = f"{mining.github_api_url}/" if github_repository(located.location) else located.location
    data = fetch_archive(named_by, release)
    plugin, signer = trust.accept_plugin(data, located.listing, release, mining.trust, mining.trusted_keys)
    origin = publishers.of_release(located.location, located.signers, release, signer)
    return FetchedPlugin(plugin, origin, release.sha256, located.registry)


def _from_path(path: Path, config: Config) -> FetchedPlugin:
    """Return the plugin in a project's folder, or in an archive, which must match any checksum and signature by it."""
    if not path.exists():
        raise invalid(f"{path} does not exist", "Name an archive, a plugin's folder, or a plugin in a registry.")
    if path.name == PROJECT_FILE:
        path = path.parent
    if path.is_dir():
        origin = publishers.of_folder(path, config)
        return FetchedPlugin(read_plugin_project(path), origin, archive_digest=None)

    data = download.require(str(path), PACKED_BYTES)
    publishers.check_against_checksum_file(data, path, checksum_file_of(path))
    signature_file = f"{path}{trust.SEAL_SUFFIX}"
    signature_data = download.fetch(signature_file, _SIGNATURE_FILE_BYTES)
    signature = None if signature_data is None else parse_json(Signature, signature_data, signature_file)
    origin = publishers.of_archive(data, str(path), signature, config)
    return FetchedPlugin(unpack_plugin(data, path), origin, trust.sha256(data))


def _in_registries(id: str, locations: Sequence[str], config: Config) -> Located:
    """Return a plugin's listing in the first registry that has one. One that cannot be read is not passed over."""
    listed: list[str] = []
    for location in locations:
        catalogue = open_catalogue(location, config)
        listing = catalogue.index.find(id)
        if listing:
            return Located(listing, location, catalogue.location, catalogue.signers)
        listed += [other.id for other in catalogue.index.plugins]
    hint = f"For the folder, write `./{id}`. " if Path(id).is_dir() else did_you_mean(id, listed)
    next_step = "See `memcastle plugin search`." if locations else "Add a registry with `memcastle registry add`."
    raise NotFound("plugin::not_in_registry", f"no registry lists the plugin {id}", hint + next_step)


def _in_repository(url: str, id: str | None, config: Config, observer: Observer) -> Located:
    """Return a listing for a GitHub repository. Without an `id`, its releases must be those of just one plugin."""
    repository = github_repository(url)
    if repository is None:
        help = "Download the archive, or name its registry with --registry."
        raise invalid(f"{url} is not the address of a repository on github.com", help)
    ids = [id] if id else names_in(repository, fetch_github_releases(repository, config, observer))
    if len(ids) != 1:
        found = f"several plugins: {', '.join(ids)}" if ids else "no plugin"
        message = f"the releases of {repository} hold {found}"
        raise NotFound("plugin::not_in_registry", message, "Download the archive that you want, and install that.")
    location = f"https://github.com/{repository}"
    return Located(PluginListing(id=ids[0], description=location, repository=repository), location, location)
