"""Read the lists of one repository: hand on what is new in each and, in a full run, find what has gone."""

from collections.abc import Callable, Generator, Iterable, Iterator

import documents
from cursor import Cursor
from progress import ListPosition, Progress
from repositories import Repository
from scanning import Scan

from api import Object
from memcastle_sdk import STILL_WORKING, Item, Position, Raw, Removed, Skip, filed
from memcastle_sdk.values import fingerprint

Reader = Callable[[ListPosition], Iterable[Object | None]]
"""Reads a list from a position on, as those in `scanning` do."""
Handler = Callable[[Object, Raw, ListPosition], Iterator[Item]]
"""Yields what is to be filed for one item of a list."""

_IDS_PER_NOTE = 1_000  # So that a note fits in a position.


class _ListedIds:
    """The ids that a full run has met in one list.

    They are saved as notes, in positions. A rate limit may cut the list short, and the pass that resumes it must not
    take all that came before for deleted.
    """

    def __init__(self, name: str, position: ListPosition) -> None:
        self._name = name
        self._position = position
        self._unsaved: list[str] = []
        notes = filed.positions([f"{name} {number}" for number in range(position.notes)])
        self.ids = {id for note in notes.values() for id in note.split()}
        self.is_whole = len(notes) == position.notes

    def add(self, id: str) -> None:
        self.ids.add(id)
        self._unsaved.append(id)

    def save(self) -> Iterator[Position]:
        """Yield the notes of the ids that were added since the last call."""
        for start in range(0, len(self._unsaved), _IDS_PER_NOTE):
            ids = self._unsaved[start : start + _IDS_PER_NOTE]
            yield Position(f"{self._name} {self._position.notes}", " ".join(ids))
            self._position.notes += 1
        self._unsaved = []


class Lists:
    """The lists of one repository, each with its position in `progress`."""

    def __init__(self, repository: Repository, progress: Progress, cursor: Cursor, full: bool) -> None:
        self.repository = repository
        self.progress = progress
        self.full = full
        self.path = f"/repos/{repository.name}"
        self._cursor = cursor

    def checkpoint(self) -> Iterator[Item]:
        """Yield what saves the repository's progress as it stands."""
        position = self.progress.saved(self.repository.id)
        yield position
        yield self._cursor.checkpoint(step=fingerprint(position.state))

    def scanner(self, path: str, **params: str) -> Reader:
        """Return the reader of a list that takes `since`."""
        return lambda position: Scan(self.path + path, params, position)

    def raw_or_skip(self, kind: str, item: Object, number: int | None = None) -> Raw | Skip:
        """Return the raw document of an item, or a skip if it is malformed."""
        try:
            return documents.raw(self.repository, kind, item, number)
        except (AttributeError, KeyError, OverflowError, TypeError, ValueError) as error:
            return Skip(self.repository.name, f"malformed {kind}", repr(error))

    def sync(self, resource: str, kind: str, read: Reader, handle: Handler, *, prunes: bool = True) -> Iterator[Item]:
        """Yield what `handle` makes of each item that is new in a list, with checkpoints along the way.

        `resource` names the list's position. In a full run, and if it `prunes`, what has gone is removed.
        """
        position = self.progress.position(resource)
        listed = None
        if self.full and prunes:
            listed = _ListedIds(f"{self.repository.id} {resource}", position)
        for item in read(position):
            if item is None:
                if listed:
                    yield from listed.save()
                yield from self.checkpoint()
                continue
            raw = self.raw_or_skip(kind, item)
            if isinstance(raw, Skip):
                yield raw
                continue
            if listed:
                listed.add(raw.id)
            yield from handle(item, raw, position)
        if listed:
            is_certain = listed.is_whole and not position.went_by_page
            yield from self._remove_missing(kind, read, listed.ids, is_certain=is_certain)

    def _remove_missing(self, kind: str, read: Reader, listed_ids: set[str], *, is_certain: bool) -> Iterator[Item]:
        """Yield a removal for each filed document that a list should have had, and for the comments of such threads."""
        filed_kinds = ("issue", "pull") if kind == "thread" else (kind,)
        missing: set[str] = set()
        for filed_kind in filed_kinds:
            missing.update(self.filed_ids(f"{filed_kind}/", self.progress.floor))
        missing -= listed_ids
        if missing and not is_certain:
            # A deletion during the scan shifts pages unseen. What is missing twice is really gone.
            missing -= yield from self._list_ids(kind, read)
        if kind in ("thread", "pull"):
            missing |= self._filed_in_threads(missing)
        yield from map(Removed, sorted(missing))

    def _list_ids(self, kind: str, read: Reader) -> Generator[Item, None, set[str]]:
        """Return the ids of all that a list has from the floor on, without moving its position."""
        ids = set()
        for item in read(ListPosition(since=self.progress.floor)):
            if item is None:
                yield STILL_WORKING
                continue
            raw = self.raw_or_skip(kind, item)
            if isinstance(raw, Raw):
                ids.add(raw.id)
        return ids

    def filed_ids(self, prefix: str, floor: str = "") -> Iterator[str]:
        """Return the ids of the filed documents that a list from `floor` on must have."""
        records = filed.scan(f"{self.repository.id}/{prefix}")
        return (record.id for record in records if not floor or record.state.partition("\n")[0] > floor)

    def _filed_in_threads(self, thread_ids: set[str]) -> set[str]:
        """Return the ids of the filed comments and reviews of these threads."""
        ids: set[str] = set()
        for thread_id in thread_ids:
            number = thread_id.rpartition("/")[2]
            for kind in documents.IN_A_THREAD:
                ids.update(self.filed_ids(f"{kind}/{number}/"))
        return ids
