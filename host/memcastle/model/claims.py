"""Facts as a backend stores them. A claim is one drawer's or one person's word, before it is weighed against others."""

import hashlib
from typing import NamedTuple

from memcastle.model.drawers import Actor
from memcastle.model.entities import EntityRef
from memcastle.model.extraction import OTHER
from memcastle.model.facts import FactLinkKind
from memcastle.model.frozen import frozen
from memcastle.model.resolution import name_key
from memcastle.model.times import Micros

ENDING_KINDS = ("supersedes", "invalidates")
"""The links that end the fact that they point at."""


class Claim(NamedTuple):
    """A stored fact."""

    id: str
    subject: EntityRef
    predicate: str
    object: EntityRef
    confidence: float
    valid_from: Micros
    valid_to: Micros | None
    """The end that it was given, or the time at which its drawer was closed if that is earlier."""
    created_at: Micros
    project: str | None
    drawer: str | None
    drawer_successor: str | None
    """The ids of its evidence, and of the drawer that has replaced that."""
    span: tuple[int, int] | None
    extractor: str | None
    job_id: str | None
    asserted_by: Actor | None
    agent: str | None
    spellings: tuple[str, str] = ("", "")
    """Its subject and its object as its writer spelt them."""

    @property
    def triple(self) -> tuple[str, str, str]:
        """What the claims that say the same have in common."""
        return self.subject.id, self.predicate, self.object.id


class ClaimLink(NamedTuple):
    """A link between two claims that somebody made, which reads as "`start` `kind` `end`"."""

    start: str | None
    kind: FactLinkKind
    end: str
    created_at: Micros
    made_by: Actor
    reason: str | None = None
    ends_at: Micros | None = None
    """For the `ENDING_KINDS`, when `end` stopped being true. If that is not after its start, it never was."""


class ClaimQuery(NamedTuple):
    """Which claims a backend is to load: those that meet every field that is set, and name no hidden entity."""

    ids: tuple[str, ...] = ()
    subjects: tuple[str, ...] = ()
    entities: tuple[str, ...] = ()
    """The ids of entities, of which one must be at either end."""
    predicates: tuple[str, ...] = ()
    project: str | None = None
    """Claims that were asserted for no project pass too."""
    sources: tuple[str, ...] = ()
    """If its drawer was mined, one of these sources did that."""
    is_open: bool = False
    """Whether its drawer, if it has one, must be current."""
    is_contradicted: bool = False
    """Whether a `contradicts` link must start or end at it."""


class NamedEntity(NamedTuple):
    """An end of a new claim: a known entity, or else a name and a kind."""

    name: str
    kind: str = OTHER
    id: str | None = None


@frozen
class Assertion:
    """A claim that a person or an agent makes."""

    id: str
    """Its id, unless it comes with a drawer. Then it has the `claim_id`."""
    subject: NamedEntity
    predicate: str
    object: NamedEntity
    confidence: float
    valid_from: Micros
    valid_to: Micros | None
    project: str | None
    asserted_by: Actor
    agent: str | None


@frozen
class ClaimChange:
    """An assertion, a link, or both. If it is both, the link starts at the new claim."""

    assertion: Assertion | None = None
    link: ClaimLink | None = None
    drawer: int | None = None
    """Which of the drawers that are written with it is the assertion's evidence."""


def derived_id(*parts: str) -> str:
    """Return a UUID that follows from some texts, and so is the same in every palace."""
    import uuid  # It is slow to load, and an agent's start only reads claims.

    digest = hashlib.sha256("\0".join(parts).encode()).digest()
    return str(uuid.UUID(bytes=digest[:16], version=5))


def claim_id(drawer_id: str, subject: str, predicate: str, object: str) -> str:
    """Return the id of what a drawer says about two names. Reading the drawer again then adds nothing."""
    return derived_id(drawer_id, name_key(subject), predicate, name_key(object))
