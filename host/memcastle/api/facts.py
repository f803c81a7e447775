"""The routes that list, state and correct facts. Their paths call a fact a relationship, as MemCastle's do."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from memcastle.api.common import Admin, Client, answer, page_headers
from memcastle.api.entities import ProjectPage
from memcastle.api.memories import Acting
from memcastle.api.responses import PAGE
from memcastle.model.facts import Fact
from memcastle.services.castle import Castle

router = APIRouter(tags=["graph"])


class FactQuery(ProjectPage):
    """Which facts to list."""

    predicate: str | None = None
    as_of: str | None = None
    """A date such as `2026-03`, or a time. It is in UTC unless it says otherwise. The default is now."""
    include_expired: bool = False
    """Add the facts that hold at other times."""
    conflicts: bool = False
    """Only those that contradict another."""


class NewFact(Acting):
    """A fact to state. Its ends are entities' ids or names, and a name that is not known makes a new entity."""

    subject: str
    predicate: str
    object: str
    valid_from: str | None = None
    valid_to: str | None = None
    confidence: float = 1.0
    subject_kind: str | None = None
    object_kind: str | None = None
    project: str | None = None
    """Without it, the fact holds in every project."""


class FactCorrection(Acting):
    """A change to what is known of a fact."""

    reason: str | None = None


class FactSupersession(FactCorrection):
    """What replaces a fact: either a new `object`, or the fact that `by` names."""

    object: str | None = None
    by: str | None = None
    at: str | None = None
    """When it changed. The default is now for a new object, and the other fact's start for `by`."""


class FactInvalidation(FactCorrection):
    """When a fact ended: now, `at` a time, or before it began."""

    at: str | None = None
    never_true: bool = False


class NewFactLink(FactCorrection):
    """A link to another fact."""

    to: str
    kind: str
    """`contradicts` opens a conflict. `confirms` and `refines` settle one, and let both facts stand."""


@router.get("/relationships", response_model=list[Fact], responses=PAGE)
def list_facts(castle: Client, query: Annotated[FactQuery, Query()]) -> Response:
    """List the facts that hold, conflicts first, a page at a time."""
    return _page_of_facts(castle, None, query)


@router.get("/entities/{id}/relationships", response_model=list[Fact], responses=PAGE)
def list_facts_of_entity(castle: Client, id: str, query: Annotated[FactQuery, Query()]) -> Response:
    """List the facts that have an entity at either end, conflicts first, a page at a time."""
    return _page_of_facts(castle, id, query)


@router.post("/relationships", response_model=Fact)
def add_fact(castle: Client, body: NewFact) -> Response:
    """State a fact. If that opens a conflict, its `lifecycle.state` is `conflicting`."""
    return answer(castle.graph.facts.add(**body.model_dump()))


@router.get("/relationships/{id}", response_model=Fact)
def get_fact(castle: Client, id: str) -> Response:
    """Show a fact by its id or its short id."""
    return answer(castle.graph.facts.get(id))


@router.get("/relationships/{id}/history", response_model=list[Fact])
def get_fact_history(castle: Client, id: str, as_of: str | None = None) -> Response:
    """List a fact and all that its links lead to, earliest first. `as_of` leaves out those that began later."""
    return answer(castle.graph.facts.history(id, as_of=as_of))


@router.post("/relationships/{id}/supersede", response_model=Fact)
def supersede_fact(castle: Client, id: str, body: FactSupersession) -> Response:
    """Correct a fact, and answer with the one that holds instead. The old one stays in history."""
    return answer(castle.graph.facts.supersede(id, **body.model_dump()))


@router.post("/relationships/{id}/invalidate", response_model=Fact)
def invalidate_fact(castle: Client, id: str, body: FactInvalidation | None = None) -> Response:
    """End a fact that nothing replaces. It stays in history."""
    return answer(castle.graph.facts.invalidate(id, **(body or FactInvalidation()).model_dump()))


@router.post("/relationships/{id}/links", response_model=Fact)
def link_facts(castle: Client, id: str, body: NewFactLink) -> Response:
    """Say that a fact confirms, contradicts or refines another."""
    return answer(castle.graph.facts.link(id, body.kind, body.to, reason=body.reason, agent=body.agent))


@router.delete("/relationships/{id}", response_model=Fact)
def forget_fact(castle: Admin, id: str) -> Response:
    """Erase a fact for good, and answer with what it was. Its drawer stays."""
    return answer(castle.graph.facts.forget(id))


def _page_of_facts(castle: Castle, entity: str | None, query: FactQuery) -> Response:
    filters = query.model_dump(exclude={"include_expired"})
    facts = castle.graph.facts.list(entity, include_historical=query.include_expired, **filters)
    return answer(facts, headers=page_headers(facts))
