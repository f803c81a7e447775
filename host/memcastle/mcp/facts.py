"""Look up entities and facts, as both lists of tools do it."""

from typing import NamedTuple

from memcastle.mcp.reading import split_position
from memcastle.model.entities import Entity
from memcastle.model.errors import InvalidInput, MemcastleError, NotFound, has_code
from memcastle.model.facts import Fact
from memcastle.model.ids import is_short_id
from memcastle.model.names import is_uuid
from memcastle.model.paging import PagedList
from memcastle.services.castle import Castle

EVERY_PROJECT = "*"


class EntityList(NamedTuple):
    """The entities to offer when no single one was named."""

    project: str | None = None
    name_part: str | None = None
    problem: MemcastleError | None = None
    """Why the name that was given did not do. Its help lists the likely entities."""

    def page(self, castle: Castle, cursor: str | None, limit: int) -> PagedList[Entity]:
        """Return a page of them, the most mentioned first."""
        return castle.graph.entities.list(name=self.name_part, project=self.project, limit=limit, cursor=cursor)


def look_up(castle: Castle, name: str, project: str | None = None) -> Entity | EntityList:
    """Return the entity that a name means, or else those that have it in theirs, or else those of a project.

    That is `project`, or this castle's if it has any. The name `*` lists those of every project.
    """
    entities = castle.graph.entities
    name, _ = split_position(name)
    if name == EVERY_PROJECT:
        return EntityList()
    problem = None
    if name:
        try:
            return entities.get(name)
        except (NotFound, InvalidInput) as error:
            problem = error
        if entities.list(name=name, limit=1):
            return EntityList(name_part=name, problem=problem)
    if not project and entities.list(project=castle.project, limit=1):
        project = castle.project
    return EntityList(project or None, problem=problem)


def fact_meant(castle: Castle, reference: str) -> Fact | None:
    """Return the fact of an id that may also be a drawer's. If a drawer has it too, the drawer is meant."""
    id, _ = split_position(reference)
    if not (is_short_id(id) or is_uuid(id)):
        return None
    try:
        fact = castle.graph.facts.get(id)
    except MemcastleError as error:
        if isinstance(error, NotFound) or has_code(error, "store::unsupported"):
            return None
        raise
    try:
        castle.drawers.get(id)
    except NotFound:
        return fact
    return None
