"""Every setting, with its default and its range."""

import re
import shlex
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Any, Final, Literal, Self

from pydantic import (
    AfterValidator,
    AliasChoices,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)
from pydantic_core import InitErrorDetails

from memcastle.config.folders import Folders
from memcastle.model.limits import DIMENSIONS, MIB
from memcastle.model.text import storable
from memcastle_registry.urls import check_base_url

PASSWORD_IN_URL = re.compile(r"://[^/]*:[^/]*@|password=")


def _absolute(value: Path, info: ValidationInfo) -> Path:
    assert isinstance(info.context, Folders)
    path = Path(info.context.expand(str(value)))
    if not path.is_absolute():
        raise ValueError("must be an absolute path")
    if storable(str(path)) != str(path):
        raise ValueError("must be valid UTF-8")
    return path


def _lower_case(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def _split_at_commas(value: object) -> object:
    if not isinstance(value, str):
        return value
    return [part for part in value.split(",") if part.strip()]


def _split_as_shell(value: object) -> object:
    return shlex.split(value) if isinstance(value, str) else value


AbsolutePath = Annotated[Path, AfterValidator(_absolute)]
AnyCase = BeforeValidator(_lower_case)
# These two let a list be written as one string, as it must be in an environment variable.
CommaSeparated = BeforeValidator(_split_at_commas)
ShellWords = BeforeValidator(_split_as_shell)
BaseUrl = Annotated[str, AfterValidator(check_base_url)]


def _location(text: str, info: ValidationInfo) -> str:
    # This import and the one in `_public_key` bring the registry's models, which few configs need at start-up.
    from memcastle_registry.locations import check_location

    assert isinstance(info.context, Folders)
    return check_location(info.context.expand(text.strip()))


def _public_key(text: str) -> str:
    from memcastle_registry.keys import check_public_key

    return check_public_key(text)


def _store_url(text: str) -> str:
    text = text.strip()
    if not re.match(r"[A-Za-z][A-Za-z0-9+.-]*://", text):
        raise ValueError("must be a URL, such as postgresql://USER@HOST/DATABASE")
    return text


def _table_name(name: str) -> str:
    if not re.fullmatch(r"[a-z0-9_][a-z0-9_-]{0,63}", name):
        raise ValueError("must be named with up to 64 of a-z, 0-9, `_` and `-`")
    return name


def _invalid_at(location: tuple[str, ...], cause: str) -> ValidationError:
    """Return an error about one key of a table, for a check that needs the whole table."""
    details = InitErrorDetails(type="value_error", loc=location, input=None, ctx={"error": cause})
    return ValidationError.from_exception_data("settings", [details])


def check_address(text: str) -> str:
    """Return an IP address in its usual spelling, or raise `ValueError`. `localhost` and `[::1]` are accepted."""
    if text == "localhost":
        return "127.0.0.1"
    try:
        return str(ip_address(text.strip("[]")))
    except ValueError:
        raise ValueError("must be an IP address, such as 127.0.0.1") from None


Address = Annotated[str, AnyCase, AfterValidator(check_address)]
Port = Annotated[int, Field(ge=0, le=65_535)]


class Table(BaseModel):
    """A table of the config file. Its validator is built at first use, which spares start-up time."""

    model_config = ConfigDict(frozen=True, defer_build=True)


class PalaceTable(Table):
    """`[palace]`: where a local palace is kept."""

    path: AbsolutePath | None = None


class StoreTable(Table):
    """`[store]`: the server that holds the palace, if one does, and this machine's name."""

    url: Annotated[str, AfterValidator(_store_url)] | None = Field(default=None, repr=False)
    machine: Annotated[str, Field(pattern=r"^[A-Za-z0-9_.-]{1,64}$")] | None = None


FLAT_PROFILE = "default"
"""The name of the embedding profile that the flat keys of `[embeddings]` make."""
LOCAL_PROVIDER: Final = "local"
"""The name of the embedding provider that needs no table."""

Pooling = Annotated[Literal["mean", "cls"], AnyCase]
Dimensions = Annotated[int, Field(ge=1, le=DIMENSIONS)]
ApiKey = Annotated[str, Field(pattern=r"^[!-~]+$")]
Threads = Annotated[int, Field(ge=0, le=256)]
BatchSize = Annotated[int, Field(ge=1, le=2_048)]
TimeoutSecs = Annotated[int, Field(ge=1, le=3_600)]
TableName = Annotated[str, AfterValidator(_table_name)]


class ProviderTable(Table):
    """`[embeddings.providers.NAME]`: a way to run embedding models, which several profiles may share."""

    type: Annotated[Literal["local", "http", "openai", "command", "external"], AnyCase]
    url: BaseUrl | None = Field(default=None, validation_alias=AliasChoices("url", "base_url"))
    api_key: ApiKey | None = Field(default=None, repr=False)
    command: Annotated[list[str], ShellWords] = []
    threads: Threads | None = None
    batch_size: BatchSize | None = None
    timeout_secs: TimeoutSecs | None = None


class ProfileTable(Table):
    """`[embeddings.profiles.NAME]`: an embedding model, and the name of the provider that runs it."""

    provider: Annotated[str, AnyCase] = LOCAL_PROVIDER
    model: str | None = None
    file: str | None = None
    pooling: Pooling = "mean"
    dimensions: Dimensions | None = None
    query_prefix: str = ""
    passage_prefix: str = ""


class EmbedderKeys(Table):
    """The flat keys of `[embeddings]`. Their order is part of the fingerprint by which queued jobs name a model."""

    provider: Annotated[Literal["local", "none", "http", "openai", "command", "external"], AnyCase] = "local"
    model: str | None = None
    file: str | None = None
    pooling: Pooling = "mean"
    threads: Threads = 0
    url: BaseUrl | None = None
    api_key: ApiKey | None = Field(default=None, repr=False)
    command: Annotated[list[str], ShellWords] = []
    dimensions: Dimensions | None = None
    query_prefix: str = ""
    passage_prefix: str = ""
    batch_size: BatchSize = 64
    timeout_secs: TimeoutSecs = 30


class EmbeddingsTable(EmbedderKeys):
    """`[embeddings]`: the profiles that give drawers their vectors. Its flat keys make the profile `default`."""

    default: Annotated[str, AnyCase] | None = None
    providers: dict[TableName, ProviderTable] = {}
    profiles: dict[TableName, ProfileTable] = {}

    @property
    def is_off(self) -> bool:
        """Whether the user has turned meaning off altogether, for every profile and every ranking."""
        return self.provider == "none"

    @property
    def profile_names(self) -> list[str]:
        """The names of all profiles. That of the flat keys is always among them."""
        return list(dict.fromkeys([FLAT_PROFILE, *self.profiles]))

    @property
    def has_default(self) -> bool:
        """Whether it is clear which profile is to embed new drawers unasked."""
        return bool(self.default or not self.profiles or FLAT_PROFILE in self.profiles or self._flat_model_keys())

    def _flat_model_keys(self) -> list[str]:
        """Return those of the flat keys that the user has set, and that choose a model."""
        choosing = ["model", "url", "command"] if self.is_off else ["provider", "model", "url", "command"]
        return [key for key in choosing if key in self.model_fields_set]

    @model_validator(mode="after")
    def _names_are_known(self) -> Self:
        providers = list(dict.fromkeys([LOCAL_PROVIDER, *self.providers]))
        for name, profile in self.profiles.items():
            if profile.provider not in providers:
                cause = f"must name one of the providers: {', '.join(providers)}"
                raise _invalid_at(("profiles", name, "provider"), cause)
        if self.default and self.default not in self.profile_names:
            raise _invalid_at(("default",), f"must name one of the profiles: {', '.join(self.profile_names)}")
        flat_keys = self._flat_model_keys()
        if flat_keys and FLAT_PROFILE in self.profiles:
            raise _invalid_at((flat_keys[0],), f"cannot be set beside [embeddings.profiles.{FLAT_PROFILE}]")
        return self


class ExtractionTable(Table):
    """`[extraction]`: who finds the entities and facts in drawers. A provider works beside the built-in extractor."""

    provider: Annotated[Literal["builtin", "heuristic", "none", "command", "http", "openai"], AnyCase] = "builtin"
    model: str | None = None
    url: BaseUrl | None = None
    api_key: ApiKey | None = Field(default=None, repr=False)
    command: Annotated[list[str], ShellWords] = []
    timeout_secs: TimeoutSecs = 120
    batch_size: int = Field(default=8, ge=1, le=256)
    min_confidence: float = Field(default=0.3, ge=0, le=1)
    max_entities: int = Field(default=32, ge=1, le=1_000)
    max_relations: int = Field(default=64, ge=1, le=10_000)

    @property
    def is_off(self) -> bool:
        """Whether the user has turned extraction off altogether."""
        return self.provider == "none"

    @property
    def has_provider(self) -> bool:
        """Whether a server or a command is to read drawers too."""
        return self.provider in ("command", "http", "openai")


class DedupTable(Table):
    """`[dedup]`: how alike two drawers must be to count as near duplicates, and two names as one."""

    near_threshold: float = Field(default=0.9, ge=0.5, le=1)
    entity_fuzzy: bool = True


class MiningTable(Table):
    """`[mining]`: the limits of a run, where sources come from, and which of them are trusted."""

    chunk_chars: int = Field(default=6_000, ge=200, le=100_000)
    max_file_bytes: int = Field(default=2 * MIB, ge=1, le=64 * MIB)
    max_documents: int = Field(default=0, ge=0)
    redact: bool = True
    sources_dir: AbsolutePath | None = None
    bundled_dir: AbsolutePath | None = None
    source_memory_mib: int = Field(default=256, ge=16, le=4_096)
    source_timeout_secs: int = Field(default=60, ge=1, le=3_600)
    source_stall_secs: int = Field(default=300, ge=1)
    max_wait_secs: int = Field(default=3_900, ge=0)
    registries: Annotated[list[Annotated[str, AfterValidator(_location)]], CommaSeparated] = []
    trusted_keys: Annotated[list[Annotated[str, AfterValidator(_public_key)]], CommaSeparated] = []
    trust: Annotated[Literal["optional", "required"], AnyCase] = "optional"
    allowed_roots: Annotated[list[AbsolutePath], CommaSeparated] = []
    github_api_url: BaseUrl = "https://api.github.com"

    @field_validator("trust")
    @classmethod
    def _required_needs_a_key(cls, trust: str, info: ValidationInfo) -> str:
        if trust == "required" and not info.data.get("trusted_keys"):
            raise ValueError("`required` needs at least one key in `trusted_keys`")
        return trust


class CredentialsTable(Table):
    """`[credentials]`: where the sources' secrets are kept."""

    backend: Annotated[Literal["auto", "keyring", "file"], AnyCase] = "auto"
    dir: AbsolutePath | None = None
    keyring_timeout_secs: int = Field(default=10, ge=1, le=600)


class JobsTable(Table):
    """`[jobs]`: how many jobs run at once, and how they are leased, drained and remembered."""

    max_concurrency: int = Field(default=4, ge=1, le=256)
    background_concurrency: int = Field(default=2, ge=1, le=256)
    drain_timeout_secs: int = Field(default=10, ge=0, le=3_600)
    lease_ttl_secs: int = Field(default=30, ge=3, le=86_400)
    history: int = Field(default=1_000, ge=1)
    run_in_daemon: bool | None = None

    @property
    def workers(self) -> int:
        """How many queued jobs may run at once. It is held to one less than `max_concurrency`, but at least 1."""
        return min(self.background_concurrency, max(self.max_concurrency - 1, 1))


class HooksTable(Table):
    """`[hooks]`: whose text an agent is given unasked. `own` stands for the user and their agents."""

    authors: Annotated[Literal["own", "everyone"], AnyCase] = "own"


class ServerTable(Table):
    """`[server]`: where the daemon listens for REST and MCP."""

    bind: Address = "127.0.0.1"
    port: Port = 8420
    allowed_hosts: Annotated[list[Annotated[str, AnyCase]], CommaSeparated] = []


class AuthTable(Table):
    """`[auth]`: the bearer token that the daemon asks for."""

    enabled: bool = True
    token: str | None = Field(default=None, min_length=16, repr=False)


class WebTable(Table):
    """`[web]`: whether the daemon serves the web pages too."""

    enable: bool = False


class WebhookTable(Table):
    """`[webhook]`: the daemon's separate listener for webhook triggers."""

    enable: bool = False
    bind: Address = "127.0.0.1"
    port: Port = 8787
    allow_remote: bool = False
    max_body_bytes: int = Field(default=MIB, ge=1, le=64 * MIB)
    max_concurrent: int = Field(default=16, ge=1, le=1_024)


class LoggingTable(Table):
    """`[logging]`: the level and the format of the daemon's log."""

    level: Annotated[Literal["trace", "debug", "info", "warn", "warning", "error"], AnyCase] = "info"
    format: Annotated[Literal["text", "json"], AnyCase] = "text"


class Settings(Table):
    """All the tables of the config file, except the miners and triggers, which `automation.py` reads."""

    palace: PalaceTable = Field(default_factory=PalaceTable)
    store: StoreTable = Field(default_factory=StoreTable)
    embeddings: EmbeddingsTable = Field(default_factory=EmbeddingsTable)
    extraction: ExtractionTable = Field(default_factory=ExtractionTable)
    dedup: DedupTable = Field(default_factory=DedupTable)
    mining: MiningTable = Field(default_factory=MiningTable)
    credentials: CredentialsTable = Field(default_factory=CredentialsTable)
    jobs: JobsTable = Field(default_factory=JobsTable)
    hooks: HooksTable = Field(default_factory=HooksTable)
    server: ServerTable = Field(default_factory=ServerTable)
    auth: AuthTable = Field(default_factory=AuthTable)
    web: WebTable = Field(default_factory=WebTable)
    webhook: WebhookTable = Field(default_factory=WebhookTable)
    logging: LoggingTable = Field(default_factory=LoggingTable)
    endpoints: dict[str, BaseUrl] = {}

    def without_secrets(self) -> dict[str, Any]:
        """Return the settings as JSON values, without those that may hold a secret."""
        of_provider = {"api_key": True, "command": True}
        of_embeddings = {**of_provider, "providers": {"__all__": of_provider}}
        secrets: dict[str, Any] = {
            "auth": {"token"},
            "store": {"url"},
            "embeddings": of_embeddings,
            "extraction": of_provider,
        }
        return self.model_dump(mode="json", exclude=secrets)
