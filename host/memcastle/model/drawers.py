"""Wings, rooms and drawers, as callers see them."""

import hashlib
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any, Literal

from memcastle.model import ids
from memcastle.model.frozen import field, frozen
from memcastle.model.serial import Result
from memcastle.model.text import shorten

SourceKind = Literal["file", "manual", "note", "transcript", "other"]
Actor = Literal["user", "agent"]

_BRIEF_FIELDS = ("id", "short_id", "room", "wing_name", "room_name", "name", "source", "created_at")
_TITLE_LABEL_CHARS = 80
_TEXT_LABEL_CHARS = 60


@frozen
class Wing(Result):
    """The upper of the two levels under which drawers are filed, such as a project."""

    id: str
    palace: str
    """The palace's id."""
    name: str
    description: str | None
    created_at: datetime
    rooms: int
    """How many rooms it has."""
    drawers: int
    """How many current drawers it has."""


@frozen
class Room(Result):
    """A group of drawers within a wing, such as a project's notes."""

    id: str
    wing: str
    """The wing's id."""
    name: str
    description: str | None
    created_at: datetime
    wing_name: str
    drawers: int
    """How many current drawers it has."""


@frozen
class Origin(Result):
    """The mined document that a drawer was cut from."""

    source_id: str
    """The id of the identity that owns the document: see `MinedSource`."""
    source: str
    """The source's name, such as `github`."""
    collection: str
    """The set within which the document's id is unique, such as a machine or a server."""
    document: str
    """The document's id."""
    chunk: int
    """The drawer's place in the document, counting from 0."""
    revision: str
    title: str | None
    metadata: dict[str, Any]
    occurred_at: datetime | None
    """When the document was written or said, if the source knows."""
    thread: str | None = None
    """The id of its thread: a session's id, or that of the opening document. `None` if the backend has no threads."""
    place: int = 0
    """Orders the documents of the thread."""


@frozen
class DrawerSource(Result):
    """Where a drawer's text came from."""

    kind: str
    """`file`, `manual`, `note`, `transcript` or `other`."""
    uri: str | None = None
    """The path or URL at which a person can see the original."""
    agent: str | None = None
    """The agent that wrote it, if one is named."""
    origin: Origin | None = None
    """The document, if the drawer was mined. It is `None` if the drawer was written."""


@frozen
class Provenance(Result):
    """Who asked for a drawer to be stored, such as `cli` or `mcp`, and the job that stored it, if any."""

    requested_by: str
    job_id: str | None = None


@frozen
class Annotation(Result):
    """What a person or an agent has said about a drawer. A drawer's replacement inherits the first five fields."""

    type: str | None = None
    """Such as `decision`, `preference` or `correction`."""
    description: str | None = None
    """One line that says what it is about."""
    described_by: Actor | None = None
    """Who wrote the description, which need not be who wrote the text."""
    importance: float | None = None
    """From 0 to 1."""
    pinned_by: Actor | None = None
    """Who pinned it, if it is pinned."""
    ending: Literal["superseded", "retracted"] | None = None
    """How it was closed, if that was done to correct it. Mining then never brings its text back."""
    ended_by: Actor | None = None
    reason: str | None = None
    """Who closed it, and why."""


@frozen
class Drawer(Result):
    """A piece of text that was true from `valid_from` until `valid_to`. It is the unit that a search finds.

    An edit closes the drawer and opens another, so the old text stays in history.
    """

    id: str
    short_id: str = field(default="", kw_only=True, repr=False, compare=False)
    """The end of the id, which is accepted wherever the id is. It is always set from `id`."""
    room: str
    """The room's id."""
    wing_name: str
    room_name: str
    name: str | None
    """A name that no other current drawer of its room has."""
    project: str | None
    """The repository or folder that it is about."""
    content: str
    content_hash: str
    """The SHA-256 of `content`, in hexadecimal."""
    source: DrawerSource
    tags: list[str]
    provenance: Provenance
    valid_from: datetime
    valid_to: datetime | None
    """When it was closed, or `None` while it is current."""
    supersedes: str | None
    """The id of the drawer that it replaced."""
    superseded_by: str | None
    """The id of the drawer that replaced it."""
    created_at: datetime
    updated_at: datetime
    annotation: Annotation | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        object.__setattr__(self, "short_id", ids.short_id(self.id))

    def preview(self, chars: int = 120) -> str:
        """Return the start of the text as one line of at most `chars` characters."""
        start = self.content[: 4 * chars]  # More than is shown, since runs of spaces shrink.
        return shorten(" ".join(start.split()), chars)

    @property
    def label(self) -> str:
        """One line to know it by: its title, its name, or else the start of its text."""
        title = title_of(self) or self.name
        if title:
            return shorten(" ".join(title.split()), _TITLE_LABEL_CHARS)
        return self.preview(_TEXT_LABEL_CHARS)

    def brief(self) -> dict[str, Any]:
        """Return the short JSON form that lists use, with a `preview` in place of the text."""
        whole = self.to_json()
        return {key: whole[key] for key in _BRIEF_FIELDS} | {"chars": len(self.content), "preview": self.preview()}


@frozen
class NewDrawer:
    """A drawer that a person or an agent writes, as opposed to one that is mined.

    `wing` and `room` are names, and are created if they do not exist.
    """

    wing: str
    room: str
    content: str
    source: DrawerSource
    requested_by: str
    name: str | None = None
    project: str | None = None
    tags: list[str] = field(default_factory=list)
    job_id: str | None = None


@frozen
class Written(Result):
    """The result of writing a drawer."""

    created: bool
    """False if the room already held the same text. `drawer` is then the one that holds it."""
    drawer: Drawer

    def to_json(self) -> dict[str, Any]:
        return {"created": self.created, **self.drawer.to_json()}


@frozen
class Superseded(Result):
    """The result of replacing a drawer: the closed drawer, and the new one unless it was only retired."""

    superseded: Drawer
    replacement: Drawer | None


@frozen
class History(Result):
    """Every version of a drawer, oldest first."""

    drawer: str
    """The id of the drawer that was asked about."""
    versions: list[Drawer]


@frozen
class Deleted(Result):
    """How many wings and rooms a deletion hid, and how many drawers it closed. Those stay in history."""

    wings: int
    rooms: int
    drawers: int


def in_batches(drawers: Iterable[Drawer], chars: int) -> Iterator[list[Drawer]]:
    """Yield drawers in lists, each of which ends as soon as its texts have `chars` characters."""
    batch = []
    batch_chars = 0
    for drawer in drawers:
        batch.append(drawer)
        batch_chars += len(drawer.content)
        if batch_chars >= chars:
            yield batch
            batch = []
            batch_chars = 0
    if batch:
        yield batch


def content_hash(content: str) -> str:
    """Return the hash by which drawers of equal text are matched: SHA-256, in hexadecimal."""
    return hashlib.sha256(content.encode()).hexdigest()


def replacement_for(old: Drawer, content: str, requested_by: str) -> NewDrawer:
    """Return the drawer that replaces another with new text. That of a mined drawer belongs to no document."""
    kind = "manual" if old.source.origin else old.source.kind
    return NewDrawer(
        wing=old.wing_name,
        room=old.room_name,
        content=content,
        source=DrawerSource(kind, old.source.uri, old.source.agent),
        requested_by=requested_by,
        name=old.name,
        project=old.project,
        tags=old.tags,
    )


def title_of(drawer: Drawer) -> str | None:
    """Return the title that is indexed beside a drawer's text: its document's or, if it was written, its name."""
    return drawer.source.origin.title if drawer.source.origin else drawer.name


def page_of(drawer: Drawer) -> int | None:
    """Return the page that a drawer is from, if its file has pages."""
    origin = drawer.source.origin
    page = origin.metadata.get("page") if origin and drawer.source.kind == "file" else None
    return page if type(page) is int else None


def is_extracted(drawer: Drawer) -> bool:
    """Return whether a drawer has text that was taken out of a file, such as a PDF, and not that file's lines."""
    return drawer.source.origin is not None and drawer.source.origin.source == "documents"


def searched_title_of(drawer: Drawer) -> str:
    """Return the words that a search weighs as a drawer's title. A written drawer's description is among them."""
    title = title_of(drawer) or ""
    if drawer.source.origin is None and drawer.annotation and drawer.annotation.description:
        return f"{title} {drawer.annotation.description}"
    return title


def document_of(drawer: Drawer) -> tuple[str, str, str] | None:
    """Return the source, collection and id of a drawer's document, or `None` if it was not mined."""
    origin = drawer.source.origin
    return (origin.source, origin.collection, origin.document) if origin else None


def thread_of(drawer: Drawer) -> tuple[str, ...]:
    """Return what the drawers of one thread have in common. A written drawer is a thread of its own."""
    origin = drawer.source.origin
    return (origin.source, origin.collection, origin.thread or origin.document) if origin else (drawer.id,)


def happened_at(drawer: Drawer) -> datetime:
    """Return when a drawer's text was said or written, as far as that is known."""
    origin = drawer.source.origin
    return origin.occurred_at if origin and origin.occurred_at else drawer.valid_from
