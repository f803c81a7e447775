"""Threads as people read them: what a backend knows of one, and what `show` and `timeline` make of that."""

from collections.abc import Callable, Generator, Iterable
from datetime import datetime
from itertools import islice
from typing import Any, NamedTuple

from memcastle.model.frozen import field_names, frozen
from memcastle.model.line_numbers import lines_of
from memcastle.model.paging import PagedList
from memcastle.model.serial import Result, to_json
from memcastle.model.threads import ThreadKey
from memcastle.model.times import Micros

OPENING_TITLES = 5
"""How many of a thread's first documents an `Outline` has the titles of."""

_TURNS_PER_PIECE = 100


class Outline(NamedTuple):
    """What a backend knows of a drawer's thread, without reading its text."""

    first_drawer: str
    """The id of the drawer with which the thread starts."""
    title: str | None
    """The last title that any of its documents gave the thread."""
    opening_titles: list[str]
    """The titles of its first `OPENING_TITLES` documents, of those that have one."""
    first_at: Micros
    last_at: Micros
    documents: int
    documents_before: int
    """How many documents come before the one that holds the drawer."""
    drawers: int
    bytes: int


class ThreadMatch(NamedTuple):
    """A thread in which some drawers pass a filter."""

    drawer: str
    """The id of the first of them, in the thread's order."""
    documents: int
    """How many documents they lie in."""
    last_at: Micros
    """When the latest of them happened."""
    least_id: str
    """The least of their ids. It orders the threads that have the same `last_at`."""


class ThreadName(NamedTuple):
    """A thread, and one of the addresses that its documents have."""

    key: ThreadKey
    uri: str | None
    drawer: str
    """The id of any current drawer of the thread that has this address."""


@frozen
class Thread(Result):
    """A conversation, an issue with its comments, a file, or a drawer that was written by itself."""

    id: str
    """A session's id, the id of the document that opens the thread, or that of a written drawer."""
    drawer: str
    """The id of the drawer by which the thread was found."""
    short_id: str
    """That drawer's short id."""
    subject: str
    kind: str
    """`file`, `manual`, `note`, `transcript` or `other`."""
    source: str | None
    """The source that mined it, or `None` if it was written."""
    project: str | None
    uri: str | None
    """The path or URL of the original."""
    folder: str | None
    """The folder in which an agent's session began."""
    state: str | None
    """What the origin says of it, such as `open` or `merged`."""
    labels: list[str]
    first_at: datetime
    last_at: datetime
    """When its first and its latest document happened."""
    documents: int
    """How many exchanges or posts it has. A file has one."""
    drawers: int
    bytes: int
    """The size of its text, in UTF-8."""


@frozen
class TimelineEntry(Thread):
    """A thread of a timeline. Its `drawer` is the first that passes the filters."""

    matches: int
    """How many of its documents pass the filters."""
    matched_at: datetime
    """When the latest of them happened. The timeline is in this order."""


class Timeline(PagedList[TimelineEntry]):
    """A page of threads. If it is empty, `notices` name each filter that nothing passes."""

    def __init__(
        self, entries: Iterable[TimelineEntry] = (), next_cursor: str | None = None, notices: Iterable[str] = ()
    ) -> None:
        super().__init__(entries, next_cursor)
        self.notices = list(notices)


@frozen
class Turn(Result):
    """What one speaker said or wrote, as far as it lies in one drawer."""

    speaker: str | None
    at: datetime | None
    text: str
    continues: bool
    """Whether it is the rest of the turn before it. Join the two texts as they are."""
    is_hit: bool
    """Whether it lies in the part of the thread that was asked for."""
    about: str | None
    """What sets its document apart, such as the subagent that it is from, or the file that it comments on."""
    line: int | None
    """In a file, the number of its first line, as counted in the stored text."""
    valid_to: datetime | None
    """When it was replaced, removed or rewound, or `None` while it is current."""
    document: str | None
    uri: str | None
    drawer: str
    short_id: str
    line_numbers: list[int | None] | None = None
    """The number of each of its lines in the file as it is now, if they do not simply count on from `line`."""

    def numbers(self) -> list[int | None]:
        """Return the number to show beside each of its lines, or nothing if its lines are not numbered."""
        if self.line_numbers is not None:
            return self.line_numbers
        if self.line is None:
            return []
        return list(range(self.line, self.line + len(lines_of(self.text))))


@frozen
class ThreadView(Result):
    """A thread, or a part of one, with its text."""

    thread: Thread
    resume: str | None
    """The shell command that goes on with the session in its agent, if it is an agent's."""
    has_hit: bool
    """Whether the reference named a part of the thread, which is then marked among the turns."""
    earlier: int
    later: int
    """How many documents are left out at either end or, if the thread has only one, how many drawers."""
    turns: Iterable[Turn]
    """They are read from the palace bit by bit, each time that they are iterated, so the castle must still be open."""
    hit_line: int | None = None
    """The line that the reference named or, if the palace lacks that one, the nearest before it."""

    def to_json(self) -> dict[str, Any]:
        return self._head() | {"turns": [turn.to_json() for turn in self.turns]}

    def json_pieces(self, dump: Callable[[Any], str]) -> Generator[str, None, None]:
        """Yield the text of the JSON form in pieces, with a turn to a line. `dump` turns one value into JSON."""
        yield dump(self._head()).removesuffix("}") + ', "turns": ['
        turns = iter(self.turns)
        separator = "\n"
        while batch := [dump(turn.to_json()) for turn in islice(turns, _TURNS_PER_PIECE)]:
            yield separator + ",\n".join(batch)
            separator = ",\n"
        yield "\n]}\n"

    def _head(self) -> dict[str, Any]:
        return {name: to_json(getattr(self, name)) for name in field_names(type(self)) if name != "turns"}
