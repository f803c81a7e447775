"""Answers about miners and triggers."""

from dataclasses import dataclass
from typing import Literal

from memcastle.automation import miners, triggers


@dataclass(frozen=True)
class CredentialStatus:
    """Where a secret is, and whether it can be read. It never holds the secret."""

    kind: Literal["env", "file", "oauth"]
    place: str
    available: bool


@dataclass(frozen=True)
class Miner(miners.Miner):
    """A saved run of a source. If it is unavailable, `reason` says why, and `help` what to do."""

    credential: CredentialStatus | None  # type: ignore[assignment]


@dataclass(frozen=True)
class MinerList:
    """The saved miners. `error` says why the config file, as it is now, is not in force."""

    miners: list[Miner]
    config_file: str
    error: str | None


@dataclass(frozen=True)
class SavedMiner:
    """A miner that was saved. With `identity_changed`, its next run starts from the beginning."""

    miner: Miner
    created: bool
    changed: bool
    identity_changed: bool


@dataclass(frozen=True)
class RemovedMiner:
    """The names of the miner that was removed, and of the triggers that went with it."""

    removed: str
    triggers: list[str]


@dataclass(frozen=True)
class Trigger(triggers.Trigger):
    """What starts a miner, and how that has gone. `setup` says what to do about `reason`."""

    credential: CredentialStatus | None  # type: ignore[assignment]
    settings: dict[str, str | bool | int]


@dataclass(frozen=True)
class WebhookListener:
    """The settings of the webhook listener, and its address while it is `listening`."""

    enabled: bool
    bind: str
    port: int
    allow_remote: bool
    listening: str | None


@dataclass(frozen=True)
class TriggerList:
    """The saved triggers. `error` says why the config file, as it is now, is not in force."""

    triggers: list[Trigger]
    config_file: str
    error: str | None
    webhook: WebhookListener


@dataclass(frozen=True)
class SavedTrigger:
    """A trigger that was saved."""

    trigger: Trigger
    created: bool
    changed: bool


@dataclass(frozen=True)
class _Reloaded:
    added: list[str]
    removed: list[str]
    changed: list[str]
    enabled: list[str]
    disabled: list[str]
    broadened: list[str]


@dataclass(frozen=True)
class ReloadedMiners(_Reloaded):
    """How many miners there are, and the names of those that the last edit of the config file has changed."""

    miners: int


@dataclass(frozen=True)
class ReloadedTriggers(_Reloaded):
    """How many triggers there are, and the names of those that the last edit of the config file has changed."""

    triggers: int
