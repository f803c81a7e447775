"""Look sources up, and turn them on and off.

A source's folder holds `state.json` and, if it was installed, one folder with its files. The record
names that folder and the digest of each file, so replacing the record switches versions at once. The record of a
plugin's source is part of that plugin's instead.
"""

import hashlib
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from packaging.version import Version

from memcastle import __version__
from memcastle.catalog import upgrades
from memcastle.catalog.bundled import RESERVED_NAMES, SHIPPED, bundled_folders
from memcastle.catalog.entries import DEFAULT_SOURCE, CatalogEntry, SourceProvenance, State
from memcastle.catalog.errors import coded_package_errors
from memcastle.catalog.json_files import JsonObject, read_json, write_json
from memcastle.catalog.plugin_records import PluginRecords
from memcastle.config.config import Config
from memcastle.model.contract import CONTRACT
from memcastle.model.errors import Conflict, InvalidInput, NotFound, SourceFailed, StoreFailed, has_code
from memcastle.model.text import did_you_mean
from memcastle.private_files import locked, replace_file
from memcastle.sandbox.grants import Code
from memcastle.sandbox.runtime import python_code
from memcastle_registry.fields import SOURCE_NAME
from memcastle_registry.manifest import About, Compatibility, Manifest, parse_manifest
from memcastle_registry.package import COMPONENT_FILE, Package
from memcastle_registry.project import read_manifest, read_project
from memcastle_registry.versions import incompatibility

STATE_FILE = "state.json"
LAST_RUN_FILE = "last-run.json"
_INSTALLED_KEYS = {"folder", "files", "manifest", "provenance"}


class Catalog:
    """The sources on this machine, both bundled and installed."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.lock = config.sources_dir / ".lock"
        self.plugins = PluginRecords(config)
        self._included = bundled_folders(config.settings.mining.bundled_dir)

    @property
    def bundled(self) -> dict[str, Path]:
        """The folder of each bundled source, by name, without those whose name an installed package has."""
        return {name: folder for name, folder in self._included.items() if not self.is_installed(name)}

    def gives_way(self, name: str) -> bool:
        """Return whether a bundled source leaves its name to the user's own package or folder.

        It does so if it came after 0.1, when the name was still free, and the user has not enabled it.
        """
        if not self.may_be_installed(name) or name not in self._included:
            return False
        return not self.is_installed(name) and self.record(name).get("state") != "enabled"

    def may_be_installed(self, name: str) -> bool:
        """Return whether an installed package could have this name."""
        if name in self._included:
            return name not in RESERVED_NAMES and self._included[name].parent == SHIPPED
        return re.fullmatch(SOURCE_NAME, name) is not None

    def home_of(self, name: str) -> Path:
        """Return the folder that holds a source's record and, if it was installed, its files."""
        return self.config.sources_dir / name

    def names(self) -> list[str]:
        """Return the names of all sources, sorted."""
        recorded = {path.parent.name for path in self.config.sources_dir.glob(f"*/{STATE_FILE}")}
        recorded |= {name for plugin in self.plugins.read_leniently().plugins.values() for name in plugin.sources}
        installed = {name for name in recorded if self.is_installed(name)}
        return sorted(self._included.keys() | installed)

    def is_installed(self, name: str) -> bool:
        """Return whether a package or a plugin's source of that name was installed. A bundled source never counts."""
        if not self.may_be_installed(name):
            return False
        if name in self._included:
            return "files" in self.record(name)  # The bundled source's own record names no files.
        return self.has_own_record(name) or self.plugin_of(name) is not None

    def has_own_record(self, name: str) -> bool:
        """Return whether a source has a `state.json`, as a package has, and a bundled source once it is enabled."""
        return (self.home_of(name) / STATE_FILE).is_file()

    def plugin_of(self, name: str) -> str | None:
        """Return the id of the plugin that a source belongs to, if any."""
        return self.plugins.read_leniently().owner_of_source(name) if self.may_be_installed(name) else None

    def check_not_of_a_plugin(self, name: str) -> None:
        """Raise if a source belongs to a plugin, and so cannot be installed, updated or removed by itself."""
        plugin = self.plugin_of(name)
        if plugin:
            raise InvalidInput(
                "source::plugin",
                f"the source {name} belongs to the plugin {plugin}",
                f"Use `memcastle plugin update {plugin}` or `memcastle plugin uninstall {plugin}`.",
            )

    @coded_package_errors()
    def get(self, name: str) -> CatalogEntry:
        """Return a source's entry, or raise `NotFound`.

        A source that is damaged, altered or incompatible is returned too, in the state `unavailable`.
        """
        is_installed = self.is_installed(name)
        if name in self._included and not is_installed:
            folder = self._included[name]
            record = self.record(name)
            manifest = upgrades.as_agreed(read_manifest(folder), record)
            provenance = SourceProvenance("builtin" if name == DEFAULT_SOURCE else "bundled")
            reason = None
        elif is_installed:
            record = self.record(name)
            if not _INSTALLED_KEYS.issubset(record):
                return _damaged(name, self.home_of(name))
            folder = self.home_of(name) / record["folder"]
            manifest = parse_manifest(record["manifest"].encode())
            provenance = SourceProvenance(**record["provenance"])
            _, reason = read_verified(folder, record["files"])
        else:
            names = self.names()
            raise NotFound(
                "source::not_found",
                f"there is no source named {name!r}",
                f"{did_you_mean(name, names)}The sources are: {', '.join(names)}.",
            )
        reason = reason or incompatibility_of(manifest.compatibility.contract, manifest.compatibility.memcastle)
        plugin = self.plugin_of(name) if provenance.origin == "plugin" else None
        if reason:
            return CatalogEntry(manifest, provenance, folder, "unavailable", reason, plugin)
        state: State = "enabled" if name == DEFAULT_SOURCE else record.get("state", "installed")
        return CatalogEntry(manifest, provenance, folder, state, plugin=plugin)

    def set_enabled(self, name: str, enabled: bool) -> CatalogEntry:
        """Enable or disable a source, and return its new entry."""
        entry = self.get(name)
        if entry.provenance.origin == "builtin":
            if enabled:
                return entry
            raise InvalidInput("source::builtin", f"{name} is always enabled", "It runs only when you ask it to.")
        if enabled:
            _check_available(entry)
        with self.editing(name) as record:
            record["state"] = "enabled" if enabled else "disabled"
            if enabled and entry.provenance.is_included:
                upgrades.agree(read_manifest(entry.folder), record)
        return self.get(name)

    @coded_package_errors()
    def load(self, entry: CatalogEntry) -> tuple[Code, str]:
        """Return the code of a source, and a label that tells this version from others. Raises unless it may run."""
        check_runnable(entry)
        if entry.provenance.is_included:
            return code_of(read_project(entry.folder), entry.folder), entry.manifest.source.version
        # The very bytes that are checked are the ones that run.
        files, reason = read_verified(entry.folder, self.record(entry.name)["files"])
        if reason:
            raise _altered(entry, reason)
        return code_of(Package(entry.manifest, files), entry.folder), entry.folder.name

    def record(self, name: str) -> JsonObject:
        """Return what a source's `state.json` holds, or its plugin's record does in place of that.

        It is empty if there is no such file, or if it is damaged: then all must be decided again.
        """
        for plugin in self.plugins.read_leniently().plugins.values():
            if name in plugin.sources and self.may_be_installed(name):
                return plugin.sources[name]
        try:
            record = read_json(self.home_of(name) / STATE_FILE)
        except StoreFailed as error:
            if not has_code(error, "source::state_invalid"):
                raise
            record = {}
        # A package whose name the user has since put into `mining.bundled_dir` passes nothing on to that source.
        return {} if "files" in record and not self.may_be_installed(name) else record

    @contextmanager
    def editing(self, name: str) -> Iterator[JsonObject]:
        """Yield a source's record under the catalog's lock, and save it unless the block raises."""
        with locked(self.lock):
            record = self.record(name)
            yield record
            plugin = self.plugin_of(name)
            if plugin:
                installed = self.plugins.read()
                installed.plugins[plugin].sources[name] = record
                self.plugins.write(installed)
            else:
                write_json(self.home_of(name) / STATE_FILE, record)


_EARLIER_RELEASES = [(0, 1, 0)]
"""What ran on one of these still runs, even if it asks for a version such as `^0.1`."""


def incompatibility_of(contract: str | None, requirement: str | None) -> str | None:
    """Return why this host cannot run a source that needs this contract and version, or `None` if it can."""
    # The host's version follows PEP 440, not semver. A pre-release such as 0.2.0rc1 counts as 0.2.0.
    host = Version(__version__)
    releases = [(host.major, host.minor, host.micro), *_EARLIER_RELEASES]
    reasons = [incompatibility(contract or "1.0", requirement or "*", CONTRACT, release) for release in releases]
    return reasons[0] if all(reasons) else None


def code_of(package: Package, folder: Path) -> Code:
    """Return the code that the sandbox runs for a package, whose files are in `folder`."""
    if COMPONENT_FILE in package.files:
        return Code(folder / COMPONENT_FILE, hashlib.sha256(package.files[COMPONENT_FILE]).hexdigest())
    return python_code(package.python())


@contextmanager
def code_of_uninstalled(package: Package) -> Iterator[Code]:
    """Yield the code of a package that is only in memory. A component is put in a temporary folder meanwhile."""
    from tempfile import TemporaryDirectory  # It is slow to import, and a mine does without.

    with TemporaryDirectory() as scratch:
        if COMPONENT_FILE in package.files:
            replace_file(Path(scratch, COMPONENT_FILE), package.files[COMPONENT_FILE])
        yield code_of(package, Path(scratch))


def _damaged(name: str, home: Path) -> CatalogEntry:
    """Return a placeholder entry for a source whose record is unusable, so that it can be listed and removed."""
    about = About(name=name, version="0.0.0", description="Unknown")
    manifest = Manifest(source=about, compatibility=Compatibility(contract="1.0"))
    return CatalogEntry(
        manifest=manifest,
        provenance=SourceProvenance(origin="package", publisher="an unknown publisher", location=str(home)),
        folder=home,
        state="unavailable",
        unavailable_reason=f"its {STATE_FILE} is damaged",
    )


def read_verified(folder: Path, digests: Mapping[str, str]) -> tuple[dict[str, bytes], str | None]:
    """Return the installed files in a folder and `None`, or no files and why they do not match their digests."""
    files = {}
    for path, digest in digests.items():
        try:
            files[path] = (folder / path).read_bytes()
        except OSError:
            return {}, f"its file {path} is missing"
        if hashlib.sha256(files[path]).hexdigest() != digest:
            return {}, f"its file {path} has changed since it was installed"
    return files, None


def check_runnable(entry: CatalogEntry) -> None:
    """Raise unless the source is available and enabled."""
    _check_available(entry)
    if entry.state != "enabled":
        raise Conflict(
            "source::not_enabled",
            f"the source {entry.name} is not enabled",
            f"Run `memcastle source enable {entry.name}`.",
        )


def _check_available(entry: CatalogEntry) -> None:
    reason = entry.unavailable_reason
    if not reason:
        return
    if reason != incompatibility_of(entry.manifest.compatibility.contract, entry.manifest.compatibility.memcastle):
        raise _altered(entry, reason)
    command = f"plugin update {entry.plugin}" if entry.plugin else "source update"
    raise InvalidInput("source::incompatible", f"{entry.name} cannot run: {reason}", f"Try `memcastle {command}`.")


def _altered(entry: CatalogEntry, reason: str) -> SourceFailed:
    help = f"Install it again, with `memcastle {'plugin' if entry.plugin else 'source'} install`."
    return SourceFailed("source::integrity", f"{entry.name} cannot run: {reason}", help)
