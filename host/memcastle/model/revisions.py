"""How a thread's text has changed, and how to work that out from the versions of its drawers."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple

from memcastle.model.drawers import Drawer
from memcastle.model.serial import Result
from memcastle.model.times import Micros

RevisionKind = Literal["edited", "corrected", "removed", "retracted", "restored"]


class DrawerVersion(NamedTuple):
    """A drawer of a mined document, current or not, without its text."""

    id: str
    document: str
    chunk: int
    """Its place in the last version of the document that had it."""
    valid_from: Micros
    valid_to: Micros | None
    bytes: int


@dataclass(frozen=True, slots=True)
class ChangedText(Result):
    """A stretch of a document as it was before a revision, and after it."""

    before: str
    after: str


@dataclass(frozen=True, slots=True)
class Revision(Result):
    """One change to the text of one of a thread's documents, or of a written drawer."""

    at: datetime
    kind: RevisionKind
    """`corrected` and `retracted` were done in the palace. `restored` means that a removed document came back."""
    by: str | None
    reason: str | None
    """Who corrected or retracted it, such as `the user`, and why, if those are known."""
    before: Drawer | None
    after: Drawer | None
    """The first drawer that it closed, and the first that it opened. It has at least one of the two."""
    texts: list[ChangedText]
    """The stretches that differ, in order. Unchanged text lies between them. It is empty if `is_too_large`."""
    is_too_large: bool = False


class Transition(NamedTuple):
    """A document's drawers, in order, just before a moment and from then on."""

    at: Micros
    before: list[DrawerVersion]
    after: list[DrawerVersion]

    def stretches(self) -> Iterator[tuple[list[DrawerVersion], list[DrawerVersion]]]:
        """Yield each run of drawers that differs, before and after, with the kept drawer at either side of it."""
        kept = set(self.before) & set(self.after)
        old: list[DrawerVersion] = []
        new: list[DrawerVersion] = []
        previous: list[DrawerVersion] = []
        gaps = zip(_gaps(self.before, kept), _gaps(self.after, kept), strict=True)
        for (closed, anchor), (opened, _) in gaps:
            if closed or opened:
                lead = [] if old or new else previous
                old += lead + closed + anchor
                new += lead + opened + anchor
            elif old or new:
                yield old, new
                old = []
                new = []
            previous = anchor
        if old or new:
            yield old, new


def _gaps(
    drawers: Sequence[DrawerVersion], kept: set[DrawerVersion]
) -> Iterator[tuple[list[DrawerVersion], list[DrawerVersion]]]:
    """Yield the drawers that lie before each kept one, with that one, and at last those that follow them all."""
    gap: list[DrawerVersion] = []
    for drawer in drawers:
        if drawer in kept:
            yield gap, [drawer]
            gap = []
        else:
            gap.append(drawer)
    yield gap, []


def transitions(versions: Sequence[DrawerVersion]) -> Iterator[Transition]:
    """Yield the changes of one document, newest first. Its first filing is not among them.

    Each earlier version is rebuilt from the one after it. A closed drawer still has the place that it had last, but a
    kept one has only its present place, so kept drawers that changed places go unnoticed.
    """
    # One that held at no time was only cut anew.
    versions = [version for version in versions if version.valid_from != version.valid_to]
    versions.sort(key=lambda version: version.chunk)
    closed_at: dict[Micros, list[DrawerVersion]] = defaultdict(list)
    for version in versions:
        if version.valid_to is not None:
            closed_at[version.valid_to].append(version)
    moments = sorted({*closed_at, *(version.valid_from for version in versions)})

    after = [version for version in versions if version.valid_to is None]
    for moment in reversed(moments[1:]):
        before = [version for version in after if version.valid_from != moment]
        for version in closed_at[moment]:
            before.insert(version.chunk, version)
        yield Transition(moment, before, after)
        after = before
