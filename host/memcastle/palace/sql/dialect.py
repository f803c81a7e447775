"""What a database must bring, for the rest of this package to run on it.

Statements here are plain SQL with `:named` values, and a dialect rewrites four things:

- `IN :name` takes a list of texts or numbers.
- `greatest(…)`, which SQLite calls `max`.
- `CROSS JOIN … ON` fixes the order of a join in SQLite, and is a plain join elsewhere.
- `FOR UPDATE`, which means nothing where there is one writer at a time.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import wraps
from itertools import islice
from pathlib import Path
from typing import Any, Concatenate, NamedTuple, ParamSpec, Protocol, TypeVar

from memcastle.model.changes import Change
from memcastle.model.queries import Match, Phrase
from memcastle.model.vectors import Vector

PALACE = "palace"
"""The lock that writers of drawers share, and that is taken alone to close or erase others' ones."""

T = TypeVar("T")
P = ParamSpec("P")


class Condition(NamedTuple):
    """About `drawer_details d`."""

    sql: str
    values: dict[str, Any]
    is_broad: bool
    """Most drawers are likely to pass."""


class IndexedText(NamedTuple):
    row: int
    title: str | None
    text: str


class StoredSpace(NamedTuple):
    row: int
    dimensions: int


class Session(ABC):
    """One transaction."""

    def __init__(self, database: "Database") -> None:
        self.database = database
        self.changes: list[Change] = []

    @abstractmethod
    def rows(self, sql: str, /, **values: Any) -> list[Any]: ...

    @abstractmethod
    def run(self, sql: str, /, **values: Any) -> int:
        """Returns how many rows it changed."""

    @abstractmethod
    def many(self, sql: str, values: Sequence[Mapping[str, Any]]) -> None: ...

    @abstractmethod
    def insert(self, table: str, columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
        """In bulk."""

    @abstractmethod
    def reserve(self, table: str, count: int) -> Sequence[int]:
        """Ascending numbers for rows that are about to be inserted."""

    @abstractmethod
    def lock(self, name: str, *, shared: bool = False) -> None:
        """Until the transaction ends."""

    def column(self, sql: str, /, **values: Any) -> list[Any]:
        return [row[0] for row in self.rows(sql, **values)]

    def value(self, sql: str, /, **values: Any) -> Any:
        return next(iter(self.column(sql, **values)), None)

    def announce(self, kind: str, action: str, id: str | None = None, **details: str) -> None:
        self.changes.append(Change(kind, action, id, details))


class WordIndex(Protocol):
    """The view `indexed_drawers` lists what is in it."""

    def add(self, db: Session, entries: Sequence[IndexedText]) -> None:
        """Their texts are stored already."""

    def remove(self, db: Session, rows: Sequence[int]) -> None: ...

    def count(self, db: Session, phrase: Phrase) -> int: ...

    def best(
        self, db: Session, match: Match, weights: Sequence[float], where: Condition, limit: int
    ) -> list[tuple[int, bytes]]:
        """Rows and content hashes."""

    def reset(self, db: Session) -> None:
        """Make it empty and sound, whatever state it is in."""


class VectorIndex(Protocol):
    def add(self, db: Session, space: StoredSpace, vectors: Sequence[tuple[int, Vector]]) -> None: ...

    def nearest(self, db: Session, space: StoredSpace, query: Vector, count: int) -> list[int]:
        """Rows of `vectors`, nearest first."""

    def settle(self, space: StoredSpace) -> None: ...

    def invalidate(self, db: Session) -> None:
        """Some vectors have been deleted."""

    def reset(self, db: Session) -> None: ...


class Database(ABC):
    backend: str
    location: str
    folder: Path
    """On this machine."""
    is_shared: bool
    words: WordIndex
    vectors: VectorIndex

    @abstractmethod
    def reading(self) -> AbstractContextManager[Session]:
        """One snapshot."""

    @abstractmethod
    def writing(self) -> AbstractContextManager[Session]: ...

    @abstractmethod
    def has_tags(self, tags: str) -> str:
        """A condition, given the name of a value that is a JSON list."""

    @abstractmethod
    def has_metadata(self, path: str, value: str) -> str:
        """A condition, given the names of a JSON path and of a lower-case text."""

    @abstractmethod
    def machine(self, db: Session) -> str: ...

    @abstractmethod
    def adopt_machine(self, db: Session, id: str, name: str) -> None:
        """Paths of the computer `id` are about to be imported under `name`."""

    @abstractmethod
    def scrub(self) -> None:
        """Get deleted bytes off the disk, as far as can be done."""

    @abstractmethod
    def faults(self) -> dict[str, str]:
        """What its own checks find wrong with `storage`, `words` or `vectors`."""

    @abstractmethod
    def reindex(self, db: Session) -> None:
        """Build the indexes of the ordinary tables again, and make every text readable."""

    def retry(self, transaction: Callable[[], T]) -> T:
        """Run it again for as long as a failure is likely to pass."""
        return transaction()

    def evict(self, owner: str) -> None:  # noqa: B027
        """End the transactions of a process that has stalled, if that can be done."""


class Part:
    """One part of the backend protocol."""

    def __init__(self, database: Database) -> None:
        self._database = database


Self = TypeVar("Self", bound=Part)


def reads(method: Callable[Concatenate[Self, Session, P], T]) -> Callable[Concatenate[Self, P], T]:
    return _transactional(method, lambda database: database.reading())


def writes(method: Callable[Concatenate[Self, Session, P], T]) -> Callable[Concatenate[Self, P], T]:
    """A commit may be lost or not when a connection is, so it must be harmless to repeat."""
    return _transactional(method, lambda database: database.writing())


def _transactional(
    method: Callable[Concatenate[Self, Session, P], T], begin: Callable[[Database], AbstractContextManager[Session]]
) -> Callable[Concatenate[Self, P], T]:
    @wraps(method)
    def wrapped(self: Self, /, *args: P.args, **kwargs: P.kwargs) -> T:
        def transaction() -> T:
            with begin(self._database) as db:
                return method(self, db, *args, **kwargs)

        return self._database.retry(transaction)

    return wrapped


def batches(items: Iterable[T], size: int) -> Iterator[list[T]]:
    rest = iter(items)
    return iter(lambda: [*islice(rest, size)], [])
