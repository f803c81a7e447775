"""What an extractor finds in a drawer, and the closed vocabulary that it keeps to."""

from typing import NamedTuple

from memcastle.model.drawers import Drawer
from memcastle.model.frozen import field, frozen

OTHER = "other"
"""The kind of a name of which nothing more is known."""

KINDS = ("person", "organization", "project", "tool", "place", "concept", OTHER)
PREDICATES = ("works_on", "member_of", "depends_on", "uses", "owns", "part_of", "located_in", "related_to")

SINGLE_VALUED = ("located_in",)
"""The predicates of which a subject has one object at a time, so that two contradict each other."""

BUILT_IN = "builtin"
"""The name of the extractor that needs no model."""


class FoundName(NamedTuple):
    """A name as a drawer has it."""

    name: str
    kind: str = OTHER
    is_identifier: bool = False
    """Whether it is a handle, a repository or an issue's number, which a similar name is never a misspelling of."""


class FoundRelation(NamedTuple):
    """A statement about two names, which reads as "`subject` `predicate` `object`"."""

    subject: FoundName
    predicate: str
    object: FoundName
    confidence: float
    span: tuple[int, int] | None = None
    """Where the words that say so start and end in the drawer's text, if that is known."""


@frozen
class Extraction:
    """All that an extractor found in one drawer. The ends of its relations count as names too."""

    names: list[FoundName] = field(default_factory=list)
    relations: list[FoundRelation] = field(default_factory=list)


class Extracted(NamedTuple):
    """A drawer with what was found in it, which is `None` if the extractor failed."""

    drawer: Drawer
    extraction: Extraction | None


class ExtractionTally(NamedTuple):
    """How many drawers were marked as read, and how many mentions and facts they added."""

    drawers: int = 0
    mentions: int = 0
    facts: int = 0


class Backlog(NamedTuple):
    """How many drawers an extractor has yet to read, and on how many of those it has failed."""

    unread: int
    failed: int


class Unread(NamedTuple):
    """What an extraction would do now."""

    drawers: int
    """How many drawers are unread by the extractor that is furthest behind."""
    disclosure: str | None
    """Where their text would be sent, in words, if a provider is set."""
