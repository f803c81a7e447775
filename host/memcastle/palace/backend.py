"""What a storage backend does.

Each method is one whole operation: atomic, and safe to call from several threads and processes at
once. The rules are not the backend's to decide. It loads what `model.filing.plan` needs, calls it
inside its transaction, and writes the result. Failures are `MemcastleError`s.
"""

from collections.abc import Iterator, Sequence
from typing import Protocol

from memcastle.model.contract import Filed, Removal
from memcastle.model.drawers import Deleted, Drawer, NewDrawer, Room, Superseded, Wing, Written
from memcastle.model.filing import Filer, FilingPage, Tally
from memcastle.model.forgetting import Forgotten, Target, Tombstone
from memcastle.model.jobs import Bookmark, Job, MinedSource, SourceKey, StoreInfo
from memcastle.model.queries import Filter, Match
from memcastle.model.reconciliation import Holding


class Runs(Protocol):
    """Mining jobs, and the identities whose turn they hold."""

    def take_turn(self, key: SourceKey, job: Job) -> bool:
        """Record a running job and give it the identity's turn, unless a live job has that."""

    def finish(self, job: Job) -> None:
        """Record how the job ended. Its turn is given up even if that fails."""

    def bookmark(self, key: SourceKey) -> Bookmark: ...

    def job(self, id: str) -> Job | None: ...

    def sources(self) -> list[MinedSource]: ...


class Documents(Protocol):
    """Mined documents. Records come ascending by the bytes of their ids, blanked if stale."""

    def lookup(self, filer: Filer, ids: Sequence[str]) -> list[Filed]: ...

    def scan(self, filer: Filer, prefix: str, after: str | None, limit: int) -> list[Filed]: ...

    def positions(self, source_id: str, items: Sequence[str]) -> dict[str, str]: ...

    def commit(
        self, filer: Filer, job_id: str, page: FilingPage, bookmark: Bookmark | None
    ) -> Tally:
        """File a page with the job's progress and, if given, the bookmark. Raises `Conflict`, and
        writes nothing, unless the job still holds the turn."""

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

    def write(self, new: NewDrawer) -> Written:
        """Creates the wing and the room if need be. Text that the room holds is not stored twice."""

    def supersede(self, id: str, content: str | None, requested_by: str) -> Superseded:
        """Close a current drawer and, given content, open its replacement at the same instant."""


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
