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
    """One walk outwards from a drawer, over its links and its duplicates.

    Sources link documents, so the current drawers of one document are one node.
    """

    def __init__(self, palace: Backend, start: Drawer, threshold: float) -> None:
        """`threshold` is the similarity from which two drawers are linked as duplicates."""
        self._palace = palace
        self._start = start
        self._threshold = threshold
        self._nodes = {_node_key(start): start}
        self._edges: dict[tuple[object, ...], Edge] = {}
        # For the id of each node but the start: the edge by which it was first reached, and from where.
        self._reached_by: dict[str, tuple[Edge, Drawer]] = {}
        self._truncated = False

    def neighbourhood(self, depth: int, limit: int) -> Graph:
        """Return the start and up to `limit` other drawers, at most `depth` links away from it."""
        for _ in self._walk(depth, limit):
            pass
        return Graph(list(self._nodes.values()), list(self._edges.values()), self._truncated)

    def path_to(self, goal: Drawer, depth: int) -> Graph:
        """Return one of the shortest paths to `goal`, or a graph without nodes if none has at most `depth` links."""
        for drawer in chain([self._start], self._walk(depth, limits.LINKED_DRAWERS)):
            if _node_key(drawer) == _node_key(goal):
                return self._retrace(drawer)
        return Graph([], [], self._truncated)

    def _retrace(self, end: Drawer) -> Graph:
        """Return the path by which the walk came from the start to `end`."""
        nodes = [end]
        edges = []
        while nodes[-1].id in self._reached_by:
            edge, previous = self._reached_by[nodes[-1].id]
            edges.append(edge)
            nodes.append(previous)
        return Graph(nodes[::-1], edges[::-1], truncated=False)

    def _walk(self, depth: int, limit: int) -> Iterator[Drawer]:
        """Record the nodes and edges breadth first, and yield each new node as it is reached."""
        frontier = [self._start]
        for _ in range(depth):
            next_frontier = []
            for here in frontier:
                for edge, other in self._neighbours(here, limit + 1):
                    known = self._nodes.get(_node_key(other)) if other else None
                    if other and known:
                        # The edge may be new, but its node is not, and another of its drawers may stand for it.
                        edge = _redirected(edge, other.id, known.id)
                        other = None
                    key = _edge_key(edge)
                    if key in self._edges or edge.start == edge.end:
                        continue
                    leads_outside = other is not None or edge.end is None
                    if leads_outside and len(self._reached_by) >= limit:
                        self._truncated = True
                        return
                    self._edges[key] = edge
                    if other:
                        self._nodes[_node_key(other)] = other
                        self._reached_by[other.id] = edge, here
                        next_frontier.append(other)
                        yield other
            frontier = next_frontier

    def _neighbours(self, drawer: Drawer, limit: int) -> Iterator[Neighbour]:
        """Yield a drawer's stored links, and then one to each of its duplicates."""
        yield from self._palace.drawers.neighbours(drawer.id, Filter(historical=True), limit)
        if drawer.valid_to:  # It would be a near copy of what replaced it.
            return
        duplicates = similar_to(self._palace, drawer, self._threshold)[:limit]
        by_id = {duplicate.drawer: duplicate for duplicate in duplicates}
        for other in self._palace.drawers.many(list(by_id)):
            duplicate = by_id[other.id]
            evidence = {"kind": duplicate.kind, **duplicate.signals}
            yield Neighbour(Edge(drawer.id, "duplicates", other.id, evidence=evidence), other)


def _redirected(edge: Edge, old: str, new: str) -> Edge:
    """Return the edge with the drawer `new` at the end where `old` was."""
    return replace(edge, start=new) if edge.start == old else replace(edge, end=new)


def _edge_key(edge: Edge) -> tuple[object, ...]:
    """Return what tells an edge from all others."""
    ends = [edge.start, edge.end or ""]
    if edge.evidence:  # Only duplicates have evidence, and being duplicates goes both ways.
        ends.sort()
    return edge.kind, edge.target, *ends


def _node_key(drawer: Drawer) -> Hashable:
    """Return the document of a drawer that is mined and current, and the id of any other."""
    document = document_of(drawer) if drawer.valid_to is None else None
    return document or drawer.id
