"""How drawers are linked."""

from datetime import datetime
from typing import Any, Literal, NamedTuple

from memcastle.model.drawers import Drawer
from memcastle.model.frozen import frozen
from memcastle.model.serial import Result, to_json


@frozen
class Edge(Result):
    """A link between two drawers, which reads as "`start` `kind` `end`".

    The ends are drawers' ids. In JSON they are called `from` and `to`.
    """

    start: str
    kind: str
    """Such as `child-of`, `mentions`, `supersedes` or `duplicates`."""
    end: str | None
    """`None` if the link dangles, as when its target has not been mined."""
    target: str | None = None
    """The id of the document that the source named."""
    evidence: dict[str, Any] | None = None
    """For duplicates, the `kind` and the `signals` of their `Similar`."""

    def to_json(self) -> dict[str, Any]:
        return {"from": self.start, "kind": self.kind, "to": self.end, "target": self.target, "evidence": self.evidence}


class Neighbour(NamedTuple):
    """A link to or from some drawer, with the drawer at its other end, or `None` if it dangles."""

    edge: Edge
    drawer: Drawer | None


@frozen
class Graph(Result):
    """Drawers with the links between them: the neighbourhood of a drawer, or a path from it to another."""

    nodes: list[Drawer]
    """The drawers, starting with the one that was asked about. It is empty if no path was found."""
    edges: list[Edge]
    truncated: bool
    """Whether the walk stopped at its limit, so that there may be more."""

    def to_json(self) -> dict[str, Any]:
        nodes = [node.brief() | {"label": node.label, "valid_to": to_json(node.valid_to)} for node in self.nodes]
        return {"nodes": nodes, "edges": to_json(self.edges), "truncated": self.truncated}


@frozen
class Similar(Result):
    """A drawer that duplicates the one that was asked about."""

    drawer: str
    """The duplicate's id."""
    side: Literal["older", "newer"]
    """Whether the duplicate is the older or the newer of the two."""
    kind: Literal["exact", "normalized", "near"]
    """Whether the texts are equal, equal but for case, punctuation and spacing, or only alike."""
    similarity: float
    """From 0 to 1."""
    signals: dict[str, Any]
    """The evidence: `same_hash`, `same_fingerprint`, `similarity` and `threshold`."""
    created_at: datetime
    """Since when both have been in the palace."""


@frozen
class Duplicates(Result):
    """The current duplicates of the drawer whose id is `drawer`, the most alike first."""

    drawer: str
    similar: list[Similar]
