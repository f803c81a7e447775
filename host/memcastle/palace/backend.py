"""What a storage backend does.

Each method is one whole operation: atomic, and safe to call from several threads and processes at
once. The rules are not the backend's to decide. It loads what `model.filing.plan` needs, calls it
inside its transaction, and writes the result. Failures are `MemcastleError`s.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Protocol

from memcastle.model.changes import Change
from memcastle.model.contract import Filed, Removal
from memcastle.model.drawers import Deleted, Drawer, NewDrawer, Room, Superseded, Wing, Written
from memcastle.model.filing import Filer, FilingPage, Tally
from memcastle.model.firings import Fired, Occasion, TriggerState
from memcastle.model.forgetting import Forgotten, Target, Tombstone
from memcastle.model.identities import Bookmark, MinedSource, SourceKey
from memcastle.model.jobs import Fence, Job, JobFilter
from memcastle.model.queries import Filter, Match
from memcastle.model.reconciliation import Holding
from memcastle.model.status import StoreInfo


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

    def get(self, id: str) -> Job | None: ...

    def newest(self, where: JobFilter, limit: int | None = None) -> list[Job]: ...

    def counts(self) -> dict[str, int]:
        """By status."""

    def trim(self, keep: int) -> None:
        """Delete finished jobs, but for the last to finish and each miner's last of each status."""


class Firings(Protocol):
    def states(self) -> dict[str, TriggerState]:
        """By the trigger's name."""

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

    def commit(
        self, filer: Filer, fence: Fence, page: FilingPage, bookmark: Bookmark | None
    ) -> Tally:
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

    def every(self, *, historical: bool) -> Iterator[Drawer]:
        """One snapshot, in an order that does not depend on how the drawers were filed."""

    def versions(self, id: str) -> list[Drawer]:
        """The chain of replacements that the drawer is part of, oldest first."""

    def search(self, match: Match, where: Filter, limit: int) -> list[tuple[Drawer, float]]:
        """The best matches among the drawers that pass the filter, highest score first."""

    def write(self, drawers: Sequence[NewDrawer]) -> list[Written]:
        """Creates wings and rooms if need be. Text that a room holds is not stored twice."""

    def supersede(
        self, id: str, content: str | None, requested_by: str, tags: list[str] | None
    ) -> Superseded:
        """Close a current drawer and, given content, open its replacement at the same instant.
        That has the old one's tags, unless others are given."""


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
    def hierarchy(self) -> Hierarchy: ...

    @property
    def erasure(self) -> Erasure: ...

    def machine(self) -> str:
        """The name under which this computer's paths are filed here."""

    def info(self) -> StoreInfo: ...

    def close(self) -> None: ...
