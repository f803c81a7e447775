"""What a search asks for, and what it finds."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from memcastle.model.drawers import Drawer
from memcastle.model.serial import Result
from memcastle.model.times import Micros

WRITTEN_WEIGHT = 1.5
"""A note was written to be found: with this, it beats a file that merely repeats the same words."""


class Phrase(NamedTuple):
    """Words that must stand together, spelt as `terms.index_text` would."""

    words: str
    prefix: bool = False
    """The last word need only start a term."""


@dataclass(frozen=True, slots=True)
class Match:
    """A drawer matches if it has all that is `required` and, if nothing is, any `optional`."""

    required: tuple[Phrase, ...]
    optional: tuple[Phrase, ...]


@dataclass(frozen=True, slots=True)
class Filter:
    """Wings and rooms go by name or id. `valid` is a span [from, until) that a drawer must touch."""

    wing: str | None = None
    room: str | None = None
    project: str | None = None
    source: str | None = None
    source_kind: str | None = None
    tags: tuple[str, ...] = ()
    valid: tuple[Micros, Micros] | None = None
    historical: bool = False
    agent: str | None = None
    checkpointed: bool = False


@dataclass(frozen=True, slots=True)
class Hit(Result):
    drawer: Drawer
    score: float
    snippet: str
    highlights: list[tuple[int, int]]
    """Where the matching words start and end in `snippet`, in characters."""

    def to_json(self) -> dict[str, Any]:
        found = {"score": self.score, "snippet": self.snippet, "highlights": self.highlights}
        return {**self.drawer.to_json(), **found}
