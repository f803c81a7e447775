"""What a search asks for, and what it finds."""

from collections.abc import Callable, Hashable, Iterable
from typing import Any, NamedTuple, TypeVar

from memcastle.model.drawers import Drawer, page_of
from memcastle.model.frozen import field, frozen
from memcastle.model.links import Edge
from memcastle.model.paging import PagedList
from memcastle.model.preferences import Preference
from memcastle.model.serial import Result
from memcastle.model.terms import is_unspaced, words
from memcastle.model.times import Micros

T = TypeVar("T")


class Phrase(NamedTuple):
    """Words that must stand together in a drawer. A single word is a phrase too."""

    words: str
    """The words with spaces between them, spelt as `terms.index_text` would."""
    prefix: bool = False
    """Whether the last word need only start a term."""

    @property
    def terms(self) -> list[str]:
        """The phrase's terms before stemming, as `terms.words` gives them for a text that has the phrase."""
        terms = []
        for word in self.words.split():
            if is_unspaced(word):
                terms.append(word)  # It has been split into pairs already.
            else:
                terms += words(word)
        return terms or ["_"]  # No text has this term, so a phrase without terms matches nothing.


@frozen
class Match:
    """What a backend looks for in its word index.

    A drawer matches if it has every `required` phrase or, if there are none, any `optional` one.
    """

    required: tuple[Phrase, ...]
    optional: tuple[Phrase, ...]


class FileNames(NamedTuple):
    """The names under which the palace may know a file. They match in any ASCII letter case."""

    path: str
    """A whole path, or its last steps."""
    in_projects: tuple[str, ...] = ()
    """Each is a project's name, a slash, and a path from the top of its repository."""


@frozen
class Filter:
    """Which drawers a backend is to consider: those that meet every field that is set.

    Wings and rooms go by name or id. Only current drawers pass, unless `valid` or `historical` is set.

    A new field belongs to an optional part in `palace/optional.py`, since a backend of version 1 would ignore it.
    """

    wing: str | None = None
    room: str | None = None
    project: str | None = None
    source: str | None = None
    """The name of the source that mined the drawer."""
    source_kind: str | None = None
    """The drawer's `DrawerSource.kind`."""
    tags: tuple[str, ...] = ()
    """Tags, all of which the drawer must have."""
    valid: tuple[Micros, Micros] | None = None
    """A span [from, until) that a drawer's validity must touch."""
    historical: bool = False
    """Whether closed drawers pass too."""
    agent: str | None = None
    checkpointed: bool = False
    """Whether to consider only the drawers that a checkpoint wrote."""
    metadata: tuple[tuple[str, str], ...] = ()
    """Dotted keys, and a value that each must equal or hold in a list, in any ASCII letter case."""
    happened_since: Micros | None = None
    """The earliest time at which it happened: its document's `occurred_at`, or else its own `valid_from`."""
    happened_before: Micros | None = None
    """The first such time that is left out."""
    file: FileNames | None = None
    """A file that its document's activity read or edited, or that its document is. A folder stands for its files."""
    command: str | None = None
    """Text that is part of a command in its document's activity, in any ASCII letter case."""
    branch: str | None = None
    """The branch in its document's activity, in any ASCII letter case."""
    memories: bool = False
    """Whether to consider only memories: annotated drawers, and written ones that are in no diary."""
    memory_type: str | None = None
    """The `Memory.type` that it must have."""
    pinned: bool = False
    projectless: bool = False
    """Whether drawers of no project pass too. If no `project` is set, only they pass."""


@frozen
class Copy(Result):
    """The id and the address of a drawer that has the very same text as another."""

    id: str
    uri: str | None


@frozen
class Excerpt(Result):
    """A few lines of a file around a match, with their indentation."""

    text: str
    highlights: list[tuple[int, int]]
    """Where the matching words start and end in `text`, in characters."""
    lines_before: int
    """How many of its lines come before the one that matched."""
    line_numbers: list[int | None]
    """The number of each of its lines in the file, or `None` for one that is not found there."""


@frozen
class Hit(Result):
    """A drawer that a search found, with the evidence for it."""

    drawer: Drawer
    score: float
    """Higher is better. Scores can be compared only within one search."""
    snippet: str
    """One line of the text, which shows best why it matched."""
    highlights: list[tuple[int, int]]
    """Where the matching words start and end in `snippet`, in characters."""

    signals: dict[str, float] = field(default_factory=dict)
    """The scores that had a say in `score`, out of `lexical`, `static`, `hints`, `semantic` (a cosine) and `graph`."""
    copies: list[Copy] = field(default_factory=list)
    """The first few other drawers that have the very same text."""
    copy_count: int = 0
    """How many such drawers there are in all."""
    link: Edge | None = None
    """The link by which it was reached, if it did not match but is linked to a hit."""
    offset: int = 0
    """Where in the drawer's text the match is that the snippet shows, in characters."""
    line: int | None = None
    """The line of that match in its file, from 1, if the drawer is from a file and the line can be told."""
    excerpt: Excerpt | None = None
    """The lines around it, if the drawer is from a file."""
    subject: str | None = None
    """What its thread is about, such as a session's title, if it is part of a conversation or an issue."""
    preference: Preference | None = None
    """How far it is believed, if preferences are set and it matched. JSON has it among the `signals`."""
    entities: list[str] = field(default_factory=list)
    """The names of the entities by which it was reached, if it did not match but shares those with a hit."""

    @property
    def via(self) -> list[str]:
        """How `expand` reached it: the kind of its link, or the names of entities. It is empty for a match."""
        return [self.link.kind] if self.link else self.entities

    @property
    def page(self) -> int | None:
        """The page of the file, from 1, if it has pages."""
        return page_of(self.drawer)

    @property
    def location(self) -> str | None:
        """Where a person can see the match: `path:line` or `path#page=3` in a file, or else the drawer's address."""
        uri = self.drawer.source.uri
        if uri and self.page:
            return f"{uri}#page={self.page}"
        return f"{uri}:{self.line}" if self.line else uri

    def to_json(self) -> dict[str, Any]:
        fields = Result.to_json(self)
        drawer: dict[str, Any] = fields.pop("drawer")
        preference = fields.pop("preference")
        if preference:
            fields["signals"]["preference"] = preference
        del fields["entities"]
        return drawer | fields | {"via": list(self.via), "location": self.location}


class Hits(PagedList[Hit]):
    """A page of hits, with the `ranking` that was used, and `notices` of what kept it from being a better one."""

    def __init__(
        self, hits: Iterable[Hit], ranking: str, notices: Iterable[str] = (), next_cursor: str | None = None
    ) -> None:
        super().__init__(hits, next_cursor)
        self.ranking = ranking
        self.notices = list(notices)


def unique_by(best_first: Iterable[T], text: Callable[[T], Hashable]) -> list[T]:
    """Return the first item for each `text(item)`, in order.

    Drawers of the very same text are one hit, so that copies crowd nothing out.
    """
    firsts: dict[Hashable, T] = {}
    for item in best_first:
        firsts.setdefault(text(item), item)
    return list(firsts.values())
