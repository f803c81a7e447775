"""`memcastle-source.toml`: what a source is, and what it asks to be allowed."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, ValidationError, model_validator

from memcastle_registry.errors import PackageError
from memcastle_registry.fields import (
    VARIABLE,
    BaseUrl,
    Contract,
    Line,
    ProjectPath,
    Requirement,
    SourceName,
    Strict,
    Url,
    Variable,
    VersionText,
    shaped,
)
from memcastle_registry.tomltext import TomlFault, TomlText, explain

MANIFEST_FILE = "memcastle-source.toml"
MANIFEST_BYTES = 256 * 1024
FORMAT = 1

OPTION_KEY = r"[a-z][a-z0-9_-]*"
_SECRET_VARIABLE = re.compile(
    r"^MEMCASTLE_|TOKEN|SECRET|PASSW|CREDENTIAL|BEARER|COOKIE|APIKEY|(^|_)(KEY|PAT|AUTH)(_|$)", re.IGNORECASE
)
DEFAULT_PLACE = rf"(?:\$\{{({VARIABLE}):-([~/][^}}]*)\}}|~|(?=/))(/.*)?"


def _not_a_secret(variable: str) -> str:
    if _SECRET_VARIABLE.search(variable):
        raise ValueError("must not name a secret: the host attaches credentials, see [permissions.http]")
    return variable


class About(Strict):
    name: SourceName
    version: VersionText
    description: Line
    license: Line | None = None
    homepage: Line | None = None
    repository: Line | None = None


class Compatibility(Strict):
    contract: Contract
    memcastle: Requirement = "*"


class Capabilities(Strict):
    incremental: bool = False
    retains_raw: bool = False
    needs_credentials: bool = False


DefaultPlace = Annotated[str, shaped(DEFAULT_PLACE, "a path that starts with `/`, `~` or `${NAME:-~/…}`")]


class Locator(Strict):
    description: Line | None = None
    default: list[DefaultPlace] = []
    signs: list[DefaultPlace] = []
    """Paths that show that there is something to mine without a place. They are not granted."""
    files_only: bool = False
    """A run that reads a place gets no network and no programs."""


class Filesystem(Strict):
    read: list[
        Annotated[str, shaped(r"locator|(?!.*/\.\.(/|$))(~|~?/.*)", "`locator`, or an absolute path without `..`")]
    ] = []


class Http(Strict):
    base_url: BaseUrl | None = None
    hosts: list[
        Annotated[str, shaped(r"(\*\.(?=.+\..))?[a-z0-9]([a-z0-9.-]*[a-z0-9])?(:\d{1,5})?", "a lower-case host name")]
    ] = []
    methods: list[Literal["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"]] = ["GET"]
    auth: Annotated[str, shaped(r"bearer|basic|header:[\w-]+", "`bearer`, `basic` or `header:NAME`")] | None = None
    credential_env: list[Variable] = []


class OAuth(Strict):
    client_id: Line | None = None
    """Left out, the user must bring an app of their own."""
    scopes: list[Annotated[str, shaped(r"\S+", "one word")]] = []
    token_url: Url
    authorize_url: Url | None = None
    device_authorization_url: Url | None = None
    callback_path: Annotated[str, shaped(r"(?!.*//)/[A-Za-z0-9/_-]{0,79}", "a short absolute path")] | None = None
    on_demand: bool = False
    follows_endpoint: bool = False
    """When the user moves the base URL, these URLs move to the same server."""

    @model_validator(mode="after")
    def _has_a_flow(self) -> Self:
        if not (self.authorize_url or self.device_authorization_url):
            raise ValueError("needs `authorize_url` or `device_authorization_url`")
        return self


class Permissions(Strict):
    filesystem: Filesystem = Field(default_factory=Filesystem)
    network: bool = False
    http: Http | None = None
    oauth: OAuth | None = None
    process: list[Annotated[str, shaped(r"\w[\w.+-]*", "a program's name, without a path")]] = []
    env: list[Annotated[Variable, AfterValidator(_not_a_secret)]] = []

    @model_validator(mode="after")
    def _network_is_per_origin(self) -> Self:
        if self.network and self.http is None:
            raise ValueError("`network` alone grants nothing: name the origins in [permissions.http]")
        if self.oauth and not (self.http and self.http.auth):
            raise ValueError("`oauth` needs `auth` in [permissions.http], to say how the token is sent")
        return self


class SignIn(Strict):
    help: Line | None = None
    """Where to get a token."""
    check: Annotated[str, shaped(r"/\S*", "a path under the base URL")] | None = None
    account_field: Line | None = None
    """The field of that path's JSON reply that names the account; dots lead into objects."""


class Build(Strict):
    command: list[str] = Field(min_length=1)
    output: ProjectPath


class Testing(Strict):
    fixtures: ProjectPath = "fixtures"


class Option(Strict):
    description: Line
    type: Literal["string", "path", "date", "boolean"] = "string"
    breadth: Literal["include", "opt_in_include", "exclude", "since"] | None = None


class Trigger(Strict):
    description: Line
    ignore: list[Line] = []
    ignore_files: list[Annotated[str, shaped(r"[^/]+", "a file's name")]] = []
    """With `ignore`, what the source leaves out of its listing, so that a watch need not hear it."""


class Limits(Strict):
    memory_mib: int | None = Field(default=None, ge=1)
    timeout_secs: int | None = Field(default=None, ge=1)


class Manifest(Strict):
    format: int = Field(default=FORMAT, ge=1)
    source: About
    compatibility: Compatibility
    capabilities: Capabilities = Field(default_factory=Capabilities)
    locator: Locator = Field(default_factory=Locator)
    permissions: Permissions = Field(default_factory=Permissions)
    options: dict[Annotated[str, shaped(OPTION_KEY, "a lower-case word")], Option] = {}
    triggers: dict[Literal["watch", "webhook"], Trigger] = {}
    limits: Limits = Field(default_factory=Limits)
    sign_in: SignIn = Field(default_factory=SignIn)
    build: Build | None = None
    test: Testing = Field(default_factory=Testing)

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.permissions.oauth and not self.capabilities.needs_credentials:
            raise ValueError("[permissions.oauth] needs `needs_credentials = true` under [capabilities]")
        if self.locator.default and not self.reads_locator:
            raise ValueError("a default locator needs `locator` in permissions.filesystem.read")
        return self

    @property
    def must_sign_in(self) -> bool:
        oauth = self.permissions.oauth
        return self.capabilities.needs_credentials and not (oauth and oauth.on_demand)

    @property
    def is_local(self) -> bool:
        """What it mines lies on the machine that runs it."""
        return bool(self.permissions.filesystem.read or self.permissions.process)

    @property
    def reads_locator(self) -> bool:
        return "locator" in self.permissions.filesystem.read


def parse_manifest(data: bytes, file: object = MANIFEST_FILE) -> Manifest:
    """`file` is what errors call it."""
    if len(data) > MANIFEST_BYTES:
        raise _invalid(f"{file} is larger than {MANIFEST_BYTES // 1024} KiB")
    try:
        toml = TomlText.parse(data)
    except TomlFault as fault:
        raise _invalid(f"{file}:{fault.line}: {fault.cause}") from None
    _check_format(toml.values, file)
    try:
        return Manifest.model_validate(toml.values)
    except ValidationError as error:
        location, cause = explain(error)
        raise _invalid(": ".join(filter(None, (toml.where(file, location), ".".join(location), cause)))) from None


def _check_format(values: dict[str, Any], file: object) -> None:
    """Another format or contract has other keys, and a complaint about those would mislead."""
    needs = values.get("compatibility")
    if isinstance(needs, dict) and re.fullmatch(r"0\.[\d.]+", contract := str(needs.get("contract"))):
        raise PackageError(
            "source::incompatible",
            f"{file} is for the Rust MemCastle (contract {contract}), whose sources do not run here",
            "Ask its author for a version built against contract 1.0.",
        )
    if isinstance(format := values.get("format"), int) and format > FORMAT:
        raise PackageError(
            "source::incompatible",
            f"{file} has format {format}, and this memcastle reads format {FORMAT}",
            "Upgrade memcastle.",
        )


def _invalid(message: str) -> PackageError:
    return PackageError("source::manifest_invalid", message, "The source's author must correct it.")
