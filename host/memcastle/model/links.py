"""How drawers are linked."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, NamedTuple

from memcastle.model.drawers import Drawer
from memcastle.model.serial import Result, to_json


@dataclass(frozen=True, slots=True)
class Edge(Result):
    """Read it as "`start` `kind` `end`". In JSON the ends are `from` and `to`."""

    start: str
    kind: str
    end: str | None
    """`None` if the link dangles."""
    target: str | None = None
    """The id of the document that the source named."""
    evidence: dict[str, Any] | None = None

    def to_json(self) -> dict[str, Any]:
        ends = {"from": self.start, "kind": self.kind, "to": self.end}
        return ends | {"target": self.target, "evidence": self.evidence}


class Neighbour(NamedTuple):
    edge: Edge
    drawer: Drawer | None


@dataclass(frozen=True, slots=True)
class Graph(Result):
    """A neighbourhood or a path. `nodes` start with the drawer that was asked about."""

    nodes: list[Drawer]
    edges: list[Edge]
    truncated: bool

    def to_json(self) -> dict[str, Any]:
        nodes = [each.brief() | {"label": each.label, "valid_to": to_json(each.valid_to)} for each in self.nodes]
        return {"nodes": nodes, "edges": to_json(self.edges), "truncated": self.truncated}


@dataclass(frozen=True, slots=True)
class Similar(Result):
    drawer: str
    side: Literal["older", "newer"]
    kind: Literal["exact", "normalized", "near"]
    similarity: float
    signals: dict[str, Any]
    created_at: datetime
    """Since when both have been in the palace."""


@dataclass(frozen=True, slots=True)
class Duplicates(Result):
    drawer: str
    similar: list[Similar]
