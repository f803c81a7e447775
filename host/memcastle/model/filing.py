"""Decide what filing a document changes. Backends call `plan` inside their transaction."""

from collections import Counter, defaultdict, deque
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from memcastle.model import forgetting
from memcastle.model.contract import Link, Removal
from memcastle.model.drawers import content_hash
from memcastle.model.frozen import field, frozen, replace
from memcastle.model.jobs import Progress
from memcastle.model.threads import Activity, ThreadPlace
from memcastle.model.times import Micros, is_plausible

Tally = Counter[str]
"""The counts of what a page changed.

The keys `documents`, `unchanged`, `outdated`, `forgotten` and `removed` count documents. The keys `created`,
`superseded` and `retired` count drawers.
"""


@frozen
class Filer:
    """The identity, collection and recipe under which a run files its documents."""

    source_id: str
    """The identity's id: see `SourceKey`."""
    source: str
    collection: str
    recipe: str
    """A hash of all that decides how a document is cut and, after a colon, one of how it is labelled.

    A document that was made by another recipe is processed again.
    """
    wing: str
    wing_is_chosen: bool
    """Whether the user named the wing. If so, this identity takes over the documents that it meets."""
    locator: str
    has_lasting_state: bool = False
    """Whether a stale document keeps its state in what the source is told, and loses only its revision."""
    has_outside_text: bool = False
    """Whether every document is marked as not the user's own words, whatever its source says."""


class Piece(NamedTuple):
    """The text of one chunk of a document, with its `content_hash`."""

    text: str
    hash: str


@frozen
class Placement:
    """Where a document is filed and what it is called. The identity that owns the document decides this."""

    owner: str
    """The id of that identity."""
    wing: str
    room: str
    name: str | None
    """A name for the first drawer, which is used if it is free in the room."""
    title: str | None
    project: str | None


@frozen
class Incoming:
    """A document as a run brings it, after redaction and cutting."""

    id: str
    revision: str
    """Any text that changes exactly when the content does."""
    state: str
    """The source's note to itself, which it gets back in `Filed`."""
    updated_at: Micros | None
    """When the origin made this revision, if it has a time that never runs backwards."""
    placement: Placement
    kind: str
    uri: str | None
    tags: list[str]
    metadata: dict[str, Any]
    occurred_at: Micros | None
    """When it was written or said."""
    links: list[Link]
    superseded: bool
    """Whether the origin has replaced it with another document. If so, it is filed as history only."""
    pieces: list[Piece]
    thread: ThreadPlace | None = None
    """With `activity`, what a backend that has the part `Threads` stores too."""
    activity: Activity = field(default_factory=list)
    name_parts: Mapping[str, list[str]] = field(default_factory=dict, compare=False)
    """By their hashes, the `name_parts` of any pieces for which those were worked out before the commit."""

    @property
    def thread_id(self) -> str:
        """The id of its thread, which is its own if it stands alone."""
        return self.thread.thread if self.thread else self.id


class Touch(NamedTuple):
    """A document that came again with the revision that is filed: only its state is new."""

    id: str
    revision: str
    state: str


@frozen
class FilingPage:
    """One page of a run, which a backend commits in one transaction."""

    documents: Sequence[Incoming]
    touched: Sequence[Touch]
    removed: Sequence[Removal]
    read_at: Micros
    """When the page was read. It orders revisions for which the origin gives no time."""
    progress: Progress
    positions: Mapping[str, str] = field(default_factory=dict)
    """How far each item, such as a transcript, has been read. They are saved for the identity."""
    starts_afresh: bool = False
    """Whether to drop the identity's earlier positions first."""


class KnownDrawer(NamedTuple):
    """One drawer of a `Known` document, with its `content_hash` and its place in the document."""

    id: str
    hash: str
    chunk: int
    current: bool
    corrected: bool = False
    """Whether its annotation has an `ending`."""


@frozen
class Known:
    """A document as the palace has it. A backend loads this for `plan`."""

    status: Literal["filed", "retired", "forgotten"]
    revision: str
    recipe: str
    updated_at: Micros | None
    """The `Incoming.updated_at` of the revision that is filed."""
    read_at: Micros
    """The `FilingPage.read_at` of the page that brought that revision."""
    valid_from: Micros
    """When its text last changed."""
    placement: Placement
    drawers: Sequence[KnownDrawer]
    """Every drawer that it has had, current or closed, the newest first."""
    forgotten: frozenset[int]
    """The marks of the parts of it that were forgotten: see `marks_of`."""


class Addition(NamedTuple):
    """A piece that a `Plan` adds as a new drawer, at place `chunk` in the document."""

    chunk: int
    piece: Piece
    replaces: str | None
    """The id of the closed drawer that it supersedes, if there is one."""


@frozen
class Plan:
    """What a backend writes for one document: it saves `document`, and then keeps, closes and adds drawers."""

    document: Incoming
    """The document to save, which may have another placement or less text than the one that came."""
    at: Micros
    """When the closed drawers end and the added ones begin."""
    kept: list[tuple[str, int]]
    """The id of each drawer that stays, with its new place in the document."""
    closed: list[str]
    """The ids of the drawers to close."""
    added: list[Addition]
    ends_at: Micros | None
    """Set when the origin has superseded the document: no drawer stays current past it."""
    valid_from: Micros
    """The document's `Known.valid_from` from now on."""


def is_stale(filer: Filer, recipe: str, owner: str, wing: str) -> bool:
    """Return whether a filed document must be processed again although its origin has not changed.

    `recipe`, `owner` and `wing` are those that it is filed with.
    """
    if recipe == filer.recipe and wing == filer.wing:
        return False
    # A recipe is `how it is cut:how it is labelled`. Another cut makes a document stale for every filer. Other labels,
    # or another wing, do so only for a filer that may move it.
    return _may_move(filer, owner) or _is_cut_differently(filer, recipe)


def _is_cut_differently(filer: Filer, recipe: str) -> bool:
    return recipe.partition(":")[0] != filer.recipe.partition(":")[0]


def _may_move(filer: Filer, owner: str) -> bool:
    """Return whether the filer may change the placement of a document that `owner` owns."""
    return filer.wing_is_chosen or owner == filer.source_id


def may_retire(filer: Filer, removal: Removal, owners_locator: str) -> bool:
    """Return whether a removal counts for a document whose owner has this locator.

    A deletion always does. An "ignored" removal counts only from the owner's own locator, since the user may have
    mined an ignored subfolder by naming it.
    """
    return removal.reason == "deleted" or owners_locator == filer.locator


def is_dated_ahead(known: Known, document: Incoming, now: Micros) -> bool:
    """Return whether a document was filed by a clock that was ahead, so that its later dates should become `now`.

    If the origin dates the incoming revision later still, it is the present clock that is behind.
    """
    if known.valid_from <= now or not is_plausible(now):
        return False
    edited_at = _edited_at(document)
    return edited_at is None or edited_at < known.valid_from


def _edited_at(document: Incoming) -> Micros | None:
    return document.updated_at if document.updated_at is not None else document.occurred_at


def plan(
    filer: Filer, known: Known | None, document: Incoming, read_at: Micros, now: Micros, tally: Tally
) -> Plan | None:
    """Return what to write for a document, or `None` if it is unchanged, outdated or forgotten.

    `known` is `None` for a document that the palace has never had. The outcome is counted in `tally`.
    """
    if known:
        reason = _reason_to_skip(filer, known, document, read_at, now)
        if reason:
            tally[reason] += 1
            return None
        if known.status == "filed" and not _may_move(filer, known.placement.owner):
            document = replace(document, placement=known.placement)
        if known.forgotten:
            document = _without_forgotten(document, known.forgotten)
        document = _without_corrected(document, known.drawers)

    at = _moment_of_change(filer, known, document, now)
    drawers = known.drawers if known else ()
    kept, closed, added = _match(drawers, document)
    valid_from = known.valid_from if known and not closed and not added else at

    if document.superseded:
        ends_at = max(at, min(document.updated_at or now, now))
        ended = sum(drawer.current for drawer in drawers)
    else:
        ends_at = None
        ended = len(closed)
    replaced = sum(addition.replaces is not None for addition in added)
    tally.update(documents=1, created=len(added) - replaced, superseded=replaced, retired=ended - replaced)
    return Plan(document, at, kept, closed, added, ends_at, valid_from=ends_at or valid_from)


def _reason_to_skip(filer: Filer, known: Known, document: Incoming, read_at: Micros, now: Micros) -> str | None:
    """Return why nothing is to be written for a document, as a key of the tally; or `None` if something is."""
    if known.status == "forgotten":
        return "forgotten"
    # A filed time that lies in the future comes from a wrong clock, and must not hold back later revisions.
    if known.updated_at is not None and document.updated_at is not None:
        if document.updated_at < known.updated_at <= now:
            return "outdated"
    elif read_at < known.read_at <= now and known.revision != document.revision:
        # The origin gives no order, and another run has filed what it read after this one did.
        return "outdated"
    is_filed = known.status == "filed" and known.revision == document.revision
    if is_filed and not is_stale(filer, known.recipe, known.placement.owner, known.placement.wing):
        return "unchanged"
    return None


def _moment_of_change(filer: Filer, known: Known | None, document: Incoming, now: Micros) -> Micros:
    """Return when the incoming text became true.

    That is the origin's time, unless it lies in the future or not after the last change.
    """
    if known is None:
        written_at = document.occurred_at if document.occurred_at is not None else document.updated_at
        return now if written_at is None else min(written_at, now)
    if known.status == "filed" and known.revision == document.revision:
        return known.valid_from  # Only the recipe changed, so the dates stay.
    edited_at = _edited_at(document)
    is_untouched = document.updated_at is not None and document.updated_at == known.updated_at
    if known.status == "filed" and is_untouched and _is_cut_differently(filer, known.recipe):
        return known.valid_from  # A newer source has made more of the same original.
    if edited_at is not None and known.valid_from < edited_at <= now:
        return edited_at
    return max(now, known.valid_from)


def _match(
    drawers: Sequence[KnownDrawer], document: Incoming
) -> tuple[list[tuple[str, int]], list[str], list[Addition]]:
    """Return a plan's `kept`, `closed` and `added`.

    A drawer is kept if a piece has its content. As in a diff, the others lie in gaps between the kept ones, and a new
    piece replaces a drawer of the same gap. A gap is known by its anchor: the kept drawer before it, if there is one.
    """
    # A superseded document has only closed drawers to be matched with.
    candidates = [drawer for drawer in drawers if drawer.current or document.superseded]
    candidates.sort(key=_current_first_in_order)
    matches = _equal_drawers(candidates, document.pieces)
    kept = {match.id: chunk for chunk, match in enumerate(matches) if match}

    gaps: dict[str | None, deque[str]] = defaultdict(deque)
    anchor = None
    for drawer in candidates:
        if drawer.id in kept:
            anchor = drawer.id
        elif drawer.current:
            gaps[anchor].append(drawer.id)
    closed = [drawer_id for gap in gaps.values() for drawer_id in gap]

    added = []
    anchor = None
    for chunk, (piece, match) in enumerate(zip(document.pieces, matches, strict=True)):
        if match:
            anchor = match.id
        else:
            replaces = gaps[anchor].popleft() if gaps[anchor] else None
            added.append(Addition(chunk, piece, replaces))
    return list(kept.items()), closed, added


def _equal_drawers(drawers: Sequence[KnownDrawer], pieces: Sequence[Piece]) -> list[KnownDrawer | None]:
    """Return, for each piece, the first drawer of equal content that no earlier piece has taken."""
    by_hash: dict[str, deque[KnownDrawer]] = defaultdict(deque)
    for drawer in drawers:
        by_hash[drawer.hash].append(drawer)
    return [by_hash[piece.hash].popleft() if by_hash[piece.hash] else None for piece in pieces]


def _current_first_in_order(drawer: KnownDrawer) -> tuple[bool, int]:
    return not drawer.current, drawer.chunk


def _without_forgotten(document: Incoming, marks: frozenset[int]) -> Incoming:
    texts = forgetting.strike([piece.text for piece in document.pieces], marks)
    pieces = [Piece(text, content_hash(text)) for text in texts if text.strip()]
    return replace(without_labels(document), pieces=pieces)


def _without_corrected(document: Incoming, drawers: Sequence[KnownDrawer]) -> Incoming:
    """Return a document without the pieces that somebody has retracted or superseded by hand."""
    corrected = {drawer.hash for drawer in drawers if drawer.corrected}
    if not corrected:
        return document
    return replace(document, pieces=[piece for piece in document.pieces if piece.hash not in corrected])


def without_labels(document: Incoming) -> Incoming:
    """Return a document without its titles, metadata, activity and state, which may quote text that was forgotten."""
    placement = replace(document.placement, title=None)
    thread = document.thread._replace(title=None) if document.thread else None
    state = document.state if document.kind in forgetting.KINDS_WITH_PLAIN_STATE else ""
    return replace(document, state=state, placement=placement, metadata={}, thread=thread, activity=[])
