"""A storage backend as a stranger would have written it for version 1 of the protocol. It never changes.

It offers the members of version 1 and no others, names only what `memcastle.backends` exports, and keeps its data by
delegating to SQLite.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from memcastle.backends import (
    Backend,
    Bookmark,
    Change,
    Changes,
    Closeness,
    Copy,
    Deleted,
    Documents,
    Drawer,
    Drawers,
    Erasure,
    Fence,
    Filed,
    Filer,
    FilingPage,
    Filter,
    Finding,
    Fired,
    Firings,
    Forgotten,
    Hierarchy,
    Holding,
    Imported,
    Job,
    JobFilter,
    Jobs,
    Match,
    MinedSource,
    Neighbour,
    NewDrawer,
    Occasion,
    Passage,
    Phrase,
    Progress,
    Record,
    Removal,
    Room,
    Runs,
    Schema,
    SourceKey,
    Space,
    SqlitePalace,
    StoreInfo,
    Superseded,
    Tally,
    Target,
    Tombstone,
    Transfer,
    TriggerState,
    Upkeep,
    Vector,
    Vectors,
    Wing,
    Words,
    Written,
)


def open_shelf(url: str, folder: Path, machine: str) -> Backend:
    return Shelf(SqlitePalace(Path(url.removeprefix("shelf://")), machine))


def known_part(where: Filter) -> Filter:
    """Return a filter without any field that version 1 lacks. A real backend of that version would not read them."""
    names = "wing room project source source_kind tags valid historical agent checkpointed metadata".split()
    return Filter(**{name: getattr(where, name) for name in names})


class Delegate:
    def __init__(self, inner: Any) -> None:
        self._inner = inner


class ShelfJobs(Delegate):
    def add(self, job: Job) -> Job:
        return self._inner.add(job)

    def change(self, id: str, rule: Callable[[Job], Job]) -> Job | None:
        return self._inner.change(id, rule)

    def release(self, fence: Fence) -> None:
        self._inner.release(fence)

    def is_orphan(self, job: Job) -> bool:
        return self._inner.is_orphan(job)

    def evict(self, job: Job) -> None:
        self._inner.evict(job)

    def get(self, id: str) -> Job | None:
        return self._inner.get(id)

    def newest(self, where: JobFilter, limit: int | None = None) -> list[Job]:
        return self._inner.newest(where, limit)

    def counts(self) -> dict[str, int]:
        return self._inner.counts()

    def trim(self, keep: int) -> None:
        self._inner.trim(keep)


class ShelfFirings(Delegate):
    def states(self) -> dict[str, TriggerState]:
        return self._inner.states()

    def change(self, trigger: str, rule: Callable[[TriggerState], TriggerState]) -> None:
        self._inner.change(trigger, rule)

    def fire(self, trigger: str, job: Job, occasion: Occasion | None) -> Fired:
        return self._inner.fire(trigger, job, occasion)


class ShelfChanges(Delegate):
    def latest(self) -> int:
        return self._inner.latest()

    def after(self, position: int) -> tuple[list[Change], int]:
        return self._inner.after(position)


class ShelfRuns(Delegate):
    def take_turn(self, key: SourceKey, fence: Fence) -> bool:
        return self._inner.take_turn(key, fence)

    def bookmark(self, key: SourceKey) -> Bookmark:
        return self._inner.bookmark(key)

    def sources(self) -> list[MinedSource]:
        return self._inner.sources()


class ShelfDocuments(Delegate):
    def lookup(self, filer: Filer, ids: Sequence[str]) -> list[Filed]:
        return self._inner.lookup(filer, ids)

    def scan(self, filer: Filer, prefix: str, after: str | None, limit: int) -> list[Filed]:
        return self._inner.scan(filer, prefix, after, limit)

    def positions(self, source_id: str, items: Sequence[str]) -> dict[str, str]:
        return self._inner.positions(source_id, items)

    def commit(self, filer: Filer, fence: Fence, page: FilingPage, bookmark: Bookmark | None) -> Tally:
        return self._inner.commit(filer, fence, page, bookmark)

    def preview(self, filer: Filer, page: FilingPage) -> Tally:
        return self._inner.preview(filer, page)

    def holdings(self, filer: Filer) -> list[Holding]:
        return self._inner.holdings(filer)

    def weigh(self, filer: Filer, removed: Sequence[Removal]) -> tuple[int, int]:
        return self._inner.weigh(filer, removed)


class ShelfDrawers(Delegate):
    def get(self, id: str) -> Drawer | None:
        return self._inner.get(id)

    def named(self, room_id: str, name: str) -> Drawer | None:
        return self._inner.named(room_id, name)

    def newest(self, where: Filter, limit: int) -> list[Drawer]:
        return self._inner.newest(known_part(where), limit)

    def many(self, ids: Sequence[str]) -> list[Drawer]:
        return self._inner.many(ids)

    def copies(self, content_hash: str, where: Filter, limit: int) -> tuple[list[Copy], int]:
        return self._inner.copies(content_hash, known_part(where), limit)

    def neighbours(self, id: str, where: Filter, limit: int) -> list[Neighbour]:
        return self._inner.neighbours(id, known_part(where), limit)

    def versions(self, id: str) -> list[Drawer]:
        return self._inner.versions(id)

    def write(self, drawers: Sequence[NewDrawer]) -> list[Written]:
        return self._inner.write(drawers)

    def supersede(self, id: str, content: str | None, requested_by: str, tags: list[str] | None) -> Superseded:
        return self._inner.supersede(id, content, requested_by, tags)


class ShelfWords(Delegate):
    def count(self, phrases: Sequence[Phrase]) -> tuple[list[int], int]:
        return self._inner.count(phrases)

    def search(self, match: Match, weights: Sequence[float], where: Filter, limit: int) -> list[Drawer]:
        return self._inner.search(match, weights, known_part(where), limit)


class ShelfVectors(Delegate):
    def spaces(self) -> list[Space]:
        return self._inner.spaces()

    def missing(self, space: str, where: Filter, limit: int) -> tuple[list[str], int]:
        return self._inner.missing(space, known_part(where), limit)

    def known(self, space: str, keys: Sequence[int]) -> set[int]:
        return self._inner.known(space, keys)

    def save(
        self,
        space: Space,
        vectors: Mapping[int, Vector],
        passages: Sequence[tuple[Drawer, Sequence[Passage]]],
        fence: Fence,
        progress: Progress,
    ) -> None:
        self._inner.save(space, vectors, passages, fence, progress)

    def settle(self, space: str) -> None:
        self._inner.settle(space)

    def nearest(self, space: str, query: Vector, where: Filter, limit: int) -> list[str]:
        return self._inner.nearest(space, query, known_part(where), limit)

    def closeness(self, space: str, query: Vector, ids: Sequence[str]) -> dict[str, list[Closeness]]:
        return self._inner.closeness(space, query, ids)

    def drop(self, space: str, where: Filter) -> None:
        self._inner.drop(space, known_part(where))


class ShelfTransfer(Delegate):
    def dump(self, *, historical: bool) -> Iterator[Record]:
        return self._inner.dump(historical=historical)

    def load(self, records: Callable[[], Iterable[Record]], machine: tuple[str, str]) -> Imported:
        return self._inner.load(records, machine)


class ShelfUpkeep(Delegate):
    def audit(self) -> list[Finding]:
        return self._inner.audit()

    def rebuild(self) -> None:
        self._inner.rebuild()

    def rewrite(self, rule: Callable[[list[str]], list[str]], *, apply: bool) -> int:
        return self._inner.rewrite(rule, apply=apply)


class ShelfHierarchy(Delegate):
    def wings(self) -> list[Wing]:
        return self._inner.wings()

    def rooms(self) -> list[Room]:
        return self._inner.rooms()

    def create(self, wing: str, room: str | None, description: str | None) -> bool:
        return self._inner.create(wing, room, description)

    def delete(self, wing_id: str, room_id: str | None) -> Deleted:
        return self._inner.delete(wing_id, room_id)


class ShelfErasure(Delegate):
    def preview(self, target: Target) -> Forgotten:
        return self._inner.preview(target)

    def forget(self, target: Target) -> Forgotten:
        return self._inner.forget(target)

    def scrub(self) -> None:
        self._inner.scrub()

    def undo(self, target: Target) -> int:
        return self._inner.undo(target)

    def tombstones(self) -> list[Tombstone]:
        return self._inner.tombstones()


class Shelf(Delegate):
    @property
    def jobs(self) -> Jobs:
        return ShelfJobs(self._inner.jobs)

    @property
    def firings(self) -> Firings:
        return ShelfFirings(self._inner.firings)

    @property
    def changes(self) -> Changes:
        return ShelfChanges(self._inner.changes)

    @property
    def runs(self) -> Runs:
        return ShelfRuns(self._inner.runs)

    @property
    def documents(self) -> Documents:
        return ShelfDocuments(self._inner.documents)

    @property
    def drawers(self) -> Drawers:
        return ShelfDrawers(self._inner.drawers)

    @property
    def words(self) -> Words:
        return ShelfWords(self._inner.words)

    @property
    def vectors(self) -> Vectors:
        return ShelfVectors(self._inner.vectors)

    @property
    def transfer(self) -> Transfer:
        return ShelfTransfer(self._inner.transfer)

    @property
    def upkeep(self) -> Upkeep:
        return ShelfUpkeep(self._inner.upkeep)

    @property
    def is_shared(self) -> bool:
        return self._inner.is_shared

    @property
    def hierarchy(self) -> Hierarchy:
        return ShelfHierarchy(self._inner.hierarchy)

    @property
    def erasure(self) -> Erasure:
        return ShelfErasure(self._inner.erasure)

    def machine(self) -> str:
        return self._inner.machine()

    def schema(self) -> Schema:
        return self._inner.schema()

    def migrate(self) -> None:
        self._inner.migrate()

    def info(self) -> StoreInfo:
        return self._inner.info()

    def close(self) -> None:
        self._inner.close()
