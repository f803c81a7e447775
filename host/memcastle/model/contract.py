"""The contract's records as the host holds them. `wit/` documents each field.

Values that came from a source have the right types and nothing more: the pipeline checks the rest.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

CONTRACT = (1, 0)


class Project(NamedTuple):
    name: str
    wing: str | None


class Request(NamedTuple):
    locator: str | None
    places: Sequence[str]
    options: Mapping[str, str]
    machine: str
    project: Project | None


class Identity(NamedTuple):
    account: str | None
    locator: str
    collection: str
    wing: str
    room: str
    covers: list[str]


class PageRequest(NamedTuple):
    request: Request
    identity: Identity
    cursor: str | None
    full: bool
    max_documents: int
    max_bytes: int


class RawDocument(NamedTuple):
    id: str
    revision: str
    body: str
    metadata: str
    updated_at: str | None
    state: str


class Removal(NamedTuple):
    id: str
    reason: str


class Skip(NamedTuple):
    item: str
    reason: str
    detail: str = ""
    times: int = 1


class Page(NamedTuple):
    documents: list[RawDocument]
    removed: list[Removal]
    skipped: list[Skip]
    positions: dict[str, str]
    unchanged: int
    filtered: int
    cursor: str
    done: bool


class Link(NamedTuple):
    kind: str
    target: str


class Document(NamedTuple):
    text: str
    boundaries: list[int]
    title: str | None
    room: str | None
    name: str | None
    project: str | None
    kind: str
    uri: str | None
    tags: list[str]
    metadata: str
    occurred_at: str | None
    links: list[Link]
    superseded: bool


class Uncut(NamedTuple):
    id: str
    text: str
    boundaries: list[int]


class Normalized(NamedTuple):
    document: Document
    cuts: list[int] | None
    """The source's own, if it has any."""


class Filed(NamedTuple):
    id: str
    revision: str
    state: str


class Refusal(Exception):
    """An import's `host-error`: the source is told, and the run goes on."""

    def __init__(self, kind: str, message: str, seconds: int = 0) -> None:
        super().__init__(kind, message, seconds)
        self.kind, self.message, self.seconds = kind, message, seconds

    def bare(self) -> "Refusal":
        """To keep as a value. A traceback holds on to all that was read before the refusal."""
        return Refusal(*self.args)


class SourceError(Exception):
    """An export's `source-error`, by the name of its case."""

    def __init__(self, kind: str, message: str, help: str = "", seconds: int = 0) -> None:
        super().__init__(kind, message, help, seconds)
        self.kind, self.message, self.help, self.seconds = kind, message, help, seconds
