"""Answers about wings, rooms, drawers and their links."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from memcastle.api.schemas.common import Omittable
from memcastle.model import links, reading
from memcastle.model.drawers import Drawer, DrawerSource, Room, Wing
from memcastle.model.entities import Rule
from memcastle.model.preferences import Level
from memcastle.model.queries import Copy, Excerpt


@dataclass(frozen=True)
class CreatedWing(Wing):
    """A wing. `created` is false if it was there already."""

    created: bool


@dataclass(frozen=True)
class CreatedRoom(Room):
    """A room. `created` is false if it was there already."""

    created: bool


@dataclass(frozen=True)
class WingWithRooms:
    """A wing, and the rooms in it."""

    wing: Wing
    rooms: list[Room]


@dataclass(frozen=True)
class Written(Drawer):
    """A drawer that was written. `created` is false if the room already held the same text."""

    created: bool


@dataclass(frozen=True)
class BriefDrawer:
    """A drawer as lists show it, with the length of its text and a preview in place of the text."""

    id: str
    short_id: str
    room: str
    wing_name: str
    room_name: str
    name: str | None
    source: DrawerSource
    created_at: datetime
    chars: int
    preview: str


@dataclass(frozen=True)
class Mention:
    """A drawer that names an entity, with the `name` as it is written there."""

    drawer: BriefDrawer
    name: str
    rule: Rule
    confidence: float
    extractor: str | None
    created_at: datetime


@dataclass(frozen=True)
class DuplicateSignals:
    """How alike two texts are. They have the same fingerprint if only case, punctuation and spacing differ."""

    same_hash: bool
    same_fingerprint: bool
    similarity: float
    threshold: float


@dataclass(frozen=True)
class Similar(links.Similar):
    """A drawer that has the same text as another, or nearly. Both have been in the palace since `created_at`."""

    signals: DuplicateSignals  # type: ignore[assignment]


@dataclass(frozen=True)
class Duplicates:
    """The current drawers that have the text of `drawer`, or nearly, with the most alike first."""

    drawer: str
    similar: list[Similar]


@dataclass(frozen=True)
class DuplicateEvidence(DuplicateSignals):
    """Why two drawers are linked as duplicates."""

    kind: Literal["exact", "normalized", "near"]


@dataclass(frozen=True)
class Edge:
    """A link between drawers, to be read as "`from` `kind` `to`".

    `to` is null if the link dangles. `target` is the id of the document that the source named.
    """

    start: Annotated[str, Field(alias="from")]
    kind: str
    to: str | None
    target: str | None
    evidence: DuplicateEvidence | None


@dataclass(frozen=True)
class GraphNode(BriefDrawer):
    """A drawer in a graph, with one line to know it by."""

    label: str
    valid_to: datetime | None


@dataclass(frozen=True)
class Graph:
    """A drawer's neighbourhood, or a path from it. `nodes` start with the drawer that was asked about."""

    nodes: list[GraphNode]
    edges: list[Edge]
    truncated: bool


@dataclass(frozen=True)
class PreferenceSignal:
    """How far a hit is believed, with the source and the criterion whose settings say so."""

    level: Level
    source: Omittable[str]
    criterion: Omittable[str]


@dataclass(frozen=True)
class RankingSignals:
    """The scores that had a say in a hit's rank. `semantic` is a cosine."""

    lexical: Omittable[float]
    static: Omittable[float]
    hints: Omittable[float]
    semantic: Omittable[float]
    graph: Omittable[float]
    preference: Omittable[PreferenceSignal]


@dataclass(frozen=True)
class Hit(Drawer):
    """A drawer that a search has found.

    `highlights` say where the matching words start and end in `snippet`, in characters. `copies` are the first few
    other drawers that have the same text. A drawer that did not match, but is linked to a hit, has that `link`, and
    its kind in `via`. One that shares entities with a hit has their names there.

    `offset` is where the snippet's match is in `content`. A hit in a file has an `excerpt` and, if that can be told,
    the `line` of the match. `location` is then `path:line`, and otherwise the drawer's address. `subject`
    is the title of the conversation or the issue that the drawer is part of.
    """

    score: float
    snippet: str
    highlights: list[tuple[int, int]]
    signals: RankingSignals
    copies: list[Copy]
    copy_count: int
    link: Edge | None
    via: list[str]
    offset: int
    line: int | None
    excerpt: Excerpt | None
    subject: str | None
    location: str | None


@dataclass(frozen=True)
class ThreadView(reading.ThreadView):
    """A thread, or the part of it around a hit. `earlier` and `later` count what is left out at either end."""

    turns: list[reading.Turn]


@dataclass(frozen=True)
class Unforgotten:
    """How many forgotten documents may be mined again."""

    documents: int
