"""`memcastle links`."""

from collections.abc import Iterator
from typing import Annotated

import typer

from memcastle.cli.terminal import terminal, usage
from memcastle.cli.text import Line, Styled, bold, dim, warn
from memcastle.model.links import Edge, Graph
from memcastle.model.text import shorten

_FORMATS = ("tree", "json", "mermaid")


def links(
    drawer: Annotated[str, typer.Argument(metavar="DRAWER")],
    to: Annotated[str | None, typer.Option(metavar="DRAWER", help="Find a shortest path to this one.")] = None,
    depth: Annotated[
        int | None, typer.Option(metavar="N", help="Links to follow, up to 6; default 1, or 6 for a path.")
    ] = None,
    limit: Annotated[int, typer.Option(metavar="N", help="How many drawers, up to 200.")] = 50,
    format: Annotated[str | None, typer.Option(metavar="NAME", help="tree, json or mermaid.")] = None,
) -> None:
    """Show what a drawer is linked to: replies, mentions, relations, versions and duplicates.

    A drawer is its id, or WING/ROOM/NAME.
    """
    if (format := format and format.lower()) not in (None, *_FORMATS):
        raise usage(f"--format is one of {', '.join(_FORMATS)}", command="memcastle links")
    graph = terminal.castle.drawers.links(drawer, to=to, depth=depth, limit=limit)
    terminal.json |= format == "json"
    if format is None:
        terminal.answer(graph, lambda: _tree(graph))
    else:
        terminal.report(graph, _mermaid(graph) if format == "mermaid" else _tree(graph))
    if graph.truncated:
        terminal.note("there is more than was followed.")


def _tree(graph: Graph) -> Iterator[Line]:
    if not graph.nodes:
        yield "No path links them."
        return
    drawers = {each.id: each for each in graph.nodes}
    ranks = {id: rank for rank, id in enumerate(drawers)}
    below: dict[str, list[tuple[Edge, str | None, bool]]] = {id: [] for id in drawers}
    shown = {graph.nodes[0].id}
    for edge in graph.edges:  # Each hangs under the end that was reached first.
        near, *far = sorted(filter(None, (edge.start, edge.end)), key=ranks.__getitem__)
        below[near].append((edge, next(iter(far), None), not shown.issuperset(far)))
        shown.update(far)

    def named(id: str) -> list[Styled]:
        return [bold(shorten(drawers[id].label, 50)), dim(f"{' (earlier)' if drawers[id].valid_to else ''}  {id}")]

    def branches(id: str, indent: str) -> Iterator[Line]:
        for number, (edge, other, is_first) in enumerate(below[id], 1):
            is_last = number == len(below[id])
            proof = f" ({edge.evidence['kind']}, {edge.evidence['similarity']:.0%})" if edge.evidence else ""
            arrow = Styled(f"{edge.kind}{proof} → " if edge.start == id else f"← {edge.kind}{proof} ", "36")
            end = named(other) if other else [warn(f"{edge.target} (not in the palace)")]
            yield [indent, "└─ " if is_last else "├─ ", arrow, *end]
            if other and is_first:
                yield from branches(other, indent + ("   " if is_last else "│  "))

    yield [*named(root := graph.nodes[0].id)]
    yield from branches(root, "") if graph.edges else [dim("It has no links.")]


def _mermaid(graph: Graph) -> Iterator[Line]:
    names = {each.id: f"d{number}" for number, each in enumerate(graph.nodes)}
    yield "flowchart LR"
    yield from (f"  {names[each.id]}[{_quoted(each.label)}]" for each in graph.nodes)
    for number, edge in enumerate(graph.edges):
        arrow, end = ("-->", names[edge.end]) if edge.end else ("-.->", f"m{number}([{_quoted(edge.target or '')}])")
        yield f"  {names[edge.start]} {arrow}|{_quoted(edge.kind)}| {end}"


def _quoted(text: str) -> str:
    """Nothing in it can be Mermaid's syntax, or HTML."""
    return '"' + "".join(c if c.isalnum() or c in " .,-_/" else f"#{ord(c)};" for c in text or " ") + '"'
