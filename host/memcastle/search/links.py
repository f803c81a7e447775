"""Walk the links around a drawer, breadth first."""

from collections.abc import Hashable, Iterator
from dataclasses import replace
from itertools import chain

from memcastle.model import limits
from memcastle.model.drawers import Drawer, document_of
from memcastle.model.links import Edge, Graph, Neighbour
from memcastle.model.queries import Filter
from memcastle.palace.backend import Backend
from memcastle.search.duplicates import similar_to


class LinkWalk:
    """Sources link documents, so the current drawers of one document are one node."""

    def __init__(self, palace: Backend, start: Drawer, threshold: float) -> None:
        self._palace, self._start, self._threshold = palace, start, threshold
        self._nodes = {_node(start): start}
        self._edges: dict[tuple[object, ...], Edge] = {}
        self._reached_by: dict[str, tuple[Edge, Drawer]] = {}
        self._truncated = False

    def neighbourhood(self, depth: int, limit: int) -> Graph:
        for _ in self._spread(depth, limit):
            pass
        return Graph([*self._nodes.values()], [*self._edges.values()], self._truncated)

    def path_to(self, goal: Drawer, depth: int) -> Graph:
        """One of the shortest. It has no nodes if there is none."""
        for drawer in chain([self._start], self._spread(depth, limits.LINKED_DRAWERS)):
            if _node(drawer) == _node(goal):
                nodes, edges = [drawer], []
                while step := self._reached_by.get(nodes[-1].id):
                    edges.append(step[0])
                    nodes.append(step[1])
                return Graph(nodes[::-1], edges[::-1], False)
        return Graph([], [], self._truncated)

    def _spread(self, depth: int, limit: int) -> Iterator[Drawer]:
        """Each new node, as it is reached."""
        ring = [self._start]
        for _ in range(depth):
            inner, ring = ring, []
            for here in inner:
                for edge, other in self._around(here, limit + 1):
                    if other and (known := self._nodes.get(_node(other))):
                        edge, other = _rejoined(edge, other.id, known.id), None
                    key = _key(edge)
                    if key in self._edges or edge.start == edge.end:
                        continue
                    if (other or edge.end is None) and len(self._reached_by) >= limit:
                        self._truncated = True
                        return
                    self._edges[key] = edge
                    if other:
                        self._nodes[_node(other)], self._reached_by[other.id] = other, (edge, here)
                        ring.append(other)
                        yield other

    def _around(self, drawer: Drawer, limit: int) -> Iterator[Neighbour]:
        yield from self._palace.drawers.neighbours(drawer.id, Filter(historical=True), limit)
        if drawer.valid_to:  # It would be a near copy of what replaced it.
            return
        similar = {each.drawer: each for each in similar_to(self._palace, drawer, self._threshold)[:limit]}
        for other in self._palace.drawers.many([*similar]):
            evidence = {"kind": similar[other.id].kind, **similar[other.id].signals}
            yield Neighbour(Edge(drawer.id, "duplicates", other.id, evidence=evidence), other)


def _rejoined(edge: Edge, old: str, new: str) -> Edge:
    return replace(edge, start=new) if edge.start == old else replace(edge, end=new)


def _key(edge: Edge) -> tuple[object, ...]:
    """Being duplicates, which is what has evidence, goes both ways."""
    ends = edge.start, edge.end or ""
    return edge.kind, edge.target, *(sorted(ends) if edge.evidence else ends)


def _node(drawer: Drawer) -> Hashable:
    return (drawer.valid_to is None and document_of(drawer)) or drawer.id
