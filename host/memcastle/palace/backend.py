"""Version 1 of the backend protocol: what a storage backend does.

Each method is one whole operation: atomic, and safe to call from several threads and processes at once. The rules are
not the backend's to decide. It loads what `model.filing.plan` needs, calls it inside its transaction, and writes the
result. Failures are `MemcastleError`s.

This protocol is frozen, so no member or parameter is ever added. The host's later needs are the parts in `optional.py`.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:  # Every command imports this module, and needs few of these.
    from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

    from memcastle.model.changes import Change
    from memcastle.model.contract import Filed, Removal
    from memcastle.model.drawers import Deleted, Drawer, NewDrawer, Room, Superseded, Wing, Written
    from memcastle.model.filing import Filer, FilingPage, Tally
    from memcastle.model.firings import Fired, Occasion, TriggerState
    from memcastle.model.forgetting import Forgotten, Target, Tombstone
    from memcastle.model.identities import Bookmark, MinedSource, SourceKey
    from memcastle.model.jobs import Fence, Job, JobFilter, Progress
    from memcastle.model.links import Neighbour
    from memcastle.model.queries import Copy, Filter, Match, Phrase
    from memcastle.model.reconciliation import Holding
    from memcastle.model.records import Imported, Record
    from memcastle.model.status import Finding, Schema, StoreInfo
    from memcastle.model.vectors import Closeness, Passage, Space, Vector


class Jobs(Protocol):
    """Job records. The process that makes a job `running` holds it until it calls `release`."""

    def add(self, job: Job) -> Job:
        """Record a job, and return it.

        A queued job joins a queued job of equal `kind`, which is returned instead, with the higher of their priorities.
        """

    def change(self, id: str, rule: Callable[[Job], Job]) -> Job | None:
        """Replace a job by what the rule makes of it, and return that; or `None` if there is no such job."""

    def release(self, fence: Fence) -> None:
        """Let go of an attempt that this process has finished with, whether or not it could record its end."""

    def is_orphan(self, job: Job) -> bool:
        """Return whether the process of a running job is known to be dead, or to have released it."""

    def evict(self, job: Job) -> None:
        """Take from the stalled process of a running job whatever locks can be taken."""

    def get(self, id: str) -> Job | None:
        """Return the job with this id, if there is one."""

    def newest(self, where: JobFilter, limit: int | None = None) -> list[Job]:
        """Return the jobs that pass the filter, the last one added first."""

    def counts(self) -> dict[str, int]:
        """Return how many jobs there are of each status."""

    def trim(self, keep: int) -> None:
        """Delete finished jobs, except the last `keep` to finish and each miner's last of each status."""


class Firings(Protocol):
    """What is remembered of triggers, so that a restart neither loses nor repeats a firing."""

    def states(self) -> dict[str, TriggerState]:
        """Return the states by the trigger's name. In a shared palace, `@` and a digest of its settings follow that."""

    def change(self, trigger: str, rule: Callable[[TriggerState], TriggerState]) -> None:
        """Replace a trigger's state by what the rule makes of it. One that has none starts from `TriggerState()`."""

    def fire(self, trigger: str, job: Job, occasion: Occasion | None) -> Fired:
        """Add a queued job and count the firing, unless the occasion is remembered already."""


class Changes(Protocol):
    """The feed of changes. Every write announces itself here, and only the last few changes are kept."""

    def latest(self) -> int:
        """Return the position of the last change."""

    def after(self, position: int) -> tuple[list[Change], int]:
        """Return the changes since a position, or one `resync` if some are gone; and the new position."""


class Runs(Protocol):
    """The identities that are mined. One job at a time has an identity's turn, until it stops running."""

    def take_turn(self, key: SourceKey, fence: Fence) -> bool:
        """Give the turn to this attempt, and return whether that was possible.

        It is refused while another job has it, unless that is an orphan or its lease has lapsed.
        """

    def bookmark(self, key: SourceKey) -> Bookmark:
        """Return where the identity's last run left off, or an empty bookmark."""

    def sources(self) -> list[MinedSource]:
        """Return every identity that has had a turn."""


class Documents(Protocol):
    """Mined documents.

    `Filed` records come ascending by the bytes of their ids. One that `is_stale` has an empty revision and state, so
    that its source sends it again.
    """

    def lookup(self, filer: Filer, ids: Sequence[str]) -> list[Filed]:
        """Return the records of those documents of the filer's collection that are filed."""

    def scan(self, filer: Filer, prefix: str, after: str | None, limit: int) -> list[Filed]:
        """Return the records of the filed documents whose ids start with `prefix` and come after `after`."""

    def positions(self, source_id: str, items: Sequence[str]) -> dict[str, str]:
        """Return the saved positions of those items that have one."""

    def commit(self, filer: Filer, fence: Fence, page: FilingPage, bookmark: Bookmark | None) -> Tally:
        """File a page with the job's progress and, if given, the bookmark. Return what it counted.

        It writes nothing, and raises `Stopped`, if the attempt has lost its job; or `Conflict`, if the job has lost its
        turn.
        """

    def preview(self, filer: Filer, page: FilingPage) -> Tally:
        """Return what `commit` would count, and write nothing."""

    def holdings(self, filer: Filer) -> list[Holding]:
        """Return every document of the collection that is filed or forgotten."""

    def weigh(self, filer: Filer, removed: Sequence[Removal]) -> tuple[int, int]:
        """Return how many documents these removals would retire, and how many the identity now owns."""


class Drawers(Protocol):
    """Drawers, with their versions and links."""

    def get(self, id: str) -> Drawer | None:
        """Return the drawer with this id, current or not, if there is one."""

    def named(self, room_id: str, name: str) -> Drawer | None:
        """Return the room's current drawer of that name, or else the last one to have had it."""

    def newest(self, where: Filter, limit: int) -> list[Drawer]:
        """Return the drawers that pass the filter, by descending `valid_from`. Paging relies on the order of ties."""

    def many(self, ids: Sequence[str]) -> list[Drawer]:
        """Return those of the drawers that exist, in the order of their ids here."""

    def copies(self, content_hash: str, where: Filter, limit: int) -> tuple[list[Copy], int]:
        """Return the oldest drawers that have that text and pass the filter, and how many there are."""

    def neighbours(self, id: str, where: Filter, limit: int) -> list[Neighbour]:
        """Return the links of a drawer's document, those to it, and the versions before and after the drawer.

        A document is stood for by its first drawer that passes the filter, a current one if it can.
        """

    def versions(self, id: str) -> list[Drawer]:
        """Return the chain of replacements that the drawer is part of, oldest first."""

    def write(self, drawers: Sequence[NewDrawer]) -> list[Written]:
        """Store all these drawers or none, creating wings and rooms if need be.

        Text that a room holds is not stored twice. A name that a current drawer has there raises `Conflict`.
        """

    def supersede(self, id: str, content: str | None, requested_by: str, tags: list[str] | None) -> Superseded:
        """Close a current drawer and, given content, open its replacement at the same instant.

        The replacement has the old one's tags, unless others are given. A drawer that has ended raises `Conflict`.
        """


class Words(Protocol):
    """The index of every version's text and title, by the `stem` of each of its `words`."""

    def count(self, phrases: Sequence[Phrase]) -> tuple[list[int], int]:
        """Return how many drawers have each phrase, and about how many drawers there are.

        In both, a document's drawers of equal text may count as one.
        """

    def search(self, match: Match, weights: Sequence[float], where: Filter, limit: int) -> list[Drawer]:
        """Return the likeliest matches that pass the filter, no two of equal text.

        The host ranks them again, so the order may be rough. `weights` are the rarities of the phrases in
        `match.required`, and then of those in `match.optional`.
        """


class Vectors(Protocol):
    """The vectors of drawers' passages. A space is named by its id, and one that is unknown is empty."""

    def spaces(self) -> list[Space]:
        """Return the spaces that hold a vector."""

    def missing(self, space: str, where: Filter, limit: int) -> tuple[list[str], int]:
        """Return the ids of the last drawers filed that have no passages yet, and how many such drawers there are."""

    def known(self, space: str, keys: Sequence[int]) -> set[int]:
        """Return those of the passages' keys that have a vector."""

    def save(
        self,
        space: Space,
        vectors: Mapping[int, Vector],
        passages: Sequence[tuple[Drawer, Sequence[Passage]]],
        fence: Fence,
        progress: Progress,
    ) -> None:
        """Store vectors by their keys, the passages of some drawers, and the job's progress.

        It passes over a drawer that is gone, has other text by now, or lacks a vector.
        """

    def settle(self, space: str) -> None:
        """Do the indexing that was put off while vectors were saved."""

    def nearest(self, space: str, query: Vector, where: Filter, limit: int) -> list[str]:
        """Return the ids of the drawers with the nearest passages, among those that pass the filter."""

    def closeness(self, space: str, query: Vector, ids: Sequence[str]) -> dict[str, list[Closeness]]:
        """Return, for each of the drawers that has passages, how near they all are to the query, nearest first."""

    def drop(self, space: str, where: Filter) -> None:
        """Delete the passages of the drawers that pass the filter, and any vector or space that is then unused."""


class Transfer(Protocol):
    """Export and import."""

    def dump(self, *, historical: bool) -> Iterator[Record]:
        """Yield the records of one snapshot, drawers first, in an order that does not depend on how they were filed."""

    def load(self, records: Callable[[], Iterable[Record]], machine: tuple[str, str]) -> Imported:
        """Add the records that the palace lacks, all or none. They come in the order of `RECORD_TYPES`.

        `records` can be called again, for a transaction that is repeated. `machine` is the id of the computer that
        exported them, and the name under which its paths were filed.
        """


class Upkeep(Protocol):
    """Audit, repair and redaction."""

    def audit(self) -> list[Finding]:
        """Compare all that is derived with what it is derived from, and change nothing."""

    def rebuild(self) -> None:
        """Derive it all again, except for vectors that are sound."""

    def rewrite(self, rule: Callable[[list[str]], list[str]], *, apply: bool) -> int:
        """Put all stored text but what people typed through a rule, and erase the old text.

        The rule gets adjoining pieces together. Returns how many drawers, documents and links change or, without
        `apply`, would change.
        """


class Hierarchy(Protocol):
    """Wings and rooms."""

    def wings(self) -> list[Wing]:
        """Return the wings that are not deleted, by name."""

    def rooms(self) -> list[Room]:
        """Return the rooms that are not deleted, by their wing's name and their own."""

    def create(self, wing: str, room: str | None, description: str | None) -> bool:
        """Create a wing or, given `room`, a room in it. Return whether it is new."""

    def delete(self, wing_id: str, room_id: str | None) -> Deleted:
        """Hide a room or, without `room_id`, a whole wing. Its drawers are closed, and stay in history."""


class Erasure(Protocol):
    """Forgetting, and the tombstones that keep what was forgotten from being filed again."""

    def preview(self, target: Target) -> Forgotten:
        """Return what `forget` would erase."""

    def forget(self, target: Target) -> Forgotten:
        """Erase every version of the target, from every index and log too, and leave tombstones."""

    def scrub(self) -> None:
        """Finish an erasure that was cut short. It is called before each mine, and must be quick if there is none."""

    def undo(self, target: Target) -> int:
        """Lift tombstones, so that the next run files those documents again. Return how many documents they were."""

    def tombstones(self) -> list[Tombstone]:
        """Return one entry for each target that was forgotten, oldest first."""


class Backend(Protocol):
    """A palace's storage: twelve parts, and a few methods about the whole."""

    @property
    def jobs(self) -> Jobs: ...

    @property
    def firings(self) -> Firings: ...

    @property
    def changes(self) -> Changes: ...

    @property
    def runs(self) -> Runs: ...

    @property
    def documents(self) -> Documents: ...

    @property
    def drawers(self) -> Drawers: ...

    @property
    def words(self) -> Words: ...

    @property
    def vectors(self) -> Vectors: ...

    @property
    def transfer(self) -> Transfer: ...

    @property
    def upkeep(self) -> Upkeep: ...

    @property
    def is_shared(self) -> bool:
        """Whether other machines may be using it too."""

    @property
    def hierarchy(self) -> Hierarchy: ...

    @property
    def erasure(self) -> Erasure: ...

    def machine(self) -> str:
        """Return the name under which this computer's paths are filed here."""

    def schema(self) -> Schema:
        """Return the schema's version and the migrations that are pending, and change nothing."""

    def migrate(self) -> None:
        """Apply the pending migrations, one process at a time."""

    def info(self) -> StoreInfo:
        """Return where the palace is, and how much it holds."""

    def close(self) -> None:
        """Close its connections."""
