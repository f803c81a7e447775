"""A source as the catalog knows it, and as users see it."""

from pathlib import Path
from typing import Any, Literal

from memcastle.model.frozen import frozen
from memcastle.model.serial import Result
from memcastle_registry.manifest import Manifest

DEFAULT_SOURCE = "directory"

SourceOrigin = Literal["builtin", "bundled", "package", "registry", "plugin"]
State = Literal["installed", "enabled", "disabled", "unavailable"]


@frozen
class SourceProvenance:
    """Where a source came from. Consent and credentials belong to its `publisher`."""

    origin: SourceOrigin
    publisher: str = "memcastle"
    location: str | None = None
    """The registry, archive or folder."""
    signed_by: str | None = None
    """The id of the trusted key that signed the package."""

    @property
    def is_included(self) -> bool:
        """Whether the source comes with memcastle."""
        return self.origin in ("builtin", "bundled")

    @property
    def registry(self) -> str | None:
        """The location of the registry that the source came from, if it came from one."""
        return self.location if self.origin == "registry" else None


@frozen
class CatalogEntry:
    """A source on this machine: its manifest, the folder of its files, and whether it may run."""

    manifest: Manifest
    provenance: SourceProvenance
    folder: Path
    state: State
    unavailable_reason: str | None = None
    plugin: str | None = None
    """The id of the plugin that it belongs to."""

    @property
    def name(self) -> str:
        return self.manifest.source.name


@frozen
class SignIn(Result):
    """The state of one account of a source. It never holds the secret."""

    source: str
    account: str | None
    signed_in: bool
    endpoint: str | None
    method: Literal["token", "oauth", "environment"] | None = None
    login: str | None = None
    stored_in: str | None = None
    """`keyring`, a file's path, or a variable's name after `$`."""
    scopes: tuple[str, ...] = ()
    expires_at: str | None = None
    problem: str | None = None
    warning: str | None = None
    """What is amiss with a credential that is used all the same."""


@frozen
class SourceInfo(Result):
    """All that users are shown of a source."""

    name: str
    description: str
    version: str
    origin: SourceOrigin
    state: State
    unavailable_reason: str | None
    registry: str | None
    installed_from: str | None
    signed_by: str | None
    signer_trusted: bool
    capabilities: dict[str, bool]
    permissions: dict[str, Any]
    allowed: list[str]
    """The permissions in plain words, as they apply on this machine."""
    warnings: list[str]
    consent_digest: str
    auth: list[SignIn]
    locator: str | None
    options: list[dict[str, Any]]
    triggers: dict[str, str]
    last_run: dict[str, Any] | None
    """When it last ran, what it touched, and what it was refused."""
    yanked: bool = False
    """Its publisher has withdrawn this version, as its registry said when it was last read."""
    plugin: str | None = None
    """The id of the plugin that it belongs to."""
