"""Facts about entities, as callers see them."""

from datetime import datetime
from typing import Literal

from memcastle.model.drawers import Actor
from memcastle.model.entities import Entity, EntityRef
from memcastle.model.frozen import frozen
from memcastle.model.serial import Result
from memcastle.model.times import utc_second

FactState = Literal["current", "conflicting", "superseded", "invalidated", "historical", "future"]
FactLinkKind = Literal["confirms", "contradicts", "refines", "supersedes", "invalidates"]


@frozen
class FactLink(Result):
    """A link between two facts, which reads as "`start` `kind` `end`". The ends are facts' ids."""

    start: str | None
    """`None` for an invalidation, or if the fact that superseded `end` has been forgotten."""
    kind: FactLinkKind
    end: str
    origin: Literal["inferred", "explicit"]
    reason: str | None
    at: datetime | None
    """When it was made, if it is explicit."""
    made_by: Actor | None = None


@frozen
class Lifecycle(Result):
    """Where a fact stands at the time that was asked about."""

    state: FactState
    """`historical` means that it has ended without a correction, as when its drawer was closed."""
    links: list[FactLink]
    confirmations: int
    """How many other facts say the same."""
    preferred: bool | None = None
    """In a conflict, whether this side is the more credible. It is only a hint."""
    basis: Literal["assertion", "confidence", "source", "recency"] | None = None
    """What decided that."""


@frozen
class Evidence(Result):
    """The drawer that says a fact."""

    drawer: str
    short_id: str
    quote: str
    """The words that say it, or else the start of the drawer, on one line."""
    source: str | None
    uri: str | None


@frozen
class Fact(Result):
    """A statement that was true from `valid_from` until `valid_to`. It reads as "`subject` `predicate` `object`"."""

    id: str
    short_id: str
    subject: EntityRef
    predicate: str
    object: EntityRef
    confidence: float
    valid_from: datetime
    valid_to: datetime | None
    """When it was corrected or its drawer was closed. It equals `valid_from` if it never was true."""
    project: str | None
    author: str
    """Who asserted it, or who wrote its evidence."""
    asserted_by: Actor | None
    """`None` if it was extracted."""
    extractor: str | None
    job_id: str | None
    created_at: datetime
    evidence: Evidence | None
    lifecycle: Lifecycle

    @property
    def statement(self) -> str:
        """The fact in words, such as `Ada located_in Paris`."""
        return f"{self.subject.name} {self.predicate} {self.object.name}"

    @property
    def validity(self) -> str:
        """When it holds, in words such as `since 2026-03-01`. Each time is one that `as_of` takes."""
        if self.valid_to == self.valid_from:
            return "never true"
        start = utc_second(self.valid_from)
        if self.valid_to:
            return f"from {start} until {utc_second(self.valid_to)}"
        return f"from {start}" if self.lifecycle.state == "future" else f"since {start}"


@frozen
class Neighbourhood(Result):
    """Entities, starting with the one that was asked about, and the facts between them."""

    nodes: list[Entity]
    edges: list[Fact]
    truncated: bool
    """Whether the walk stopped at its limit, so that there may be more."""
