"""Decide what filing a document changes. Backends call `plan` inside their transaction."""

from collections import Counter, defaultdict, deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

from memcastle.model import forgetting
from memcastle.model.contract import Link, Removal
from memcastle.model.drawers import content_hash
from memcastle.model.jobs import Progress
from memcastle.model.times import Micros

Tally = Counter[str]
"""Counts `documents`, `unchanged`, `outdated`, `forgotten` and `removed` documents, and `created`,
`superseded` and `retired` drawers."""


@dataclass(frozen=True, slots=True)
class Filer:
    """Who files, and how. A document made by another recipe is processed again."""

    source_id: str
    source: str
    collection: str
    recipe: str
    wing: str
    wing_is_chosen: bool
    """The user named the wing, so this identity takes over the documents that it meets."""
    locator: str


class Piece(NamedTuple):
    text: str
    hash: str


@dataclass(frozen=True, slots=True)
class Placement:
    """What the identity that owns a document decides about it."""

    owner: str
    wing: str
    room: str
    name: str | None
    title: str | None
    project: str | None


@dataclass(frozen=True, slots=True)
class Incoming:
    """A document after redaction and cutting."""

    id: str
    revision: str
    state: str
    updated_at: Micros | None
    placement: Placement
    kind: str
    uri: str | None
    tags: list[str]
    metadata: dict[str, Any]
    occurred_at: Micros | None
    links: list[Link]
    superseded: bool
    pieces: list[Piece]


class Touch(NamedTuple):
    """A document that came again with the revision that is filed: only its state is new."""

    id: str
    revision: str
    state: str


@dataclass(frozen=True, slots=True)
class FilingPage:
    """What one transaction commits."""

    documents: Sequence[Incoming]
    touched: Sequence[Touch]
    removed: Sequence[Removal]
    read_at: Micros
    progress: Progress
    positions: Mapping[str, str] = field(default_factory=dict)
    starts_afresh: bool = False
    """The identity's earlier positions are dropped first."""


class KnownDrawer(NamedTuple):
    id: str
    hash: str
    chunk: int
    current: bool


@dataclass(frozen=True, slots=True)
class Known:
    """A document as the palace has it. `valid_from` is when its text last changed."""

    status: Literal["filed", "retired", "forgotten"]
    revision: str
    recipe: str
    updated_at: Micros | None
    read_at: Micros
    valid_from: Micros
    placement: Placement
    drawers: Sequence[KnownDrawer]
    forgotten: frozenset[int]


class Addition(NamedTuple):
    chunk: int
    piece: Piece
    replaces: str | None


@dataclass(frozen=True, slots=True)
class Plan:
    """Save `document`, then keep, close and add drawers. Text changes hands at `at`."""

    document: Incoming
    at: Micros
    kept: list[tuple[str, int]]  # drawer, chunk
    closed: list[str]
    added: list[Addition]
    ends_at: Micros | None
    """Set when the origin has superseded the document: no drawer stays current past it."""
    valid_from: Micros


def is_stale(filer: Filer, recipe: str, owner: str, wing: str) -> bool:
    """Whether a filed document must be processed again although its origin has not changed."""
    if recipe == filer.recipe and wing == filer.wing:
        return False
    # What follows the colon, like the wing, is only the owner's to change.
    return _may_move(filer, owner) or recipe.partition(":")[0] != filer.recipe.partition(":")[0]


def _may_move(filer: Filer, owner: str) -> bool:
    return filer.wing_is_chosen or owner == filer.source_id


def may_retire(filer: Filer, removal: Removal, owners_locator: str) -> bool:
    """What one folder ignores, the user may have mined by naming a folder inside it."""
    return removal.reason == "deleted" or owners_locator == filer.locator


def plan(
    filer: Filer, known: Known | None, document: Incoming, read_at: Micros, now: Micros, tally: Tally
) -> Plan | None:
    """What to write for a document, if anything. Counts the outcome in `tally`."""
    if known and (outcome := _reason_to_pass(filer, known, document, read_at, now)):
        tally[outcome] += 1
        return None
    if known and known.status == "filed" and not _may_move(filer, known.placement.owner):
        document = replace(document, placement=known.placement)
    if known and known.forgotten:
        document = _without_forgotten(document, known.forgotten)

    at = _moment_of_change(known, document, now)
    drawers = known.drawers if known else ()
    kept, closed, added = _match(drawers, document)
    ends_at = max(at, min(document.updated_at or now, now)) if document.superseded else None
    valid_from = at if closed or added or not known else known.valid_from

    replaced = sum(addition.replaces is not None for addition in added)
    retired = sum(d.current for d in drawers) if document.superseded else len(closed)
    tally.update(documents=1, created=len(added) - replaced, superseded=replaced)
    tally.update(retired=retired - replaced)
    return Plan(document, at, kept, closed, added, ends_at, ends_at or valid_from)


def _reason_to_pass(filer: Filer, known: Known, document: Incoming, read_at: Micros, now: Micros) -> str | None:
    if known.status == "forgotten":
        return "forgotten"
    if known.updated_at is not None and document.updated_at is not None:
        if document.updated_at < known.updated_at <= now:
            return "outdated"
    elif read_at < known.read_at <= now and known.revision != document.revision:
        # The origin gives no order, and another run has filed what it read after this one did.
        return "outdated"
    owner, wing = known.placement.owner, known.placement.wing
    same = known.status == "filed" and known.revision == document.revision
    return "unchanged" if same and not is_stale(filer, known.recipe, owner, wing) else None


def _moment_of_change(known: Known | None, document: Incoming, now: Micros) -> Micros:
    if known is None:
        first = document.occurred_at if document.occurred_at is not None else document.updated_at
        return now if first is None else min(first, now)
    if known.status == "filed" and known.revision == document.revision:
        return known.valid_from  # Only the recipe changed, so the dates stay.
    event = document.updated_at if document.updated_at is not None else document.occurred_at
    if event is not None and known.valid_from < event <= now:
        return event
    return max(now, known.valid_from)


def _match(
    drawers: Sequence[KnownDrawer], document: Incoming
) -> tuple[list[tuple[str, int]], list[str], list[Addition]]:
    """Pair pieces with drawers of equal content. What is left pairs up by the kept drawer before it."""
    # A superseded document has only closed drawers to be matched with.
    candidates = sorted((d for d in drawers if d.current or document.superseded), key=_by_place)
    by_hash: dict[str, deque[KnownDrawer]] = defaultdict(deque)
    for drawer in candidates:
        by_hash[drawer.hash].append(drawer)
    matches = [by_hash[p.hash].popleft() if by_hash[p.hash] else None for p in document.pieces]
    kept = {match.id: chunk for chunk, match in enumerate(matches) if match}

    gaps: dict[str | None, deque[str]] = defaultdict(deque)
    anchor = None
    for drawer in candidates:
        if drawer.id in kept:
            anchor = drawer.id
        elif drawer.current:
            gaps[anchor].append(drawer.id)
    closed = [each for gap in gaps.values() for each in gap]

    added, anchor = [], None
    for chunk, (piece, match) in enumerate(zip(document.pieces, matches, strict=True)):
        if match:
            anchor = match.id
        else:
            added.append(Addition(chunk, piece, gaps[anchor].popleft() if gaps[anchor] else None))
    return list(kept.items()), closed, added


def _by_place(drawer: KnownDrawer) -> tuple[bool, int]:
    return not drawer.current, drawer.chunk


def _without_forgotten(document: Incoming, marks: frozenset[int]) -> Incoming:
    texts = forgetting.strike([piece.text for piece in document.pieces], marks)
    pieces = [Piece(text, content_hash(text)) for text in texts if text.strip()]
    # A title or metadata may quote the text that was forgotten.
    placement = replace(document.placement, title=None)
    return replace(document, pieces=pieces, placement=placement, metadata={})
