"""What a plugin's publisher does: package a project, sign the archive, and keep a catalogue."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from memcastle.authoring import publish
from memcastle.authoring.build import build_package
from memcastle.catalog.errors import PLUGIN_CODES, coded_package_errors
from memcastle.model.errors import invalid
from memcastle.model.serial import Result
from memcastle_registry import publishing
from memcastle_registry.archive import ENDINGS
from memcastle_registry.index import dump_json
from memcastle_registry.locations import CATALOGUE_FILE
from memcastle_registry.plugins.catalogue import Catalogue
from memcastle_registry.plugins.manifest import PROJECT_FILE
from memcastle_registry.plugins.plugin import checksum_file_of, pack_plugin, unpack_plugin
from memcastle_registry.plugins.project import read_plugin_project
from memcastle_registry.trust import SEAL_SUFFIX, sha256
from memcastle_registry.versions import Version

PLUGINS = publish.IndexKind(
    CATALOGUE_FILE, Catalogue, "memcastle plugin package", unpack_plugin, publishing.with_plugin
)


@dataclass(frozen=True, slots=True)
class PackagedPlugin(Result):
    """The archive that was made of a plugin's project."""

    archive: str
    sha256: str
    modules: list[str]
    """Each as `TYPE:ID`."""
    files: list[str]
    warnings: list[str]


@dataclass(frozen=True, slots=True)
class SignedPlugin(Result):
    """An archive's digest and signature, as a catalogue lists them, and the file that holds the signature."""

    sha256: str
    signature: dict[str, str]
    file: str


@coded_package_errors(PLUGIN_CODES)
def package(project: Path, output: Path | None, *, version: str | None = None, build: bool = True) -> PackagedPlugin:
    """Write a plugin's archive, and its `.sha256sum` file.

    `project` is its folder, or its `plugin.toml`. `output` is the archive, or a folder for it.
    """
    if version:
        try:
            Version.parse(version)
        except ValueError as error:
            raise invalid(f"--version {error}", "Give three numbers.") from None
    folder = project.parent if project.name == PROJECT_FILE else project
    plugin = read_plugin_project(folder, version, partial(build_package, build=build))
    output = output or folder / "dist"
    path = output if output.name.endswith(ENDINGS) else output / plugin.archive_name
    data = pack_plugin(plugin)
    unpack_plugin(data, path)  # What nobody could install is not written.
    publish.write_archive(path, data, checksum_file_of(path))
    modules = [module.key for module in plugin.manifest.modules]
    return PackagedPlugin(
        archive=str(path),
        sha256=sha256(data),
        modules=modules,
        files=sorted(plugin.files),
        warnings=plugin.manifest.notices,
    )


@coded_package_errors(PLUGIN_CODES)
def sign(archive: Path, key_file: Path) -> SignedPlugin:
    """Sign a plugin's archive, and write the signature beside it, where `plugin install` looks for it."""
    key = publish.read_key(key_file)
    data = publish.read_archive(archive, PLUGINS.command)
    unpack_plugin(data, archive)  # Only a plugin is signed.
    signature = key.sign(data)
    file = Path(f"{archive}{SEAL_SUFFIX}")
    publish.write_public(file, dump_json(signature))
    return SignedPlugin(sha256=sha256(data), signature=signature.model_dump(), file=str(file))
