"""`memcastle links`: draw a drawer's links as a tree, or as a Mermaid chart."""

from collections.abc import Iterator
from typing import Annotated

import typer

from memcastle.cli import diagrams
from memcastle.cli.terminal import terminal
from memcastle.cli.text import Line, Part, bold, dim
from memcastle.model.drawers import Drawer
from memcastle.model.links import Edge, Graph
from memcastle.model.text import shorten

_FORMATS = ("tree", "json", "mermaid")
_LABEL_WIDTH = 50


def links(
    drawer: Annotated[str, typer.Argument(metavar="DRAWER")],
    to: Annotated[str | None, typer.Option(metavar="DRAWER", help="Find a shortest path to this one.")] = None,
    depth: Annotated[
        int | None, typer.Option(metavar="N", help="Links to follow, up to 6; default 1, or 6 for a path.")
    ] = None,
    limit: Annotated[int, typer.Option(metavar="N", help="How many drawers, up to 1,000.")] = 50,
    format: Annotated[str | None, typer.Option(metavar="NAME", help="tree, json or mermaid.")] = None,
) -> None:
    """Show what a drawer is linked to: replies, mentions, relations, versions and duplicates.

    A drawer is its id, or WING/ROOM/NAME.
    """
    format = diagrams.choose_format(format, _FORMATS, "links")
    graph = terminal.castle.drawers.links(drawer, to=to, depth=depth, limit=limit)
    if format is None:
        terminal.answer(graph, lambda: _tree_lines(graph))
    elif format == "mermaid":
        terminal.report(graph, _mermaid_lines(graph))
    else:
        terminal.report(graph, _tree_lines(graph))
    if graph.truncated:
        terminal.note("there is more than was followed.")


def _tree_lines(graph: Graph) -> Iterator[Line]:
    if not graph.nodes:
        yield "No path links them."
        return
    nodes = {drawer.id: _drawer_parts(drawer) for drawer in graph.nodes}
    yield from diagrams.tree_lines(nodes, [_arrow(edge, _kind_with_evidence(edge)) for edge in graph.edges])
    if not graph.edges:
        yield dim("It has no links.")


def _mermaid_lines(graph: Graph) -> Iterator[Line]:
    labels = {drawer.id: drawer.label for drawer in graph.nodes}
    return diagrams.mermaid_lines(labels, [_arrow(edge, edge.kind) for edge in graph.edges])


def _arrow(edge: Edge, label: str) -> diagrams.Arrow:
    return diagrams.Arrow(edge.start, label, edge.end, edge.target or "")


def _kind_with_evidence(edge: Edge) -> str:
    if edge.evidence:
        return f"{edge.kind} ({edge.evidence['kind']}, {edge.evidence['similarity']:.0%})"
    return edge.kind


def _drawer_parts(drawer: Drawer) -> list[Part]:
    earlier = " (earlier)" if drawer.valid_to else ""
    return [bold(shorten(drawer.label, _LABEL_WIDTH)), dim(f"{earlier}  {terminal.castle.drawers.shown_id(drawer.id)}")]
