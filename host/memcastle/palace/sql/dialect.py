"""Define what a database must provide for the rest of this package to run on it.

Statements here are plain SQL with `:named` values, and a dialect rewrites five things:

- `IN :name` takes a list of texts or numbers.
- `greatest(…)`, which SQLite calls `max`.
- `CROSS JOIN … ON` fixes the order of a join in SQLite, and is a plain join elsewhere.
- `FOR UPDATE`, which means nothing where there is one writer at a time.
- `lower(column) LIKE` needs no copy of the text in SQLite, whose `LIKE` ignores the case of ASCII letters.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import wraps
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, Concatenate, NamedTuple, ParamSpec, Protocol, TypeVar

from memcastle.model.changes import Change
from memcastle.model.name_parts import name_parts
from memcastle.model.queries import Match, Phrase
from memcastle.model.vectors import Vector

if TYPE_CHECKING:
    from memcastle.model.scrubbing import DiskSpace

PALACE_LOCK = "palace"
"""The lock that writers of drawers share. Whatever closes or erases the drawers of others takes it exclusively."""

T = TypeVar("T")
P = ParamSpec("P")

WaitUntil = Callable[[Callable[[], bool]], object]
"""Calls a function until it returns true, and raises if other processes keep it from that for too long."""


class Condition(NamedTuple):
    """An SQL condition on `drawer_details d`, with the values that it names."""

    sql: str
    values: dict[str, Any]
    is_broad: bool
    """Whether most drawers are likely to pass."""
    entries: Sequence[int] | None = None
    """The entries of the word index that the passing drawers hold or share, if they are few and have been looked up."""


class IndexedText(NamedTuple):
    """What the word index is given of one drawer."""

    row: int
    title: str | None
    text: str
    known_name_parts: list[str] | None = None
    """The `name_parts` of the text, if those have been worked out already."""

    def all_name_parts(self) -> list[str]:
        """Return the parts of the names in the title and the text."""
        in_text = name_parts(self.text) if self.known_name_parts is None else self.known_name_parts
        return name_parts(self.title or "") + in_text


class StoredSpace(NamedTuple):
    """A vector space, as the table `spaces` has it."""

    row: int
    dimensions: int


class Session(ABC):
    """One transaction, and the changes that it will announce when it commits."""

    def __init__(self, database: "Database") -> None:
        self.database = database
        self.changes: list[Change] = []

    @abstractmethod
    def rows(self, sql: str, /, **values: Any) -> list[Any]:
        """Run a statement and return all the rows of its result, as tuples."""

    @abstractmethod
    def run(self, sql: str, /, **values: Any) -> int:
        """Run a statement and return how many rows it changed."""

    @abstractmethod
    def run_many(self, sql: str, values: Sequence[Mapping[str, Any]]) -> None:
        """Run a statement once for each set of values."""

    @abstractmethod
    def insert(self, table: str, columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
        """Insert rows in bulk. Each has its values in the order of `columns`."""

    @abstractmethod
    def reserve(self, table: str, count: int) -> Sequence[int]:
        """Return ascending numbers for `count` rows that are about to be inserted."""

    @abstractmethod
    def lock(self, name: str, *, shared: bool = False) -> None:
        """Take the lock of that name, and hold it until the transaction ends."""

    def column(self, sql: str, /, **values: Any) -> list[Any]:
        """Run a statement and return the first column of its result."""
        return [row[0] for row in self.rows(sql, **values)]

    def value(self, sql: str, /, **values: Any) -> Any:
        """Run a statement and return the first value of its result, or `None` if that has no rows."""
        column = self.column(sql, **values)
        return column[0] if column else None

    def announce(self, kind: str, action: str, id: str | None = None, **details: str) -> None:
        """Note a change, to be saved with the commit."""
        self.changes.append(Change(kind, action, id, details))


class WordIndex(Protocol):
    """A database's full-text index, by drawer row. The view `indexed_drawers` lists what is in it."""

    def add(self, db: Session, entries: Sequence[IndexedText]) -> None:
        """Index these drawers, whose texts must be stored already."""

    def remove(self, db: Session, rows: Sequence[int]) -> None:
        """Take these drawers out of the index."""

    def count(self, db: Session, phrase: Phrase) -> int:
        """Return how many drawers have the phrase."""

    def present(self, db: Session, phrases: Sequence[Phrase]) -> list[Phrase]:
        """Return those of the phrases that any drawer has."""

    def best(
        self, db: Session, match: Match, weights: Sequence[float], where: Condition, limit: int
    ) -> list[tuple[int, bytes]]:
        """Return the row and content hash of the best matches that meet the condition, best first."""

    def reset(self, db: Session) -> None:
        """Make the index empty and sound, whatever state it is in."""


class VectorIndex(Protocol):
    """A database's nearest-neighbour index over the table `vectors`. A deleted vector leaves it by itself."""

    def add(self, db: Session, space: StoredSpace, vectors: Sequence[tuple[int, Vector]]) -> None:
        """Index vectors that have just been stored. Each comes with its row."""

    def nearest(self, db: Session, space: StoredSpace, query: Vector, count: int) -> list[int]:
        """Return the rows of up to `count` vectors, nearest first."""

    def settle(self, space: StoredSpace) -> None:
        """Do the indexing that `add` put off. It opens transactions of its own."""

    def reset(self, db: Session) -> None:
        """Discard the index, and start it again from the stored vectors."""


class Database(ABC):
    """All that differs between the databases: transactions, the two indexes, JSON conditions and upkeep."""

    backend: str
    location: str
    folder: Path
    """The palace's folder on this machine."""
    is_shared: bool
    words: WordIndex
    vectors: VectorIndex

    @abstractmethod
    def reading(self) -> AbstractContextManager[Session]:
        """Open a transaction that reads one snapshot."""

    @abstractmethod
    def writing(self) -> AbstractContextManager[Session]:
        """Open a transaction that commits, with the changes that it announced, unless the block raises."""

    @abstractmethod
    def has_tags(self, tags: str) -> str:
        """Return the SQL condition that a drawer has all of some tags. `tags` names a value that is a JSON list."""

    @abstractmethod
    def each_tag(self) -> str:
        """Return the SQL of a table that has a row for each of a drawer's tags, with the tag as its `value`."""

    @abstractmethod
    def has_metadata(self, path: str, value: str) -> str:
        """Return the SQL condition that a drawer's metadata has a text at a path.

        Both arguments are the names of values: of a JSON path, and of a lower-case text.
        """

    @abstractmethod
    def machine(self, db: Session) -> str:
        """Return the name under which this computer's paths are filed."""

    @abstractmethod
    def adopt_machine(self, db: Session, id: str, name: str) -> None:
        """Prepare for an import in which the paths of the computer `id` are filed under `name`."""

    @abstractmethod
    def scrub(self, wait_until: WaitUntil) -> None:
        """Get deleted bytes off the disk, as far as can be done. No writer may be held up during `wait_until`."""

    def space_to_scrub(self) -> "DiskSpace | None":
        """Return how much free space a scrub needs and has, or `None` if that cannot be known here."""
        return None

    def compact(self) -> None:  # noqa: B027
        """Give free space back to the file system, if a scrub has not done that already."""

    @abstractmethod
    def size(self) -> int:
        """Return how many bytes the palace takes on the disk, with its indexes."""

    @abstractmethod
    def check_integrity(self) -> dict[str, str]:
        """Run the database's own checks, and return the problems by check: `storage`, `words` or `vectors`."""

    @abstractmethod
    def reindex(self, db: Session) -> None:
        """Build the indexes of the ordinary tables again, and make every text readable."""

    def retry(self, transaction: Callable[[], T]) -> T:
        """Run a transaction, and run it again for as long as its failure is likely to pass."""
        return transaction()

    def evict(self, owner: str) -> None:  # noqa: B027
        """End the transactions of a process that has stalled, if that can be done."""


class Part:
    """One part of the backend protocol. Its methods get their transactions from `reads` and `writes`."""

    def __init__(self, database: Database) -> None:
        self._database = database


PartT = TypeVar("PartT", bound=Part)
_shared_session: ContextVar[Session | None] = ContextVar("shared_session", default=None)


def reads(method: Callable[Concatenate[PartT, Session, P], T]) -> Callable[Concatenate[PartT, P], T]:
    """Run a method in a reading transaction. It gets the session as its first argument, which callers leave out."""
    in_own_transaction = _transactional(method, lambda database: database.reading())

    @wraps(method)
    def wrapped(self: PartT, /, *args: P.args, **kwargs: P.kwargs) -> T:
        shared = _shared_session.get()
        if shared and shared.database is self._database:
            return method(self, shared, *args, **kwargs)
        return in_own_transaction(self, *args, **kwargs)

    return wrapped


@contextmanager
def sharing(db: Session) -> Iterator[None]:
    """Have every method that `reads` use this transaction during the block, if this thread calls it."""
    token = _shared_session.set(db)
    try:
        yield
    finally:
        _shared_session.reset(token)


def writes(method: Callable[Concatenate[PartT, Session, P], T]) -> Callable[Concatenate[PartT, P], T]:
    """Run a method in a writing transaction. It gets the session as its first argument, which callers leave out.

    The method must be harmless to repeat: a lost connection leaves its commit in doubt, and it is run again.
    """
    return _transactional(method, lambda database: database.writing())


def _transactional(
    method: Callable[Concatenate[PartT, Session, P], T], begin: Callable[[Database], AbstractContextManager[Session]]
) -> Callable[Concatenate[PartT, P], T]:
    @wraps(method)
    def wrapped(self: PartT, /, *args: P.args, **kwargs: P.kwargs) -> T:
        def transaction() -> T:
            with begin(self._database) as db:
                return method(self, db, *args, **kwargs)

        return self._database.retry(transaction)

    return wrapped


def batches(items: Iterable[T], size: int) -> Iterator[list[T]]:
    """Yield the items in lists of `size`, of which the last may be shorter."""
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch
