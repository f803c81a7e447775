"""The contract's records as Python values. `wit/` documents each field.

Three things differ from the contract: offsets count characters, as Python's do, JSON is parsed, and the keys of a
document's `extra` are fields.
"""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal


@dataclass(frozen=True, slots=True)
class Project:
    """The project that the user's path lies in. `wing` is the one that the project's own settings ask for."""

    name: str
    wing: str | None = None


@dataclass(frozen=True, slots=True)
class Request:
    """What the user asked to mine. Every option is one that the manifest declares."""

    locator: str | None
    """The word after the source's name. For a source that may read it, the host has made it a canonical path."""
    places: Sequence[str]
    """The path that the user gave, or else those of the manifest's default places that exist."""
    options: Mapping[str, str]
    machine: str
    """A stable name for this computer: the collection for ids that are local paths."""
    project: Project | None

    def flag(self, key: str, default: bool = False) -> bool:
        """Return an option of type `boolean`, or `default` if it is not set."""
        return self.options[key] == "true" if key in self.options else default

    def date(self, key: str) -> datetime | None:
        """Return an option of type `date`, in UTC, or `None` if it is not set."""
        return datetime.fromisoformat(self.options[key]) if key in self.options else None

    def words(self, key: str) -> list[str]:
        """Return the words of a comma-separated option, sorted and without repeats."""
        return sorted({word.strip() for word in self.options.get(key, "").split(",")} - {""})

    def selection(self, *keys: str) -> str | None:
        """Return those of these options that are set, in one spelling, ready to be an `Identity.account`."""
        chosen = [f"{key}={','.join(self.words(key))}" for key in keys if self.words(key)]
        return " ".join(chosen) or None


@dataclass(frozen=True, slots=True)
class Identity:
    """What a request names. The source's name, `account` and `locator` together own one cursor."""

    locator: str
    """The locator in one spelling, as `memcastle sources` shows it."""
    collection: str
    """The space in which document ids are unique, such as a machine or a server."""
    wing: str
    room: str
    """With `wing`, where documents go unless the user or the document says otherwise."""
    account: str | None = None
    """Every option that selects other documents, such as a filter, but not `since`."""
    covers: Sequence[str] = ()
    """The paths or URLs under which the `uri` of each of its documents lies, for `forget` to find them by."""


@dataclass(frozen=True, slots=True)
class Run:
    """What `acquire` starts from."""

    request: Request
    identity: Identity
    cursor: Any
    """The value of the last committed `Checkpoint`, or `None` at the start."""
    full: bool
    """Whether the user asked for a full pass: trust no shortcut, and look for deletions."""
    failed: Sequence[str] = ()
    """The items of each `Attempt` that has failed in this run, oldest first. Do not attempt them again."""
    task_bytes: int | None = None
    """About how much input one `Task` should read. It is `None` if tasks would only be run in place, one by one."""


@dataclass(slots=True)
class Raw:
    """A document as the origin has it, with all that `normalize` will need in `body` and `metadata`."""

    id: str
    """The origin's own id, unique in the collection."""
    body: str
    metadata: Mapping[str, Any] = field(default_factory=dict)
    revision: str = ""
    """Text that changes exactly when the content does. It defaults to a hash of body and metadata."""
    updated_at: datetime | str | None = None
    """When the origin made this revision. An older one never replaces a newer one."""
    state: str = ""
    """A short note to a later run, such as a file's size and times, which `filed` gives back."""

    def __post_init__(self) -> None:
        if not self.revision:
            self.revision = fingerprint(self.body + json.dumps(self.metadata, sort_keys=True))


@dataclass(frozen=True, slots=True)
class Removed:
    """A filed document that the origin has deleted, or that the user's ignore rules now cover.

    Its text stays in history. What merely cannot be read is a `Skip`.
    """

    id: str
    reason: Literal["deleted", "ignored"] = "deleted"


@dataclass(frozen=True, slots=True)
class Skip:
    """Something that was passed over, for the user's summary. Whatever is already filed for it stays."""

    item: str
    """What the user would call it, such as a path."""
    reason: str
    """A few words that all skips of its kind share, such as `binary file`. The host counts by it."""
    detail: str = ""
    """What is particular to this one."""
    count: int = 1
    """How many things it stands for."""


@dataclass(frozen=True, slots=True)
class Unchanged:
    """A count of documents that are filed and up to date."""

    count: int = 1


@dataclass(frozen=True, slots=True)
class Filtered:
    """A count of documents that the user's options leave out."""

    count: int = 1


@dataclass(frozen=True, slots=True)
class Checkpoint:
    """A place to resume from, which a later run gets as `Run.cursor`. The cursor may be any JSON value.

    Yield one only where starting from it would lose nothing that is still to be yielded.
    """

    cursor: Any


@dataclass(frozen=True, slots=True)
class Position:
    """How far one item has been read, for a later run to get back from `filed.positions`."""

    item: str
    state: str


@dataclass(frozen=True, slots=True)
class Attempt:
    """The start of risky work on one item, such as parsing a file. It lasts until the next `Attempt` or `Checkpoint`.

    If the source crashes, or runs out of memory or time meanwhile, the host counts the item as skipped, and calls
    `acquire` afresh with the last cursor and with the item in `Run.failed`. All that was yielded before is kept.
    """

    item: str
    """What the user would call it, such as a path."""


@dataclass(frozen=True, slots=True)
class Task:
    """Work that is left to `Source.run_task`, so that the host can do several such pieces at once.

    What the tasks yield is filed in their order, and before any later `Checkpoint` is saved. Other items that
    `acquire` yields may overtake it.
    """

    value: Any
    """All that `run_task` needs to know, as any JSON value. It may run in another instance of the source."""
    attempt: str | None = None
    """If it is given, the whole task is an `Attempt` on this item."""


Item = Raw | Removed | Skip | Unchanged | Filtered | Checkpoint | Position | Attempt | Task
"""Anything that `acquire` may yield."""

STILL_WORKING = Unchanged(0)
"""Yield it during long work that gives no documents. A page can end there, and the time limit starts again."""


@dataclass(frozen=True, slots=True)
class Link:
    """A link of a kind such as `child-of` to another document of the collection, by an id that need not exist yet."""

    kind: str
    target: str


@dataclass(frozen=True, slots=True)
class Thread:
    """The conversation or issue that a document is part of."""

    id: str
    """Unique in the collection: a session's id, or the id of the document that opens the thread."""
    title: str | None = None
    """The origin's name for it. Leave it out rather than quote a document, which the user may have forgotten."""
    place: int | None = None
    """Orders the thread's documents. It defaults to 0 for the opening one, and to their times in milliseconds."""


@dataclass(frozen=True, slots=True)
class Activity:
    """The work that a document tells of. It is for filters, so put it in the text too if a search should find it."""

    read: Sequence[str] = ()
    edited: Sequence[str] = ()
    """With `read`, paths: absolute, or relative to the workspace's folder."""
    commands: Sequence[str] = ()
    errors: Sequence[str] = ()
    branch: str | None = None


@dataclass(frozen=True, slots=True)
class Workspace:
    """Where the work was done. The host finds the project from it."""

    folder: str
    repository: str | None = None
    """The URL of the folder's repository, if the origin names one."""


@dataclass(slots=True)
class Document:
    """A document that is ready to be filed. Changing anything but `text` replaces no drawer."""

    text: str
    """The searchable text. Blank text retires what was filed before."""
    boundaries: Sequence[int] = ()
    """The ascending offsets at which segments, such as turns or sections, start: the best places to cut."""
    title: str | None = None
    room: str | None = None
    """Overrides the identity's room."""
    name: str | None = None
    """A name for the first drawer, which is used if it is free in its room."""
    project: str | None = None
    """The name of the folder or repository that it belongs to."""
    kind: Literal["file", "manual", "transcript", "other"] = "other"
    uri: str | None = None
    """Where a person can see the original: a path or a URL."""
    tags: Sequence[str] = ()
    metadata: Mapping[str, Any] = field(default_factory=dict)
    occurred_at: datetime | str | None = None
    """When it was written or said."""
    links: Sequence[Link] = ()
    superseded: bool = False
    """Whether the origin has replaced it with another document, so that it is filed as history only."""
    thread: Thread | None = None
    activity: Activity | None = None
    workspace: Workspace | None = None
    """If it is given, the project that the host finds replaces `project`, and a `room` that equals `project`."""


@dataclass(frozen=True, slots=True)
class Uncut:
    """What `Source.chunk` sees of a document."""

    id: str
    text: str
    boundaries: Sequence[int]


def given_fields(**records: Thread | Activity | Workspace | None) -> dict[str, dict[str, Any]]:
    """Return the records that are given as JSON objects, each without its empty fields."""
    objects: dict[str, dict[str, Any]] = {}
    for key, record in records.items():
        if record is not None:
            values = {name: getattr(record, name) for name in record.__match_args__}
            objects[key] = {name: value for name, value in values.items() if value or value == 0}
    return objects


def fingerprint(text: str) -> str:
    """Return a short hash of the text, fit for a revision."""
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=16).hexdigest()
