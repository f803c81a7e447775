"""A plugin's manifest: `plugin.toml` as its author writes it, and `manifest.toml` in its archive."""

import re
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import Field, ValidationError, model_validator

from memcastle_registry.errors import PackageError
from memcastle_registry.fields import Contract, Line, Requirement, SourceName, VersionText, matching
from memcastle_registry.index import Sha256, check_unique
from memcastle_registry.manifest import MANIFEST_FILE
from memcastle_registry.models import Strict
from memcastle_registry.tomltext import TomlError, TomlText, explain

PROJECT_FILE = "plugin.toml"
INTEGRATION_FILE = "memcastle-integration.toml"
FORMAT = 1
MANIFEST_BYTES = 2 << 20  # It has a line for each file.

ModuleType = Literal["source", "integration", "embedding_provider"]

_PART = r"(?!\.\.?(/|$))[^/\\]{1,120}"
PLAIN_PATH = rf"({_PART}/){{0,19}}{_PART}"
"""A relative path that has one spelling, and stays in its folder."""
PlainPath = Annotated[str, matching(PLAIN_PATH, "a relative path without `.` or `..`, and not too long")]

_DEFAULT_MANIFESTS = {
    "source": f"sources/{{id}}/{MANIFEST_FILE}",
    "integration": f"integrations/{{id}}/{INTEGRATION_FILE}",
    "embedding_provider": "embeddings/{id}/memcastle-embedding.toml",
}
_Model = TypeVar("_Model", bound=Strict)


class PluginAbout(Strict):
    """`[plugin]`: the plugin's id, version and description."""

    id: SourceName
    version: VersionText | None = None
    """A project may leave it to `plugin package --version`. An archive always has it."""
    description: Line
    provider: Line | None = None
    repository: Line | None = None
    license: Line | None = None


class Dependency(Strict):
    """`[[dependencies]]`: another plugin that must be installed first. An optional one is checked only if it is."""

    id: SourceName
    version: Requirement = "*"
    optional: bool = False


class ModuleName(Strict):
    """What tells a module from a plugin's others. A source and an integration may share an id."""

    id: SourceName
    type: ModuleType

    @property
    def key(self) -> str:
        """Its type and id in one word, such as `source:notes`."""
        return f"{self.type}:{self.id}"


class Module(ModuleName):
    """`[[modules]]`: one source or integration. What is stated of its version, contract and files must be true."""

    optional: bool = False
    """It is installed only if the user chooses it."""
    manifest: PlainPath | None = None
    entry: PlainPath | None = None
    version: VersionText | None = None
    contract: Contract | None = None
    manifest_sha256: Sha256 | None = None
    sha256: Sha256 | None = None
    config_schema: Any = None

    @property
    def manifest_path(self) -> str:
        """The path of its own manifest, within the plugin."""
        return self.manifest or _DEFAULT_MANIFESTS[self.type].format(id=self.id)

    @property
    def folder(self) -> str:
        """The folder that holds all its files."""
        folder, _, _ = self.manifest_path.rpartition("/")
        return folder

    @model_validator(mode="after")
    def _has_its_own_folder(self) -> Self:
        usual_folder = _DEFAULT_MANIFESTS[self.type].format(id=self.id).rpartition("/")[0]
        if self.folder not in (usual_folder, f"modules/{self.id}"):
            raise ValueError(f"its manifest must lie in {usual_folder}/")
        return self


class PluginManifest(Strict):
    """A plugin's whole manifest, validated."""

    format: int = Field(default=FORMAT, ge=1)
    memcastle: Requirement = "*"
    artifacts: list[PlainPath] = []
    """Files that belong to no module, such as notices."""
    plugin: PluginAbout
    dependencies: list[Dependency] = []
    modules: list[Module] = Field(min_length=1)
    checksums: dict[PlainPath, Sha256] = {}
    """The SHA-256 of every other file of the archive."""
    shared_config_schema: Any = None
    authentication: Any = None

    @property
    def notices(self) -> list[str]:
        """A sentence for each key that only the Rust MemCastle acts on. Passing over them grants nothing."""
        notices = []
        if self.authentication is not None:
            notices.append("The plugin's [authentication] is passed over: each source signs in by itself.")
        if self.shared_config_schema is not None:
            notices.append("The plugin's shared_config_schema is passed over: each source has its own options.")
        for module in self.modules:
            if module.config_schema is not None:
                notices.append(f"The config_schema of {module.id} is passed over: only its own manifest counts.")
        return notices

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        check_unique([module.folder for module in self.modules])
        check_unique([module.key for module in self.modules])
        check_unique([dependency.id for dependency in self.dependencies])
        if any(dependency.id == self.plugin.id for dependency in self.dependencies):
            raise ValueError("a plugin cannot depend on itself")
        return self


def parse_plugin_manifest(data: bytes, file: object) -> PluginManifest:
    """Return the plugin's manifest in `data`, or raise an error that names the line at fault."""
    return parse_toml(PluginManifest, data, file)


def parse_toml(model: type[_Model], data: bytes, file: object) -> _Model:
    """Return one of a plugin's manifests as an instance of `model`. `file` names it in errors."""
    if len(data) > MANIFEST_BYTES:
        raise invalid_manifest(f"{file} is larger than {MANIFEST_BYTES >> 20} MiB")
    try:
        toml = TomlText.parse(data)
        _check_format(toml.values, file)
        return model.model_validate(toml.values)
    except TomlError as error:
        raise invalid_manifest(f"{file}:{error.line}: {error.cause}") from None
    except ValidationError as error:
        location, cause = explain(error)
        key = f"{'.'.join(location)}: " if location else ""
        raise invalid_manifest(f"{toml.where(file, location)}: {key}{cause}") from None


def _check_format(values: dict[str, Any], file: object) -> None:
    """Raise if a manifest is for another program or a later one, whose other keys would get a misleading complaint."""
    modules = values.get("modules")
    for module in modules if isinstance(modules, list) else ():
        is_source = isinstance(module, dict) and module.get("type") == "source"
        if is_source and re.fullmatch(r"0\.[\d.]+", str(module.get("contract"))):
            message = f"{file} is for the Rust MemCastle, whose plugins do not run here"
            raise PackageError("source::incompatible", message, "Ask its author for a version with contract 1.0.")
    format_number = values.get("format")
    if isinstance(format_number, int) and format_number > FORMAT:
        message = f"{file} has format {format_number}, and this memcastle reads format {FORMAT}"
        raise PackageError("source::incompatible", message, "Upgrade memcastle.")


def invalid_manifest(message: str) -> PackageError:
    """Return the error for a plugin whose manifest, or whose integration's, is wrong."""
    return PackageError("plugin::manifest_invalid", message, "The plugin's author must correct it.")
