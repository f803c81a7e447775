"""The optional parts of a backend.

`Backend` is frozen as version 1, so that a backend written against it keeps working. Whatever the host needs beyond
that is a part that is declared here. A backend that has one lists its name in `optional_parts`, and offers it as the
attribute of that name. Without it the host falls back on version 1, or raises `store::unsupported`.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, Protocol, TypeVar

from memcastle.model.drawers import Drawer, NewDrawer, Written
from memcastle.model.errors import Conflict
from memcastle.model.frozen import field_names
from memcastle.model.paging import DrawerPosition, ThreadPosition
from memcastle.model.queries import Filter, Match, Phrase
from memcastle.palace.backend import Backend
from memcastle.palace.graph_part import KnowledgeGraph

if TYPE_CHECKING:
    from memcastle.model.console import ConsoleView, QueryLimits, QueryResult
    from memcastle.model.events import Observer
    from memcastle.model.filing import Filer
    from memcastle.model.memories import DiarySummary
    from memcastle.model.moves import FiledWorkspace, Move, Moved
    from memcastle.model.prune_rules import Verdict
    from memcastle.model.pruning import HeldThread, PruneCriteria
    from memcastle.model.reading import Outline, ThreadMatch, ThreadName
    from memcastle.model.reconciliation import Holding
    from memcastle.model.revisions import DrawerVersion
    from memcastle.model.scrubbing import UnfinishedErasure
    from memcastle.model.summary import DrawerGroup
    from memcastle.model.threads import Activity, ThreadKey
    from memcastle.model.times import Micros

P = TypeVar("P")
T = TypeVar("T")

VERSION_1_FILTERS = frozenset(
    "wing room project source source_kind tags valid historical agent checkpointed metadata".split()
)
"""The fields of `Filter` that every backend obeys. A later field belongs to an optional part."""


class OptionalPart(NamedTuple, Generic[P]):
    """An addition to the backend protocol, whose methods are those of `protocol`."""

    name: str
    protocol: type
    filters: tuple[str, ...] = ()
    """The fields of `Filter` that a backend with this part obeys, in every method that takes a filter."""

    def find(self, backend: Backend) -> P | None:
        """Return the backend's part, or `None` if it does not declare one."""
        if self.name not in getattr(backend, "optional_parts", ()):
            return None
        part: P = getattr(backend, self.name)
        return part

    def require(self, backend: Backend, purpose: str) -> P:
        """Return the backend's part, or raise `store::unsupported`. `purpose` completes "the backend cannot …"."""
        part = self.find(backend)
        if part is None:
            help = f"Upgrade the backend to one that has the optional part `{self.name}`."
            raise Conflict("store::unsupported", f"this palace's backend cannot {purpose}", help)
        return part


class Paging(Protocol):
    """Go on with a list of drawers from where a page ended. Without it, the host reads the list from its start."""

    def drawers_after(self, where: Filter, position: DrawerPosition, limit: int) -> list[Drawer]:
        """Return the drawers that follow `position` in the order of `Drawers.newest`.

        If that drawer has been erased, begin with the first drawer of the same `valid_from`, so that none is missed.
        """


PAGING = OptionalPart[Paging]("paging", Paging)


class Scrubbing(Protocol):
    """Tell of erased text that is still on the disk, and finish erasing it. `forget` obeys `Target.defer_scrub`."""

    def unfinished(self) -> "UnfinishedErasure | None":
        """Return what is known of an erasure that is unfinished, if there is one. This changes nothing."""

    def finish(self, observer: "Observer") -> None:
        """Get erased text off the disk, or raise `forget::unfinished`. Tell the observer of any wait."""


SCRUBBING = OptionalPart[Scrubbing]("scrubbing", Scrubbing)


class RedactionHistory(Protocol):
    """Remember which redaction rules the stored text is from. Without it, `doctor` cannot say when a repair is due."""

    def rules_version(self) -> int:
        """Return what `set_rules_version` last stored. At first it is `REDACTION_VERSION`, or 1 in an old palace."""

    def set_rules_version(self, version: int) -> None:
        """Store the version of the oldest rules that any text is from."""

    def holds_redactable_text(self) -> bool:
        """Return, quickly, whether there is any drawer that `Upkeep.rewrite` would look at."""

    def drop_notes(self, holds_secret: Callable[[str], bool]) -> None:
        """Drop the cursors, positions and documents' states that hold a secret. The next `rewrite` erases them."""


REDACTION_HISTORY = OptionalPart[RedactionHistory]("redaction_history", RedactionHistory)


class Threads(Protocol):
    """Store each document's `Incoming.thread` and `activity`, and give them back in `Origin` and `DocumentRecord`.

    `Erasure` obeys `Target.threads`, `project` and `misfiled`. Neither a mine nor an import adds to a thread, or to a
    path of transcripts, that was forgotten whole. Without this part, `forget` takes neither a thread nor a project.

    With it, a backend obeys the filters by when a thing happened, and by file, command and branch.
    """

    def find(self, reference: str) -> list["ThreadKey"]:
        """Return the threads, forgotten ones too, that a session's id or an `owner/repo#N` names."""


THREADS = OptionalPart[Threads](
    "threads", Threads, filters=("happened_since", "happened_before", "file", "command", "branch")
)


class ShortIds(Protocol):
    """Find an id by its last digits, of which there are at least seven. Without it, only whole ids are accepted."""

    def drawers(self, digits: str) -> list[str]:
        """Return, in order, the ids of the drawers of any version that end with these lower-case digits."""

    def jobs(self, digits: str) -> list[str]:
        """Return the ids of jobs in the same way."""


SHORT_IDS = OptionalPart[ShortIds]("short_ids", ShortIds)


class Reading(Protocol):
    """Read threads in order, and list them. It builds on `Threads`. Without it, only a written drawer can be shown.

    A thread is asked for by the id of any of its drawers. It consists of its current drawers and, if that one is
    closed, those of the same document that were closed with it. Documents go by their place, and drawers by their
    chunk. Among documents of one place, the thread's opener comes first, and the others go by their ids.
    """

    def outline(self, drawer_id: str) -> "Outline | None":
        """Describe a drawer's thread, or return `None` if there is no such mined drawer."""

    def drawer_ids(self, drawer_id: str, skip: int, count: int | None) -> Iterator[str]:
        """Yield, in order, the ids of the drawers of `count` documents, or of all, that follow the first `skip`.

        The caller may take hours over them, so hold no transaction or lock in between.
        """

    def newest(self, where: Filter, after: ThreadPosition | None, limit: int) -> list["ThreadMatch"]:
        """Return the threads in which a drawer passes the filter, by falling `last_at` and `least_id`.

        With `after`, return only those that come after it in that order. A written drawer is a thread by itself.
        """

    def names(self, text: str, limit: int) -> list["ThreadName"]:
        """Return, newest first, the names of current threads whose id or address holds a text, in any ASCII case."""

    def names_near(self, text: str, limit: int) -> list["ThreadName"]:
        """Return, quickly and as `names` does, at least those whose id starts with a text, or that have its last step.

        A last step is what follows the last slash. An address may go on after it with a `#`.
        """


READING = OptionalPart[Reading]("reading", Reading)


class ThreadHistory(Protocol):
    """Tell what has happened in a thread, which is asked for as in `Reading`. A written drawer gives empty lists.

    Without it, a thread's history has only the versions of one drawer, and its activity is not shown.
    """

    def versions(self, drawer_id: str) -> list["DrawerVersion"]:
        """Return every drawer of each document that has a closed drawer, or drawers of different `valid_from`."""

    def activity(self, drawer_id: str) -> "Activity":
        """Return the activity of the documents that have a current drawer, in order, with each pair once."""


THREAD_HISTORY = OptionalPart[ThreadHistory]("thread_history", ThreadHistory)


class Moving(Protocol):
    """Follow a folder that has moved, and correct projects. Without it, `move` is refused."""

    def preview(self, move: "Move") -> "Moved":
        """Return what `move` would, and change nothing."""

    def move(self, move: "Move") -> "Moved":
        """Rewrite the paths of documents, links, identities, positions, tombstones and notes, all or none.

        Drawers keep their ids. A document whose new id is taken is merged with that one, and the tombstones of both
        hold for it.
        """

    def workspaces(self) -> list["FiledWorkspace"]:
        """Return where this machine's transcripts and notes were made, by their metadata's `cwd` and their `uri`."""

    def change_projects(self, projects: dict["FiledWorkspace", str | None]) -> None:
        """Give those transcripts and notes new projects. A transcript's room that is named for its project follows."""


MOVING = OptionalPart[Moving]("moving", Moving)

WRITTEN = ""
"""Stands for the owner of the drawers that were written, and not mined."""


class Owners(Protocol):
    """Tell drawers apart by the identity that owns their document. Without it, no miner has a profile of its own."""

    def unembedded(self, space: str, where: Filter, owners: Sequence[str], limit: int) -> tuple[list[str], int]:
        """Return what `Vectors.missing` would, among the drawers whose `Origin.source_id` is one of `owners`.

        The empty string among them stands for the drawers that have no origin.
        """


OWNERS = OptionalPart[Owners]("owners", Owners)


class Terms(Protocol):
    """Index words as people type them, and answer two more questions of the index.

    The index of `Words` then goes by the `stem` of each of `folded_words`, in texts and in phrases alike, and also
    holds the `name_parts` of each title and text.
    """

    def present(self, phrases: Sequence[Phrase]) -> list[Phrase]:
        """Return those of some hundreds of phrases that any drawer has, in their order."""

    def search_verbatim(
        self, match: Match, weights: Sequence[float], texts: Sequence[str], where: Filter, limit: int
    ) -> list[Drawer]:
        """Return what `Words.search` would, of the drawers whose title or text has each of `texts`.

        ASCII letter case does not count. A character beyond ASCII in one of `texts` may stand for any.
        """


TERMS = OptionalPart[Terms]("terms", Terms)


class Memories(Protocol):
    """Store annotations, and links that are made by hand. Without it, `memory` and `digest` are refused.

    Every drawer comes with its `annotation`, which its replacement inherits with its links, except for contradictions.
    `Drawers.neighbours` follows those links and `[[name]]`, the word index holds `searched_title_of` a drawer,
    `KnownDrawer.corrected` is set, and `Transfer` carries annotations and `MemoryLinkRecord`s.

    `changes` and `ending` map fields of `Annotation` to their new values. Each method is all or nothing, and one that
    needs a current drawer raises `palace::drawer_superseded` for a closed one.
    """

    def remember(self, new: NewDrawer, changes: Mapping[str, Any]) -> Written:
        """Write a drawer as `Drawers.write` does, and annotate it if it is new."""

    def annotate(self, id: str, changes: Mapping[str, Any]) -> Drawer:
        """Change a current drawer's annotation, and return the drawer."""

    def supersede(self, id: str, new: NewDrawer, changes: Mapping[str, Any], ending: Mapping[str, Any]) -> Drawer:
        """Replace a current drawer, and return the new one. It gets the `changes`, and the old one the `ending`."""

    def end(self, id: str, ending: Mapping[str, Any], in_favour_of: str | None) -> Drawer:
        """Close a current drawer and return it. The current drawer `in_favour_of` gets a link that `supersedes` it."""

    def link(self, start: str, kind: str, end: str) -> bool:
        """Link two current drawers. Return false if they were linked so or, for a two-way kind, the other way round."""

    def unlink(self, one: str, other: str, kinds: list[str]) -> int:
        """Delete the links of these kinds between two drawers, in either direction, and return their number."""

    def named(self, name: str) -> list[Drawer]:
        """Return the written drawers of a name in any ASCII letter case: the current ones, then the last closed."""

    def most_important(self, where: Filter, limit: int) -> list[Drawer]:
        """Return drawers by falling importance, then by falling `valid_from` and id."""

    def count(self, where: Filter) -> int:
        """Return how many drawers pass a filter."""

    def contradictions(self, where: Filter, limit: int) -> list[tuple[Drawer, Drawer]]:
        """Return, newest first, the current drawers that contradict each other, where either passes the filter."""


MEMORIES = OptionalPart[Memories]("memories", Memories, filters=("memories", "memory_type", "pinned", "projectless"))


class Diaries(Protocol):
    """Tell which agents keep a diary, and where. Without it, `Diary.list` is refused."""

    def summaries(self) -> list["DiarySummary"]:
        """Count the current drawers of each named agent in each room `diary`. The last one written in comes first."""


DIARIES = OptionalPart[Diaries]("diaries", Diaries)


class Holdings(Protocol):
    """Give a part of what `Documents.holdings` does. Without it, `reconcile` loads the whole collection."""

    def with_ids(self, filer: "Filer", ids: Sequence[str]) -> list["Holding"]:
        """Return the documents of these ids."""

    def owned_or_under(self, filer: "Filer", addresses: Sequence[str]) -> list["Holding"]:
        """Return at least the filed documents that the filer owns, or whose `uri` is at or under an address."""


HOLDINGS = OptionalPart[Holdings]("holdings", Holdings)


class Snapshots(Protocol):
    """Run many reads as one. Without it, a search has a transaction for each thing that it asks about each hit."""

    def read(self, work: Callable[[], T]) -> T:
        """Call `work`, whose reads of drawers and threads see one state of the palace. It may be called again."""


SNAPSHOTS = OptionalPart[Snapshots]("snapshots", Snapshots)


def in_one_read(backend: Backend, work: Callable[[], T]) -> T:
    """Call `work`, which only reads and is harmless to repeat, in one transaction if the backend can."""
    snapshots = SNAPSHOTS.find(backend)
    return snapshots.read(work) if snapshots else work()


class Pruning(Protocol):
    """Take whole threads or their history, and keep them from being filed again. Without it, `prune` is refused.

    A document that loses its last drawer is pruned. It keeps its status, revision and state, and gets the `text_digest`
    of its current drawers' hashes, or `WAS_RETIRED`. When it comes again, `Documents` asks `digest_if_still_pruned`,
    and for a digest files it `as_pruned` and counts it as `unchanged`. `Holding` and `DocumentRecord` show that it is
    pruned, and forgetting it ends that. No import brings back a written drawer that was pruned. It builds on `Threads`.
    """

    def threads(self, sources: Sequence[str]) -> Iterator["HeldThread"]:
        """Yield each thread of these sources that has drawers. With none named, yield all, written ones too."""

    def take(self, sources: Sequence[str], choose: Callable[["HeldThread"], "Verdict | None"]) -> Iterator["Verdict"]:
        """Call `choose` for the same threads, and delete the drawers of each verdict that has no protection.

        It may take many transactions, but a thread is loaded and pruned within one. Yield each verdict after that.
        """

    def shrink(self, observer: "Observer") -> None:
        """Give back the space of all that `take` has deleted, in this process or in one that was killed."""

    def size(self) -> int:
        """Return how many bytes the palace takes on the disk."""

    def preview_undo(self, criteria: "PruneCriteria") -> dict[str, int]:
        """Return what `undo` would, and change nothing."""

    def undo(self, criteria: "PruneCriteria") -> dict[str, int]:
        """Have the next run file pruned documents again, and return their number by source. Tombstones stay.

        It obeys `sources`, `project` and `before`, for whole threads: any document may be in the project, and all
        must be old enough.
        """


PRUNING = OptionalPart[Pruning]("pruning", Pruning)


class Summary(Protocol):
    """Count the current drawers, quickly. Without it, `Castle.summary` is refused, except for `attention`.

    A drawer happened at its document's `occurred_at` or, without one, at its own `valid_from`. The name of a project or
    a tag may be cut to 255 characters.
    """

    def activity(self, boundaries: Sequence["Micros"], project: str | None) -> list[int]:
        """Return how many documents and written drawers happened from each boundary up to the next. They ascend.

        A document counts once for each time that its drawers have. `project` is compared as a `Filter`'s is.
        """

    def latest(self) -> "Micros | None":
        """Return when the latest drawer happened, or `None` if there is none."""

    def drawers(self) -> int:
        """Return how many drawers there are."""

    def projects(self, limit: int) -> list["DrawerGroup"]:
        """Return projects by falling `last_at`, then by name. Spellings in any ASCII case go under the least one."""

    def sources(self) -> list["DrawerGroup"]:
        """Return the sources of the mined drawers, in the same order."""

    def tags(self, limit: int) -> list["DrawerGroup"]:
        """Return tags by their falling number of drawers, then by name."""


SUMMARY = OptionalPart[Summary]("summary", Summary)


class Console(Protocol):
    """Run a user's SQL, and let it change nothing. Without it, `db query` is refused."""

    def query(self, sql: str, limits: "QueryLimits") -> "QueryResult":
        """Run one statement that only reads, and return as many whole rows as the limits allow.

        Raise `console::not_read_only`, `several_statements`, `invalid`, `timeout` or `too_large` if it cannot be done.
        """

    def views(self) -> list["ConsoleView"]:
        """Return the stable views that a statement can select from. They are those of `docs/console.md`."""


CONSOLE = OptionalPart[Console]("console", Console)

GRAPH = OptionalPart[KnowledgeGraph]("graph", KnowledgeGraph)

OPTIONAL_PARTS = (
    OWNERS,
    PAGING,
    SCRUBBING,
    REDACTION_HISTORY,
    THREADS,
    SHORT_IDS,
    READING,
    THREAD_HISTORY,
    MOVING,
    TERMS,
    MEMORIES,
    PRUNING,
    SUMMARY,
    GRAPH,
    CONSOLE,
    DIARIES,
    HOLDINGS,
    SNAPSHOTS,
)


def obeyed_filters(backend: Backend) -> set[str]:
    """Return the fields of `Filter` that a backend obeys."""
    declared = getattr(backend, "optional_parts", ())
    return set(VERSION_1_FILTERS).union(*(part.filters for part in OPTIONAL_PARTS if part.name in declared))


def check_filter(backend: Backend, where: Filter) -> None:
    """Raise `store::unsupported` if the filter sets a field that the backend would pass over."""
    known = obeyed_filters(backend)
    unset = type(where)()
    for name in field_names(type(where)):
        if name not in known and getattr(where, name) != getattr(unset, name):
            raise Conflict(
                "store::unsupported",
                f"this palace's backend cannot filter by `{name}`",
                "Leave that filter out, or upgrade the backend.",
            )
