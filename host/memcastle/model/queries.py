"""What a search asks for, and what it finds."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from memcastle.model.drawers import Drawer
from memcastle.model.links import Edge
from memcastle.model.paging import PagedList
from memcastle.model.serial import Result
from memcastle.model.terms import UNSPACED, words
from memcastle.model.times import Micros

T = TypeVar("T")


class Phrase(NamedTuple):
    """Words that must stand together, spelt as `terms.index_text` would."""

    words: str
    prefix: bool = False
    """The last word need only start a term."""

    @property
    def terms(self) -> list[str]:
        """As `terms.words` gives them for a text that has the phrase."""
        parts = ([word] if UNSPACED.fullmatch(word) else words(word) for word in self.words.split())
        return [term for part in parts for term in part] or ["_"]


@dataclass(frozen=True, slots=True)
class Match:
    """A drawer matches if it has all that is `required` and, if nothing is, any `optional`."""

    required: tuple[Phrase, ...]
    optional: tuple[Phrase, ...]


@dataclass(frozen=True, slots=True)
class Filter:
    """Which drawers a backend is to consider. Wings and rooms go by name or id.

    A new field belongs to an optional part in `palace/optional.py`, since a backend of version 1 would ignore it.
    """

    wing: str | None = None
    room: str | None = None
    project: str | None = None
    source: str | None = None
    source_kind: str | None = None
    tags: tuple[str, ...] = ()
    valid: tuple[Micros, Micros] | None = None
    """A span [from, until) that a drawer's validity must touch."""
    historical: bool = False
    agent: str | None = None
    checkpointed: bool = False
    metadata: tuple[tuple[str, str], ...] = ()
    """Dotted keys, and a value that each must equal or hold in a list, in any ASCII letter case."""


@dataclass(frozen=True, slots=True)
class Copy(Result):
    id: str
    uri: str | None


@dataclass(frozen=True, slots=True)
class Hit(Result):
    drawer: Drawer
    score: float
    snippet: str
    highlights: list[tuple[int, int]]
    """Where the matching words start and end in `snippet`, in characters."""

    signals: dict[str, float] = field(default_factory=dict)
    """`lexical`, `semantic` (a cosine) and `graph`: those that had a say."""
    copies: list[Copy] = field(default_factory=list)
    """The first few other drawers that have the very same text."""
    copy_count: int = 0
    link: Edge | None = None
    """Set if it did not match, but is linked to a hit."""

    def to_json(self) -> dict[str, Any]:
        found = Result.to_json(self)
        return found.pop("drawer") | found | {"via": [self.link.kind] if self.link else []}  # type: ignore[no-any-return]


class Hits(PagedList[Hit]):
    """A page of hits, with the `ranking` that was used, and `notices` of what kept it from being a better one."""

    def __init__(
        self, hits: Iterable[Hit], ranking: str, notices: Iterable[str] = (), next_cursor: str | None = None
    ) -> None:
        super().__init__(hits, next_cursor)
        self.ranking = ranking
        self.notices = list(notices)


def unique_by(best_first: Iterable[T], text: Callable[[T], Hashable]) -> list[T]:
    """Drawers of the very same text are one hit, so that copies crowd nothing out."""
    firsts: dict[Hashable, T] = {}
    for each in best_first:
        firsts.setdefault(text(each), each)
    return [*firsts.values()]
