"""The records of the contract with sources, as the host holds them. `wit/` documents each field.

Values that came from a source have the right types and nothing more: the pipeline checks the rest.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

CONTRACT = (1, 1)
"""The major and minor version of the contract that this host implements."""


class Project(NamedTuple):
    """The project in which the user's path lies, with the wing that its own settings ask for."""

    name: str
    wing: str | None


class Request(NamedTuple):
    """What the user asked to mine."""

    locator: str | None
    places: Sequence[str]
    options: Mapping[str, str]
    machine: str
    project: Project | None


class Identity(NamedTuple):
    """A source's answer to `identify`: what a request names, and where its documents go by default."""

    account: str | None
    locator: str
    collection: str
    wing: str
    room: str
    covers: list[str]


class PageRequest(NamedTuple):
    """The argument of `acquire`, which asks for the page that follows `cursor`."""

    request: Request
    identity: Identity
    cursor: str | None
    full: bool
    max_documents: int
    max_bytes: int
    failed: tuple[str, ...] = ()
    """The items whose attempts have failed in this run, oldest first."""
    task_bytes: int | None = None
    """If it is set, the source may leave work to tasks, each of which reads about this much."""
    task: str | None = None
    """The `Task.value` whose pages are asked for, in place of those of the whole run."""
    task_secs: float | None = None
    """How long a page of that task should take at most."""


class RawDocument(NamedTuple):
    """A document as the origin has it, before `normalize`."""

    id: str
    revision: str
    body: str
    metadata: str
    updated_at: str | None
    state: str


class Removal(NamedTuple):
    """A source's report that a filed document should stop being current."""

    id: str
    reason: str
    """`deleted` if the origin confirms that it is gone, or `ignored` if the user's ignore rules now cover it."""


class Skip(NamedTuple):
    """Something that a source passed over. Whatever is already filed for it stays."""

    item: str
    reason: str
    detail: str = ""
    times: int = 1
    """How many things this one skip stands for."""


class Task(NamedTuple):
    """A piece of a run that any instance of the source can do."""

    value: str
    """What the source needs to know for it. The host only hands it back."""
    attempting: str | None = None
    """The item that is to blame if the task kills the source."""


class Page(NamedTuple):
    """A source's answer to `acquire`. It is committed together with its cursor."""

    documents: list[RawDocument]
    removed: list[Removal]
    skipped: list[Skip]
    positions: dict[str, str]
    unchanged: int
    filtered: int
    cursor: str
    done: bool
    attempting: str | None = None
    """The item that the source works on in its next call, and that is to blame if that call kills it."""
    tasks: Sequence[Task] = ()
    """The work whose pages follow this one, in order. `cursor` and `done` hold only after it."""


class Link(NamedTuple):
    """A link to another document of the same collection, which need not exist yet."""

    kind: str
    """Such as `child-of`, `mentions` or `supersedes`."""
    target: str
    """The other document's id."""


class Document(NamedTuple):
    """A document as `normalize` returns it, not yet redacted or cut."""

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
    extra: str = ""
    """A JSON object with its thread, activity and workspace, or nothing."""


class Uncut(NamedTuple):
    """What `chunk` sees of a document."""

    id: str
    text: str
    boundaries: list[int]


class Normalized(NamedTuple):
    """A normalized document, with the source's answer to `chunk`."""

    document: Document
    cuts: list[int] | None
    """The offsets at which the source wants drawers to start, or `None` if the host is to choose."""


class Filed(NamedTuple):
    """What a source is told of a document that the palace holds, so that it can skip one that is unchanged.

    The revision and the state are empty if the host wants the document again.
    """

    id: str
    revision: str
    state: str


class Refusal(Exception):
    """Raised when the host will not or cannot do what a source asked.

    The source receives it as the import's `host-error`, and the run goes on.
    """

    def __init__(self, kind: str, message: str, seconds: int = 0) -> None:
        super().__init__(kind, message, seconds)
        self.kind = kind
        self.message = message
        self.seconds = seconds

    def without_traceback(self) -> "Refusal":
        """Return a copy without the traceback, to keep as a value.

        A traceback holds on to all that was read before the refusal.
        """
        return Refusal(*self.args)


class SourceError(Exception):
    """Raised when a source's export returns a `source-error`. `kind` is the name of the case."""

    def __init__(self, kind: str, message: str, help: str = "", seconds: int = 0) -> None:
        super().__init__(kind, message, help, seconds)
        self.kind = kind
        self.message = message
        self.help = help
        self.seconds = seconds
