"""The routes that look up entities, give them aliases, and hide false ones."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from memcastle.api.common import Client, answer, answer_created, page_headers
from memcastle.api.responses import PAGE, creates
from memcastle.api.schemas.palace import Mention
from memcastle.arguments import Arguments, Count
from memcastle.model.entities import Candidate, Entity
from memcastle.model.extraction import OTHER
from memcastle.model.facts import Neighbourhood
from memcastle.services.graph.entities import Mentioned

router = APIRouter(tags=["graph"])


class ProjectPage(Arguments):
    """A page of a list that is of every project, unless it names one."""

    project: str | None = None
    limit: Count = 50
    cursor: str | None = None


class EntityQuery(ProjectPage):
    """Which entities to list."""

    name: str | None = None
    """A part of any of its spellings."""
    kind: str | None = None
    hidden: bool = False
    """List the hidden ones instead."""
    sort: str = "name"
    """`name` or `mentions`."""


class MentionQuery(ProjectPage):
    """Which mentions to list."""

    include_historical: bool = False


class NeighbourhoodQuery(Arguments):
    """Which entities to start from, and how far to go."""

    entity: str | None = None
    """An id or a name. Without it, the answer has the newest facts."""
    depth: Count = 1
    limit: Count = 50
    as_of: str | None = None


class NewAlias(Arguments):
    """Another name for an entity."""

    alias: str
    """If it is another entity's name or id, the two become one."""


class NewMention(Arguments):
    """The entity that a drawer mentions, which is created if it is new."""

    name: str
    kind: str = OTHER


@router.get("/entities", response_model=list[Entity], responses=PAGE)
def list_entities(castle: Client, query: Annotated[EntityQuery, Query()]) -> Response:
    """List entities, a page at a time."""
    entities = castle.graph.entities.list(**query.model_dump())
    return answer(entities, headers=page_headers(entities))


@router.get("/entities/{id}", response_model=Entity)
def get_entity(castle: Client, id: str) -> Response:
    """Show an entity by its id, its short id or any spelling of its name."""
    return answer(castle.graph.entities.get(id))


@router.get("/entities/{id}/mentions", response_model=list[Mention], responses=PAGE)
def list_mentions(castle: Client, id: str, query: Annotated[MentionQuery, Query()]) -> Response:
    """List the drawers that mention an entity, newest first, a page at a time."""
    mentions = castle.graph.entities.mentions(id, **query.model_dump())
    return answer(mentions, headers=page_headers(mentions))


@router.get("/entities/{id}/candidates", response_model=list[Candidate])
def list_candidates(castle: Client, id: str) -> Response:
    """List the entities that may be the same as this one. An alias makes two into one."""
    return answer(castle.graph.entities.candidates(id))


@router.post("/entities/{id}/aliases", response_model=Entity)
def add_alias(castle: Client, id: str, body: NewAlias) -> Response:
    """Give an entity another name."""
    return answer(castle.graph.entities.add_alias(id, body.alias))


@router.delete("/entities/{id}/aliases", response_model=Entity)
def remove_alias(castle: Client, id: str, alias: str) -> Response:
    """Take a name from an entity. If drawers have that name, it becomes an entity of its own."""
    return answer(castle.graph.entities.remove_alias(id, alias))


@router.post("/entities/{id}/hide", response_model=Entity)
def hide_entity(castle: Client, id: str) -> Response:
    """Hide a false entity with its facts, however often its name is extracted again."""
    return answer(castle.graph.entities.hide(id))


@router.post("/entities/{id}/unhide", response_model=Entity)
def unhide_entity(castle: Client, id: str) -> Response:
    """Show a hidden entity again."""
    return answer(castle.graph.entities.unhide(id))


@router.get("/graph", response_model=Neighbourhood)
def get_neighbourhood(castle: Client, query: Annotated[NeighbourhoodQuery, Query()]) -> Response:
    """Show the entities within `depth` facts of one, and the facts between them."""
    return answer(castle.graph.neighbourhood(**query.model_dump()))


@router.post("/drawers/{id}/mentions", response_model=Mentioned, responses=creates(Mentioned))
def add_mention(castle: Client, id: str, body: NewMention) -> Response:
    """Record that a drawer mentions an entity."""
    mentioned = castle.graph.entities.add_mention(castle.drawers.get(id).id, body.name, body.kind)
    return answer_created(mentioned, is_new=mentioned.created)
