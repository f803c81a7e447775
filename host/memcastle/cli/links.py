"""`memcastle links`: draw a drawer's links as a tree, or as a Mermaid chart."""

from collections.abc import Iterator
from typing import Annotated, NamedTuple

import typer

from memcastle.cli.terminal import terminal, usage
from memcastle.cli.text import Line, Part, accent, bold, dim, warn
from memcastle.model.drawers import Drawer
from memcastle.model.links import Edge, Graph
from memcastle.model.text import shorten

_FORMATS = ("tree", "json", "mermaid")
_LABEL_WIDTH = 50


class _Branch(NamedTuple):
    """An edge, as it hangs under a drawer in the tree."""

    edge: Edge
    drawer: Drawer | None
    """The drawer at its other end, or `None` if the link dangles."""
    is_first_visit: bool
    """Whether the tree reaches that drawer here first, and so shows its branches here."""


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
    if format is not None:
        format = format.lower()
        if format not in _FORMATS:
            raise usage(f"--format is one of {', '.join(_FORMATS)}", command="memcastle links")
    graph = terminal.castle.drawers.links(drawer, to=to, depth=depth, limit=limit)
    if format == "json":
        terminal.json = True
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
    root = graph.nodes[0]
    yield _drawer_parts(root)
    if graph.edges:
        yield from _branch_lines(_branches_by_drawer(graph), root.id, indent="")
    else:
        yield dim("It has no links.")


def _branches_by_drawer(graph: Graph) -> dict[str, list[_Branch]]:
    """Hang each edge under the end that was reached first, and return the branches by that drawer's id."""
    drawers = {drawer.id: drawer for drawer in graph.nodes}
    ranks = {id: rank for rank, id in enumerate(drawers)}
    branches: dict[str, list[_Branch]] = {id: [] for id in drawers}
    visited = {graph.nodes[0].id}
    for edge in graph.edges:
        if edge.end:
            near, far = sorted((edge.start, edge.end), key=lambda id: ranks[id])
            branches[near].append(_Branch(edge, drawers[far], is_first_visit=far not in visited))
            visited.add(far)
        else:
            branches[edge.start].append(_Branch(edge, None, is_first_visit=False))
    return branches


def _branch_lines(branches: dict[str, list[_Branch]], parent_id: str, indent: str) -> Iterator[Line]:
    """Yield the part of the tree that hangs under one drawer."""
    siblings = branches[parent_id]
    for number, (edge, drawer, is_first_visit) in enumerate(siblings, 1):
        is_last = number == len(siblings)
        kind = edge.kind
        if edge.evidence:
            kind += f" ({edge.evidence['kind']}, {edge.evidence['similarity']:.0%})"
        arrow = f"{kind} → " if edge.start == parent_id else f"← {kind} "
        end = _drawer_parts(drawer) if drawer else [warn(f"{edge.target} (not in the palace)")]
        yield [indent, "└─ " if is_last else "├─ ", accent(arrow), *end]
        if drawer and is_first_visit:
            yield from _branch_lines(branches, drawer.id, indent + ("   " if is_last else "│  "))


def _drawer_parts(drawer: Drawer) -> list[Part]:
    earlier = " (earlier)" if drawer.valid_to else ""
    return [bold(shorten(drawer.label, _LABEL_WIDTH)), dim(f"{earlier}  {terminal.castle.drawers.shown_id(drawer.id)}")]


def _mermaid_lines(graph: Graph) -> Iterator[Line]:
    names = {drawer.id: f"d{number}" for number, drawer in enumerate(graph.nodes)}
    yield "flowchart LR"
    for drawer in graph.nodes:
        yield f"  {names[drawer.id]}[{_quoted(drawer.label)}]"
    for number, edge in enumerate(graph.edges):
        start = names[edge.start]
        label = _quoted(edge.kind)
        if edge.end:
            yield f"  {start} -->|{label}| {names[edge.end]}"
        else:  # A link that dangles is a dotted arrow to a node of its own.
            yield f"  {start} -.->|{label}| m{number}([{_quoted(edge.target or '')}])"


def _quoted(text: str) -> str:
    """Return text as a Mermaid string, escaped so that nothing in it can be Mermaid's syntax, or HTML."""
    escaped = "".join(char if char.isalnum() or char in " .,-_/" else f"#{ord(char)};" for char in text)
    return f'"{escaped}"' if escaped else '" "'
