"""Entities: the people, projects, tools and places that drawers mention."""

from datetime import datetime
from typing import Any, Literal, NamedTuple

from memcastle.model.drawers import Drawer
from memcastle.model.frozen import frozen
from memcastle.model.queries import Filter
from memcastle.model.serial import Result

Rule = Literal["exact", "normalized", "alias", "typo"]
"""How a spelling came to belong to its entity."""


@frozen
class EntityRef(Result):
    """An entity, as the end of a fact."""

    id: str
    name: str
    """Its most frequent spelling, or the one that it had when somebody gave it an alias."""
    kind: str
    """Such as `person`, `project`, `tool` or `place`. It is `other` while nothing more is known."""


@frozen
class Entity(EntityRef):
    """Somebody or something that has a name."""

    short_id: str
    aliases: list[str]
    """Its other spellings, whether they were seen or given."""
    mentions: int
    """How many current drawers mention it. In a list, only those that pass the list's filters count."""
    hidden: bool


@frozen
class Mention(Result):
    """A drawer that names an entity."""

    drawer: Drawer
    name: str
    """The name as it is written there."""
    rule: Rule
    confidence: float
    """How that spelling came to belong to the entity, and how sure that is."""
    extractor: str | None
    """The extractor that found it, or `None` if it was added by hand."""
    created_at: datetime

    def to_json(self) -> dict[str, Any]:
        """Return the JSON form, which has the drawer in brief."""
        return Result.to_json(self) | {"drawer": self.drawer.brief()}


@frozen
class Candidate(Result):
    """An entity that may be the same as another, and was kept apart for lack of proof."""

    entity: Entity
    similarity: float
    reason: Literal["same name", "similar spelling", "part of the name"]


@frozen
class Companion(Result):
    """An entity that is mentioned together with another, and in how many drawers."""

    entity: Entity
    drawers: int


class EntityQuery(NamedTuple):
    """Which entities to list: those with a mention that passes `where`, or an asserted fact in its project."""

    where: Filter
    key_part: str = ""
    """A text that the `name_key` of one of its spellings must contain."""
    kind: str | None = None
    hidden: bool = False
    """Whether to list the hidden ones, and not the others."""
    by_name: bool = False
    """Whether they go by name, and not by their falling number of mentions."""
