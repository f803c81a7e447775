"""Every setting, with its default and its range."""

import re
from pathlib import Path
from typing import Annotated, Final, Literal

from memcastle.config.tables import ExpandHome, Table
from memcastle.model.deferred import pattern
from memcastle.model.limits import DIMENSIONS, MIB
from memcastle.model.text import storable
from memcastle_registry.tables import After, Before, InvalidValue, Range

PASSWORD_IN_URL = pattern(r"://[^/]*:[^/]*@|password=")
_MIN_TOKEN_CHARS = 16

# Every command reads the settings, so a check imports what it needs only when its key is set.


def lower_case(value: object) -> object:
    """Return a text in lower case and without space around it, and anything else as it is."""
    return value.strip().lower() if isinstance(value, str) else value


def _split_at_commas(value: object) -> object:
    if not isinstance(value, str):
        return value
    return [part for part in value.split(",") if part.strip()]


def _split_as_shell(value: object) -> object:
    import shlex

    return shlex.split(value) if isinstance(value, str) else value


def _base_url(text: str) -> str:
    from memcastle_registry.urls import check_base_url

    return check_base_url(text)


def _location(text: str) -> str:
    from memcastle_registry.locations import check_location

    return check_location(text)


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


def _machine_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_.-]{1,64}", name):
        raise ValueError("must be up to 64 of A-Z, a-z, 0-9, `_`, `.` and `-`")
    return name


def _api_key(key: str) -> str:
    if not re.fullmatch(r"[!-~]+", key):
        raise ValueError("must be printable ASCII without spaces")
    return key


def _token(token: str) -> str:
    if len(token) < _MIN_TOKEN_CHARS:
        raise ValueError(f"must have at least {_MIN_TOKEN_CHARS} characters")
    if storable(token) != token:
        raise ValueError("must be valid UTF-8")
    return token


def check_address(text: str) -> str:
    """Return an IP address in its usual spelling, or raise `ValueError`. `localhost` and `[::1]` are accepted."""
    from ipaddress import ip_address

    if text == "localhost":
        return "127.0.0.1"
    try:
        return str(ip_address(text.strip("[]")))
    except ValueError:
        raise ValueError("must be an IP address, such as 127.0.0.1") from None


AnyCase = Before(lower_case)
# These two let a list be written as one string, as it must be in an environment variable.
CommaSeparated = Before(_split_at_commas)
ShellWords = Before(_split_as_shell)
BaseUrl = Annotated[str, After(_base_url)]
Address = Annotated[str, AnyCase, After(check_address)]
Port = Annotated[int, Range(0, 65_535)]


class PalaceTable(Table):
    """`[palace]`: where a local palace is kept."""

    path: Path | None = None


class StoreTable(Table):
    """`[store]`: the server that holds the palace, if one does, and this machine's name."""

    SECRETS = ("url",)

    url: Annotated[str, After(_store_url)] | None = None
    machine: Annotated[str, After(_machine_name)] | None = None


FLAT_PROFILE = "default"
"""The name of the embedding profile that the flat keys of `[embeddings]` make."""
LOCAL_PROVIDER: Final = "local"
"""The name of the embedding provider that needs no table."""

Pooling = Annotated[Literal["mean", "cls"], AnyCase]
Dimensions = Annotated[int, Range(1, DIMENSIONS)]
ApiKey = Annotated[str, After(_api_key)]
Threads = Annotated[int, Range(0, 256)]
BatchSize = Annotated[int, Range(1, 2_048)]
TimeoutSecs = Annotated[int, Range(1, 3_600)]
TableName = Annotated[str, After(_table_name)]


class ProviderTable(Table):
    """`[embeddings.providers.NAME]`: a way to run embedding models, which several profiles may share."""

    SECRETS = ("api_key", "command")
    OTHER_SPELLINGS = {"url": "base_url"}

    type: Annotated[Literal["local", "http", "openai", "command", "external"], AnyCase]
    url: BaseUrl | None = None
    api_key: ApiKey | None = None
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

    SECRETS = ("api_key", "command")

    provider: Annotated[Literal["local", "none", "http", "openai", "command", "external"], AnyCase] = "local"
    model: str | None = None
    file: str | None = None
    pooling: Pooling = "mean"
    threads: Threads = 0
    url: BaseUrl | None = None
    api_key: ApiKey | None = None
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
        return [key for key in choosing if key in self.given()]

    def check(self) -> None:
        providers = list(dict.fromkeys([LOCAL_PROVIDER, *self.providers]))
        for name, profile in self.profiles.items():
            if profile.provider not in providers:
                cause = f"must name one of the providers: {', '.join(providers)}"
                raise InvalidValue(("profiles", name, "provider"), cause)
        if self.default and self.default not in self.profile_names:
            raise InvalidValue(("default",), f"must name one of the profiles: {', '.join(self.profile_names)}")
        flat_keys = self._flat_model_keys()
        if flat_keys and FLAT_PROFILE in self.profiles:
            raise InvalidValue((flat_keys[0],), f"cannot be set beside [embeddings.profiles.{FLAT_PROFILE}]")


class ExtractionTable(Table):
    """`[extraction]`: who finds the entities and facts in drawers. A provider works beside the built-in extractor."""

    SECRETS = ("api_key", "command")

    provider: Annotated[Literal["builtin", "heuristic", "none", "command", "http", "openai"], AnyCase] = "builtin"
    model: str | None = None
    url: BaseUrl | None = None
    api_key: ApiKey | None = None
    command: Annotated[list[str], ShellWords] = []
    timeout_secs: TimeoutSecs = 120
    batch_size: Annotated[int, Range(1, 256)] = 8
    min_confidence: Annotated[float, Range(0, 1)] = 0.3
    max_entities: Annotated[int, Range(1, 1_000)] = 32
    max_relations: Annotated[int, Range(1, 10_000)] = 64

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

    near_threshold: Annotated[float, Range(0.5, 1)] = 0.9
    entity_fuzzy: bool = True


class MiningTable(Table):
    """`[mining]`: the limits of a run, where sources come from, and which of them are trusted."""

    chunk_chars: Annotated[int, Range(200, 100_000)] = 6_000
    max_file_bytes: Annotated[int, Range(1, 64 * MIB)] = 2 * MIB
    max_documents: Annotated[int, Range(0)] = 0
    redact: bool = True
    sources_dir: Path | None = None
    bundled_dir: Path | None = None
    source_memory_mib: Annotated[int, Range(16, 4_096)] = 256
    source_timeout_secs: Annotated[int, Range(1, 3_600)] = 60
    source_stall_secs: Annotated[int, Range(1)] = 300
    source_processes: Annotated[int, Range(0, 16)] = 0
    max_wait_secs: Annotated[int, Range(0)] = 3_900
    registries: Annotated[list[Annotated[str, ExpandHome, After(_location)]], CommaSeparated] = []
    trusted_keys: Annotated[list[Annotated[str, After(_public_key)]], CommaSeparated] = []
    trust: Annotated[Literal["optional", "required"], AnyCase] = "optional"
    allowed_roots: Annotated[list[Path], CommaSeparated] = []
    github_api_url: BaseUrl = "https://api.github.com"

    def check(self) -> None:
        if self.trust == "required" and not self.trusted_keys:
            raise InvalidValue(("trust",), "`required` needs at least one key in `trusted_keys`")


class CredentialsTable(Table):
    """`[credentials]`: where the sources' secrets are kept."""

    backend: Annotated[Literal["auto", "keyring", "file"], AnyCase] = "auto"
    dir: Path | None = None
    keyring_timeout_secs: Annotated[int, Range(1, 600)] = 10


class JobsTable(Table):
    """`[jobs]`: how many jobs run at once, and how they are leased, drained and remembered."""

    max_concurrency: Annotated[int, Range(1, 256)] = 4
    background_concurrency: Annotated[int, Range(1, 256)] = 2
    drain_timeout_secs: Annotated[int, Range(0, 3_600)] = 10
    lease_ttl_secs: Annotated[int, Range(3, 86_400)] = 30
    history: Annotated[int, Range(1)] = 1_000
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

    SECRETS = ("token",)

    enabled: bool = True
    token: Annotated[str, After(_token)] | None = None


class WebTable(Table):
    """`[web]`: whether the daemon serves the web pages too."""

    enable: bool = False


class WebhookTable(Table):
    """`[webhook]`: the daemon's separate listener for webhook triggers."""

    enable: bool = False
    bind: Address = "127.0.0.1"
    port: Port = 8787
    allow_remote: bool = False
    max_body_bytes: Annotated[int, Range(1, 64 * MIB)] = MIB
    max_concurrent: Annotated[int, Range(1, 1_024)] = 16


class LoggingTable(Table):
    """`[logging]`: the level and the format of the daemon's log."""

    level: Annotated[Literal["trace", "debug", "info", "warn", "warning", "error"], AnyCase] = "info"
    format: Annotated[Literal["text", "json"], AnyCase] = "text"


class Settings(Table):
    """All the tables of the config file, except the miners and triggers, which `automation.py` reads."""

    palace: PalaceTable = PalaceTable()
    store: StoreTable = StoreTable()
    embeddings: EmbeddingsTable = EmbeddingsTable()
    extraction: ExtractionTable = ExtractionTable()
    dedup: DedupTable = DedupTable()
    mining: MiningTable = MiningTable()
    credentials: CredentialsTable = CredentialsTable()
    jobs: JobsTable = JobsTable()
    hooks: HooksTable = HooksTable()
    server: ServerTable = ServerTable()
    auth: AuthTable = AuthTable()
    web: WebTable = WebTable()
    webhook: WebhookTable = WebhookTable()
    logging: LoggingTable = LoggingTable()
    endpoints: dict[str, BaseUrl] = {}
