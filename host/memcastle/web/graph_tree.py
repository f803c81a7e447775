"""Arrange an entity's neighbourhood as a tree, which `graph_layout` then draws."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from memcastle.model.entities import Companion, EntityRef
from memcastle.model.facts import Fact
from memcastle.model.text import count


@dataclass(frozen=True)
class Tie:
    """What joins two entities in the picture. It reads as "`start` `label` `end`"."""

    start: EntityRef
    label: str
    end: EntityRef
    kind: Literal["fact", "conflict", "together"]

    def other_than(self, entity: EntityRef) -> EntityRef:
        return self.end if self.start.id == entity.id else self.start


@dataclass
class Branch:
    """An entity, with the ties that are drawn from it."""

    entity: EntityRef
    hops: int
    tie: Tie | None = None
    """What leads to it from its parent."""
    is_repeat: bool = False
    """Whether the entity has its own place elsewhere in the tree, so that this tie closes a circle."""
    children: list["Branch"] = field(default_factory=list)

    def walk(self) -> Iterator["Branch"]:
        """Yield this branch and all under it, each before its children."""
        yield self
        for child in self.children:
            yield from child.walk()


def tie_of_fact(fact: Fact) -> Tie:
    is_conflict = fact.lifecycle.state == "conflicting"
    return Tie(fact.subject, fact.predicate.replace("_", " "), fact.object, "conflict" if is_conflict else "fact")


def tie_of_companion(centre: EntityRef, companion: Companion) -> Tie:
    return Tie(centre, count(companion.drawers, "drawer"), companion.entity, "together")


def tree_of(centre: EntityRef, ties: Sequence[Tie]) -> Branch:
    """Return the tree in which each entity is as near to the centre as it can be, and each tie appears once."""
    root = Branch(centre, hops=0)
    placed = {centre.id}
    remaining = list(ties)
    queue = deque([root])
    while queue:
        parent = queue.popleft()
        own = [tie for tie in remaining if parent.entity.id in (tie.start.id, tie.end.id)]
        remaining = [tie for tie in remaining if tie not in own]
        own.sort(key=lambda tie: tie.other_than(parent.entity).id in placed)  # Last, these cross fewer others.
        for tie in own:
            other = tie.other_than(parent.entity)
            child = Branch(other, parent.hops + 1, tie, is_repeat=other.id in placed)
            if not child.is_repeat:
                placed.add(other.id)
                queue.append(child)
            _insert(parent.children, child)
    return root


def _insert(children: list[Branch], child: Branch) -> None:
    """Add a child after the others of the same entity, so that the ties of one pair lie side by side."""
    places = [place for place, other in enumerate(children) if other.entity.id == child.entity.id]
    children.insert(places[-1] + 1 if places else len(children), child)
