"""Read a plugin from the folder in which its author works."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

import tomlkit

from memcastle_registry.archive import PLUGIN_MANIFEST
from memcastle_registry.errors import PackageError
from memcastle_registry.package import DOCUMENTS, MEMBERS, Package
from memcastle_registry.plugins.files import digests_of
from memcastle_registry.plugins.manifest import PROJECT_FILE, PluginManifest, invalid_manifest, parse_plugin_manifest
from memcastle_registry.plugins.plugin import Plugin, check_paths
from memcastle_registry.project import read_file, read_project

_NOT_SHIPPED = {"__pycache__", "node_modules", "tests", "venv"}


def read_plugin_project(
    folder: Path, version: str | None = None, read_source: Callable[[Path], Package] = read_project
) -> Plugin:
    """Return the project in `folder` as a plugin, with the manifest that its archive would have.

    `version` takes the place of the project's own. `read_source` reads a source's folder, and may build it.
    """
    if not (folder / PROJECT_FILE).is_file():
        raise PackageError("plugin::manifest_invalid", f"{folder} has no {PROJECT_FILE}", "Name a plugin's folder.")
    manifest = parse_plugin_manifest(read_file(folder, PROJECT_FILE), folder / PROJECT_FILE)
    version = version or manifest.plugin.version
    if version is None:
        help = "Set `version` under [plugin], or give `memcastle plugin package` a --version."
        raise PackageError("plugin::manifest_invalid", f"{folder / PROJECT_FILE} has no version", help)

    documents = [name for name in DOCUMENTS if (folder / name).is_file()]
    files = {path: read_file(folder, path) for path in [*documents, *manifest.artifacts]}
    for module in manifest.modules:
        if not (folder / module.manifest_path).is_file():
            message = f"{folder} has no {module.manifest_path}, for its {module.type} {module.id}"
            raise PackageError("plugin::manifest_invalid", message, "Put it there, or take it out of [[modules]].")
        read_file(folder, module.manifest_path)  # Raises if a link leads the module out of the project.
        module_folder = folder / module.folder
        if module.type == "source":
            own_files = read_source(module_folder).files
        else:
            own_files = {path: read_file(module_folder, path) for path in _shipped_paths(module_folder)}
        files |= {f"{module.folder}/{path}": data for path, data in own_files.items()}
    if len(files) >= MEMBERS:
        raise invalid_manifest(f"{folder} has more than {MEMBERS:,} files")
    check_paths(files, folder)
    return Plugin.of(files | {PLUGIN_MANIFEST: _archive_manifest(manifest, version, files)}, folder)


def _shipped_paths(folder: Path) -> Iterator[str]:
    """Yield the relative path of each file in a module's folder, but for hidden ones, tests and installed libraries."""
    for parent, folders, names in os.walk(folder):
        # Pruning in place keeps the walk out of those folders.
        folders[:] = [name for name in folders if not name.startswith(".") and name not in _NOT_SHIPPED]
        for name in names:
            if not name.startswith("."):
                yield Path(parent, name).relative_to(folder).as_posix()


def _archive_manifest(manifest: PluginManifest, version: str, files: dict[str, bytes]) -> bytes:
    """Return the project's manifest with the version, and with the checksum of each file."""
    values = manifest.model_dump(exclude_defaults=True)
    values["plugin"]["version"] = version
    values["checksums"] = digests_of(files)
    return tomlkit.dumps({"format": manifest.format, **values}).encode()
