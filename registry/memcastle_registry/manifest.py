"""`memcastle-source.toml`: what a source is, and what it asks to be allowed."""

import re
from functools import lru_cache
from typing import Annotated, Any, Literal

from memcastle_registry.errors import PackageError
from memcastle_registry.fields import (
    VARIABLE,
    Contract,
    Line,
    ProjectPath,
    Requirement,
    SourceName,
    VersionText,
    matching,
    not_empty,
)
from memcastle_registry.permissions import OptionKey, Permissions
from memcastle_registry.tables import After, InvalidValue, Range, Reader, StrictTable
from memcastle_registry.tomltext import TomlError, TomlText
from memcastle_registry.urls import is_web_url

MANIFEST_FILE = "memcastle-source.toml"
MANIFEST_BYTES = 256 * 1024
FORMAT = 1

# `${VARIABLE:-fallback}/rest`, `${VARIABLE}/rest`, `~/rest` or `/rest`. The groups are variable, fallback and rest.
DEFAULT_PLACE = rf"(?:\$\{{({VARIABLE})(?::-([~/][^}}]*))?\}}|~|(?=/))(/.*)?"


class About(StrictTable):
    """`[source]`: the source's name, version and description."""

    name: SourceName
    version: VersionText
    description: Line
    license: Line | None = None
    homepage: Line | None = None
    repository: Line | None = None


class Compatibility(StrictTable):
    """`[compatibility]`: the contract and the versions of memcastle that the source needs."""

    contract: Contract
    memcastle: Requirement = "*"

    @property
    def is_1_0(self) -> bool:
        """Whether the source was written for the first contract."""
        return self.contract.split(".")[:2] == ["1", "0"]


class Capabilities(StrictTable):
    """`[capabilities]`: what the source declares about how it works."""

    incremental: bool = False
    retains_raw: bool = False
    needs_credentials: bool = False
    lasting_state: bool = False
    """Whether `filed` gives back a document's state even when the host wants it again. Its revision is still empty."""
    deterministic: bool = False
    """Whether a run depends only on its request, `files` and `filed`. If none has changed, the host need not run it."""


DefaultPlace = Annotated[str, matching(DEFAULT_PLACE, "a path that starts with `/`, `~` or `${NAME:-~/…}`")]


class Locator(StrictTable):
    """`[locator]`: what the source mines, and where it looks when the user names nothing."""

    description: Line | None = None
    default: list[DefaultPlace] = []
    signs: list[DefaultPlace] = []
    """Paths that show that there is something to mine without a place. They are not granted."""
    files_only: bool = False
    """If set, a run that reads a place gets no network and no programs."""


class SignIn(StrictTable):
    """`[sign_in]`: how a user gets a token, and how the host checks it."""

    help: Line | None = None
    """Where to get a token."""
    check: Annotated[str, matching(r"/\S*", "a path under the base URL")] | None = None
    account_field: Line | None = None
    """The field of that path's JSON reply that names the account; dots lead into objects."""
    headers: dict[
        Annotated[str, matching(r"[A-Za-z0-9_-]+", "a header's name")],
        Annotated[str, matching(r"[ -~]{1,500}", "ASCII text")],
    ] = {}
    """What the request for `check` carries, such as the version of an API."""


class Build(StrictTable):
    """`[build]`: the command that builds the source's component, and the file that it writes."""

    command: Annotated[list[str], After(not_empty)]
    output: ProjectPath


class Testing(StrictTable):
    """`[test]`: where the source's test cases are."""

    fixtures: ProjectPath = "fixtures"


class Option(StrictTable):
    """`[options.NAME]`: one option that a run of the source takes."""

    description: Line
    type: Literal["string", "path", "date", "boolean", "url"] = "string"
    breadth: Literal["include", "opt_in_include", "exclude", "since"] | None = None


class Trigger(StrictTable):
    """`[triggers.KIND]`: one kind of event that may start the source."""

    description: Line
    ignore: list[Line] = []
    ignore_files: list[Annotated[str, matching(r"[^/]+", "a file's name")]] = []
    """With `ignore`, what the source leaves out of its listing, so that a watch need not hear it."""


class Limits(StrictTable):
    """`[limits]`: the source's own limits, which can only lower the host's."""

    memory_mib: Annotated[int, Range(1)] | None = None
    timeout_secs: Annotated[int, Range(1)] | None = None


class Manifest(StrictTable):
    """A source's whole manifest, validated."""

    format: Annotated[int, Range(1)] = FORMAT
    source: About
    compatibility: Compatibility
    capabilities: Capabilities = Capabilities()
    locator: Locator = Locator()
    permissions: Permissions = Permissions()
    options: dict[OptionKey, Option] = {}
    triggers: dict[Literal["watch", "webhook"], Trigger] = {}
    limits: Limits = Limits()
    sign_in: SignIn = SignIn()
    build: Build | None = None
    test: Testing = Testing()

    def check_together(self) -> None:
        if self.permissions.oauth and not self.capabilities.needs_credentials:
            raise ValueError("[permissions.oauth] needs `needs_credentials = true` under [capabilities]")
        if self.locator.default and not self.reads_locator:
            raise ValueError("a default locator needs `locator` in permissions.filesystem.read")
        http = self.permissions.http
        git = self.permissions.git
        if self.permissions.needs_contract_1_1 and self.compatibility.is_1_0:
            raise ValueError('`sqlite`, `git` and `user_origins` need `contract = "1.1"` under [compatibility]')
        if any(option.type == "url" for option in self.options.values()) and not (http and http.user_origins):
            raise ValueError("an option of the type `url` needs `user_origins = true` in [permissions.http]")
        if any(option.type == "url" and option.breadth for option in self.options.values()):
            # A client may narrow a saved miner's options, and must not choose a URL in that way.
            raise ValueError("an option of the type `url` takes no `breadth`")
        switches = [key for key, option in self.options.items() if option.type == "boolean"]
        if git and git.option and git.option not in switches:
            raise ValueError("`option` in [permissions.git] must name a boolean option")

    @property
    def must_sign_in(self) -> bool:
        """Whether the source cannot run without a credential."""
        oauth = self.permissions.oauth
        return self.capabilities.needs_credentials and not (oauth and oauth.on_demand)

    @property
    def is_local(self) -> bool:
        """Whether what the source mines lies on the machine that runs it."""
        return bool(self.permissions.paths or self.permissions.process)

    @property
    def place_variables(self) -> list[str]:
        """The variables that can move the source's default places and signs."""
        matches = (re.fullmatch(DEFAULT_PLACE, place) for place in [*self.locator.default, *self.locator.signs])
        return [match[1] for match in matches if match and match[1]]

    @property
    def reads_locator(self) -> bool:
        """Whether the source asks to read the place that the user names."""
        return "locator" in self.permissions.paths

    @property
    def takes_url(self) -> bool:
        """Whether the locator may be a URL, which lets the source reach that origin."""
        http = self.permissions.http
        git = self.permissions.git
        return bool((http and http.user_origins) or (git and git.remote == "locator"))

    def is_url_option(self, key: str) -> bool:
        """Return whether the source has an option of this name whose value is a URL."""
        return key in self.options and self.options[key].type == "url"

    def takes_as_url(self, locator: str | None) -> bool:
        """Return whether this locator is a URL whose origin the source may be granted."""
        return self.takes_url and locator is not None and is_web_url(locator)

    def takes_as_path(self, locator: str | None) -> bool:
        """Return whether this locator, or the lack of one, stands for paths on this machine."""
        return self.reads_locator and not self.takes_as_url(locator)


@lru_cache  # One run asks for its source's manifest several times.
def parse_manifest(data: bytes, file: object = MANIFEST_FILE) -> Manifest:
    """Return the manifest in `data`, or raise an error that names the line at fault. `file` names it in errors."""
    if len(data) > MANIFEST_BYTES:
        raise _invalid(f"{file} is larger than {MANIFEST_BYTES // 1024} KiB")
    try:
        toml = TomlText.parse(data)
    except TomlError as error:
        raise _invalid(f"{file}:{error.line}: {error.cause}") from None
    _check_format(toml.values, file)
    try:
        manifest: Manifest = Reader().read(Manifest, toml.values)
    except InvalidValue as error:
        parts = (toml.where(file, error.location), ".".join(error.location), error.cause)
        raise _invalid(": ".join(part for part in parts if part)) from None
    return manifest


def _check_format(values: dict[str, Any], file: object) -> None:
    """Raise if the manifest is for another format or for a contract before 1.0.

    This comes before validation: such a manifest has other keys, and a complaint about those would mislead.
    """
    compatibility = values.get("compatibility")
    contract = str(compatibility.get("contract")) if isinstance(compatibility, dict) else ""
    if re.fullmatch(r"0\.[\d.]+", contract):
        raise PackageError(
            "source::incompatible",
            f"{file} is for the Rust MemCastle (contract {contract}), whose sources do not run here",
            "Ask its author for a version built against contract 1.0.",
        )
    format_number = values.get("format")
    if isinstance(format_number, int) and format_number > FORMAT:
        raise PackageError(
            "source::incompatible",
            f"{file} has format {format_number}, and this memcastle reads format {FORMAT}",
            "Upgrade memcastle.",
        )


def _invalid(message: str) -> PackageError:
    return PackageError("source::manifest_invalid", message, "The source's author must correct it.")
