"""The contract's records as Python values. `wit/` documents each field.

Two things differ from the contract: offsets count characters, as Python's do, and JSON is parsed.
"""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal


@dataclass(frozen=True, slots=True)
class Project:
    name: str
    wing: str | None = None


@dataclass(frozen=True, slots=True)
class Request:
    """What the user asked to mine. Every option is one that the manifest declares."""

    locator: str | None
    places: Sequence[str]
    options: Mapping[str, str]
    machine: str
    project: Project | None

    def flag(self, key: str, default: bool = False) -> bool:
        """An option of type `boolean`."""
        return self.options[key] == "true" if key in self.options else default

    def date(self, key: str) -> datetime | None:
        """An option of type `date`."""
        return datetime.fromisoformat(self.options[key]) if key in self.options else None

    def words(self, key: str) -> list[str]:
        """A comma-separated option, sorted and without repeats."""
        return sorted({word.strip() for word in self.options.get(key, "").split(",")} - {""})

    def selection(self, *keys: str) -> str | None:
        """Those of these options that are set, in one spelling: a ready `Identity.account`."""
        chosen = [f"{key}={','.join(self.words(key))}" for key in keys if self.words(key)]
        return " ".join(chosen) or None


@dataclass(frozen=True, slots=True)
class Identity:
    locator: str
    collection: str
    wing: str
    room: str
    account: str | None = None
    covers: Sequence[str] = ()


@dataclass(frozen=True, slots=True)
class Run:
    """What `acquire` starts from. `cursor` is the value of the last committed `Checkpoint`."""

    request: Request
    identity: Identity
    cursor: Any
    full: bool


@dataclass(slots=True)
class Raw:
    """A document as the origin has it. The revision defaults to a hash of body and metadata."""

    id: str
    body: str
    metadata: Mapping[str, Any] = field(default_factory=dict)
    revision: str = ""
    updated_at: datetime | str | None = None
    state: str = ""

    def __post_init__(self) -> None:
        if not self.revision:
            self.revision = fingerprint(self.body + json.dumps(self.metadata, sort_keys=True))


@dataclass(frozen=True, slots=True)
class Removed:
    id: str
    reason: Literal["deleted", "ignored"] = "deleted"


@dataclass(frozen=True, slots=True)
class Skip:
    item: str
    reason: str
    detail: str = ""
    count: int = 1


@dataclass(frozen=True, slots=True)
class Unchanged:
    """Documents that are filed and up to date."""

    count: int = 1


@dataclass(frozen=True, slots=True)
class Filtered:
    """Documents that the user's options leave out."""

    count: int = 1


@dataclass(frozen=True, slots=True)
class Checkpoint:
    """Starting from `cursor`, any JSON value, would lose nothing that is still to be yielded."""

    cursor: Any


@dataclass(frozen=True, slots=True)
class Position:
    """How far one item has been read, for a later run to get back from `filed.positions`."""

    item: str
    state: str


Item = Raw | Removed | Skip | Unchanged | Filtered | Checkpoint | Position

STILL_WORKING = Unchanged(0)
"""Yield it during long work that gives no documents. A page can end there, and the time limit starts again."""


@dataclass(frozen=True, slots=True)
class Link:
    kind: str
    target: str


@dataclass(slots=True)
class Document:
    text: str
    boundaries: Sequence[int] = ()
    title: str | None = None
    room: str | None = None
    name: str | None = None
    project: str | None = None
    kind: Literal["file", "manual", "transcript", "other"] = "other"
    uri: str | None = None
    tags: Sequence[str] = ()
    metadata: Mapping[str, Any] = field(default_factory=dict)
    occurred_at: datetime | str | None = None
    links: Sequence[Link] = ()
    superseded: bool = False


@dataclass(frozen=True, slots=True)
class Uncut:
    id: str
    text: str
    boundaries: Sequence[int]


def fingerprint(text: str) -> str:
    """A short hash, fit for a revision."""
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=16).hexdigest()
