"""What a storage backend does.

Each method is one whole operation: atomic, and safe to call from several threads and processes at
once. The rules are not the backend's to decide. It loads what `model.filing.plan` needs, calls it
inside its transaction, and writes the result. Failures are `MemcastleError`s.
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
        """Record a job. A queued one joins a queued job of equal kind, which is returned instead,
        with the higher of their priorities."""

    def change(self, id: str, rule: Callable[[Job], Job]) -> Job | None:
        """Replace a job by what the rule makes of it."""

    def release(self, fence: Fence) -> None:
        """This process has finished with an attempt, whether or not it could record that."""

    def is_orphan(self, job: Job) -> bool:
        """Whether the process of a running job is known to be dead, or to have released it."""

    def evict(self, job: Job) -> None:
        """Take from the stalled process of a running job whatever locks can be taken."""

    def get(self, id: str) -> Job | None: ...

    def newest(self, where: JobFilter, limit: int | None = None) -> list[Job]: ...

    def counts(self) -> dict[str, int]:
        """By status."""

    def trim(self, keep: int) -> None:
        """Delete finished jobs, but for the last to finish and each miner's last of each status."""


class Firings(Protocol):
    def states(self) -> dict[str, TriggerState]:
        """By the trigger's name. In a shared palace, `@` and a mark of its settings follow that."""

    def change(self, trigger: str, rule: Callable[[TriggerState], TriggerState]) -> None: ...

    def fire(self, trigger: str, job: Job, occasion: Occasion | None) -> Fired:
        """Add a queued job and count the firing, unless the occasion is remembered already."""


class Changes(Protocol):
    """Every write announces itself here. Only the last few changes are kept."""

    def latest(self) -> int:
        """The position of the last change."""

    def after(self, position: int) -> tuple[list[Change], int]:
        """The changes since then, or one `resync` if some are gone; and the new position."""


class Runs(Protocol):
    """Identities. One job at a time has an identity's turn, and keeps it until it stops running."""

    def take_turn(self, key: SourceKey, fence: Fence) -> bool:
        """Refused while another job has it, unless that is an orphan or its lease has lapsed."""

    def bookmark(self, key: SourceKey) -> Bookmark: ...

    def sources(self) -> list[MinedSource]: ...


class Documents(Protocol):
    """Mined documents. Records come ascending by the bytes of their ids, blanked if stale."""

    def lookup(self, filer: Filer, ids: Sequence[str]) -> list[Filed]: ...

    def scan(self, filer: Filer, prefix: str, after: str | None, limit: int) -> list[Filed]: ...

    def positions(self, source_id: str, items: Sequence[str]) -> dict[str, str]: ...

    def commit(self, filer: Filer, fence: Fence, page: FilingPage, bookmark: Bookmark | None) -> Tally:
        """File a page with the job's progress and, if given, the bookmark. Writes nothing, and
        raises `Stopped` if the attempt has lost its job, or `Conflict` if the job has lost its turn."""

    def preview(self, filer: Filer, page: FilingPage) -> Tally:
        """What `commit` would count."""

    def holdings(self, filer: Filer) -> list[Holding]:
        """Every document of the collection that is filed or forgotten."""

    def weigh(self, filer: Filer, removed: Sequence[Removal]) -> tuple[int, int]:
        """How many documents these removals would retire, and how many the identity now owns."""


class Drawers(Protocol):
    def get(self, id: str) -> Drawer | None: ...

    def named(self, room_id: str, name: str) -> Drawer | None:
        """The current drawer of that name, or else the last one to have had it."""

    def newest(self, where: Filter, limit: int) -> list[Drawer]: ...

    def many(self, ids: Sequence[str]) -> list[Drawer]:
        """Those that exist, in that order."""

    def copies(self, content_hash: str, where: Filter, limit: int) -> tuple[list[Copy], int]:
        """The oldest drawers that have that text and pass the filter, and how many there are."""

    def neighbours(self, id: str, where: Filter, limit: int) -> list[Neighbour]:
        """The links of its document, those to it, and the versions before and after the drawer.
        A document is stood for by its first drawer that passes the filter, a current one if it can."""

    def versions(self, id: str) -> list[Drawer]:
        """The chain of replacements that the drawer is part of, oldest first."""

    def write(self, drawers: Sequence[NewDrawer]) -> list[Written]:
        """Creates wings and rooms if need be. Text that a room holds is not stored twice."""

    def supersede(self, id: str, content: str | None, requested_by: str, tags: list[str] | None) -> Superseded:
        """Close a current drawer and, given content, open its replacement at the same instant.
        That has the old one's tags, unless others are given."""


class Words(Protocol):
    """The index of every version's text and title, by `model.stems.stem` of `model.terms.words`."""

    def count(self, phrases: Sequence[Phrase]) -> tuple[list[int], int]:
        """How many drawers have each, and about how many drawers there are."""

    def search(self, match: Match, weights: Sequence[float], where: Filter, limit: int) -> list[Drawer]:
        """The likeliest matches that pass the filter, no two of equal text. They are ranked again,
        so the order may be rough. `weights` are the rarities of `required`, then of `optional`."""


class Vectors(Protocol):
    """Each method but `spaces` takes a space's id. One that is unknown is empty."""

    def spaces(self) -> list[Space]: ...

    def missing(self, space: str, where: Filter, limit: int) -> tuple[list[str], int]:
        """The ids of the last drawers filed that have no passages yet, and how many there are."""

    def known(self, space: str, keys: Sequence[int]) -> set[int]:
        """The keys that have a vector."""

    def save(
        self,
        space: Space,
        vectors: Mapping[int, Vector],
        passages: Sequence[tuple[Drawer, Sequence[Passage]]],
        fence: Fence,
        progress: Progress,
    ) -> None:
        """Passes over a drawer that is gone, has other text by now, or lacks a vector."""

    def settle(self, space: str) -> None:
        """Do the indexing that was put off while vectors were saved."""

    def nearest(self, space: str, query: Vector, where: Filter, limit: int) -> list[str]:
        """The ids of the drawers with the nearest passages, among those that pass the filter."""

    def closeness(self, space: str, query: Vector, ids: Sequence[str]) -> dict[str, list[Closeness]]:
        """For those of the drawers that have passages: all of them, nearest first."""

    def drop(self, space: str, where: Filter) -> None: ...


class Transfer(Protocol):
    def dump(self, *, historical: bool) -> Iterator[Record]:
        """One snapshot, drawers first, in an order that does not depend on how it was filed."""

    def load(self, records: Callable[[], Iterable[Record]], machine: tuple[str, str]) -> Imported:
        """Add what the palace lacks. Records come in the order of `RECORD_TYPES`. `machine` is the
        id of the computer that exported them, and the name under which its paths were filed."""


class Upkeep(Protocol):
    def audit(self) -> list[Finding]:
        """Compare all that is derived with what it is derived from. Changes nothing."""

    def rebuild(self) -> None:
        """Derive it all again, but for sound vectors."""

    def rewrite(self, rule: Callable[[list[str]], list[str]], *, apply: bool) -> int:
        """Put all stored text but what people typed through a rule, which gets adjoining pieces
        together. The old text is erased. Returns how many drawers, documents and links change."""


class Hierarchy(Protocol):
    """Deleting hides a wing or a room and closes its drawers, which stay in history."""

    def wings(self) -> list[Wing]: ...

    def rooms(self) -> list[Room]: ...

    def create(self, wing: str, room: str | None, description: str | None) -> bool:
        """Whether it is new."""

    def delete(self, wing_id: str, room_id: str | None) -> Deleted: ...


class Erasure(Protocol):
    def preview(self, target: Target) -> Forgotten: ...

    def forget(self, target: Target) -> Forgotten:
        """Erase every version, from every index and log too, and leave tombstones."""

    def scrub(self) -> None:
        """Finish an erasure that was cut short. Quick if there is none."""

    def undo(self, target: Target) -> int:
        """Lift tombstones, so that the next run files those documents again. Returns how many."""

    def tombstones(self) -> list[Tombstone]: ...


class Backend(Protocol):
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
        """The name under which this computer's paths are filed here."""

    def schema(self) -> Schema:
        """Changes nothing."""

    def migrate(self) -> None:
        """Apply what is pending, one process at a time."""

    def info(self) -> StoreInfo: ...

    def close(self) -> None: ...
