"""What a prune is asked for, what a backend tells it of each thread, and what it reports."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, Literal, NamedTuple

from memcastle.model.frozen import field, frozen
from memcastle.model.serial import Result
from memcastle.model.times import Micros


@frozen
class PruneCriteria:
    """What to prune. A thread must meet every criterion that is set."""

    before: Micros | None = None
    """Nothing in the thread has changed since this time."""
    sources: tuple[str, ...] = ()
    """It was mined by one of the sources of these names."""
    project: str | None = None
    """It belongs to this project. Letter case does not matter."""
    importance_below: float | None = None
    history: bool = False
    """Whether to take only replaced and deleted drawers. `before` is then about when each was closed."""


class HeldDrawer(NamedTuple):
    """What a prune must know of one drawer."""

    id: str
    text_bytes: int
    valid_from: Micros
    valid_to: Micros | None
    is_correction: bool
    """Whether it was mined and then replaced, retracted or deleted by hand, or was written to replace one that was."""
    is_pinned: bool
    """With the next two, what its `Annotation` says. That of a drawer that has been replaced does not count."""
    type: str | None
    importance: float | None
    is_annotated: bool
    """Whether it has any annotation, or a link that was made by hand."""


class HeldDocument(NamedTuple):
    """A mined document that has drawers, or all the versions of a drawer that was written."""

    drawers: Sequence[HeldDrawer]
    project: str | None
    title: str | None
    uri: str | None = None
    metadata: Mapping[str, Any] = {}
    changed_at: Micros = 0
    """The latest of its `valid_from`, `updated_at` and `occurred_at`."""
    read_at: Micros = 0
    is_local: bool = False
    """Whether it was mined from this machine's files."""


class HeldThread(NamedTuple):
    """A conversation, an issue or a file with all its history, or the versions of one written drawer."""

    source: str | None
    """The name of the source that mined it, or `None` if it was written."""
    documents: Sequence[HeldDocument]
    """In the thread's order."""

    @property
    def drawers(self) -> list[HeldDrawer]:
        return [drawer for document in self.documents for drawer in document.drawers]


Protection = Literal["pinned", "correction", "note", "importance"]
"""Why a thread stays, although it meets the criteria.

- `pinned`: a drawer of it is pinned, here or at its origin.
- `correction`: it holds a correction, or text that was corrected by hand.
- `note`: it is current, and was written by hand, or annotated or linked without an importance.
- `importance`: it was given an importance, and the criteria name none.
"""

CopyRisk = Literal["gone", "history", "written", "unknown"]
"""Why mining may not bring a drawer back.

- `gone`: its file is no longer there.
- `history`: it has been replaced or deleted.
- `written`: it was never mined.
- `unknown`: its origin is a service or another machine, or its file has changed or cannot be examined.
"""


@frozen
class PruneExample(Result):
    """One thread of a `PruneGroup`."""

    drawer: str
    """The id of one of its drawers."""
    title: str | None
    uri: str | None
    changed_at: datetime
    text_bytes: int


@frozen
class PruneGroup(Result):
    """The threads that have something in common, such as their source."""

    threads: int
    drawers: int
    text_bytes: int
    examples: list[PruneExample]
    """The largest few."""


@frozen
class Pruned(Result):
    """What a prune took or, in a preview, would take."""

    older_than: datetime | None
    """The time that was meant by the age."""
    threads: int
    """How many threads lose drawers."""
    drawers: int
    """How many drawers, counting every version."""
    text_bytes: int
    """The size of their text, without the indexes and vectors that go too."""
    sources: dict[str, PruneGroup]
    """What goes, by the name of its source. Written drawers are under `(written)`."""
    only_copies: dict[CopyRisk, PruneGroup]
    """What of that cannot, or may not, be mined again."""
    protected: dict[Protection, PruneGroup]
    """What meets the criteria, and stays."""
    bytes_before: int
    """The size of the palace on the disk."""
    bytes_after: int | None = None
    """Its size afterwards. A preview has none."""
    spared: int = 0
    """How many threads of the preview were left, since they had changed or been protected meanwhile."""


@frozen
class PrunePlan:
    """The preview of a prune. Carrying it out takes nothing but what it reports."""

    report: Pruned
    criteria: PruneCriteria
    fingerprints: frozenset[int] = field(repr=False)
    """A hash of the drawers that each thread is to lose."""


@frozen
class Unpruned(Result):
    """What `prune --undo` has let back in or, in a dry run, would."""

    documents: int
    sources: dict[str, int]
    """The number of documents, by the name of their source."""
