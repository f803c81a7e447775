"""Draw nodes and the arrows between them: as a tree, as a Mermaid chart, or in Graphviz's DOT language."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from memcastle.cli.terminal import terminal, usage
from memcastle.cli.text import Line, Part, accent, warn
from memcastle.model.text import printable


class Arrow(NamedTuple):
    """A labelled arrow between the nodes of two ids."""

    start: str
    label: str
    end: str | None
    missing_end: str = ""
    """What it points at, if that is not in the palace and `end` is `None`."""


class _Branch(NamedTuple):
    """An arrow, as it hangs under a node in the tree."""

    arrow: Arrow
    node: str | None
    """The node at its other end, or `None` if the arrow dangles."""
    is_first_visit: bool
    """Whether the tree reaches that node here first, and so shows its branches here."""


def choose_format(given: str | None, formats: Sequence[str], command: str) -> str | None:
    """Check a `--format` and return it in lower case. For `json`, the terminal is set to print JSON."""
    if given is None:
        return None
    format = given.lower()
    if format not in formats:
        raise usage(f"--format is one of {', '.join(formats)}", command=f"memcastle {command}")
    if format == "json":
        terminal.json = True
    return format


def tree_lines(nodes: Mapping[str, list[Part]], arrows: Sequence[Arrow]) -> Iterator[Line]:
    """Yield a tree from the first node, and another from each node that no earlier one leads to."""
    ranks = {id: rank for rank, id in enumerate(nodes)}
    branches: dict[str, list[_Branch]] = {id: [] for id in nodes}
    hung: set[str] = set()
    for arrow in arrows:
        if arrow.end:
            near, far = sorted((arrow.start, arrow.end), key=lambda id: ranks[id])
            is_first_visit = far != near and far not in hung
            branches[near].append(_Branch(arrow, far, is_first_visit))
            if is_first_visit:
                hung.add(far)
        else:
            branches[arrow.start].append(_Branch(arrow, None, is_first_visit=False))

    def lines_under(parent: str, indent: str) -> Iterator[Line]:
        for number, (arrow, node, is_first_visit) in enumerate(branches[parent], 1):
            is_last = number == len(branches[parent])
            label = f"{arrow.label} → " if arrow.start == parent else f"← {arrow.label} "
            end = nodes[node] if node else [warn(f"{arrow.missing_end} (not in the palace)")]
            yield [indent, "└─ " if is_last else "├─ ", accent(label), *end]
            if node and is_first_visit:
                yield from lines_under(node, indent + ("   " if is_last else "│  "))

    for root in nodes:
        if root not in hung:
            yield nodes[root]
            yield from lines_under(root, indent="")


def mermaid_lines(labels: Mapping[str, str], arrows: Sequence[Arrow]) -> Iterator[Line]:
    """Yield a Mermaid flowchart of nodes, whose labels are given by their ids."""
    names = _node_names(labels)
    yield "flowchart LR"
    for id, label in labels.items():
        yield f"  {names[id]}[{_mermaid_string(label)}]"
    for number, arrow in enumerate(arrows):
        start = names[arrow.start]
        label = _mermaid_string(arrow.label)
        if arrow.end:
            yield f"  {start} -->|{label}| {names[arrow.end]}"
        else:  # An arrow that dangles is dotted, and leads to a node of its own.
            yield f"  {start} -.->|{label}| m{number}([{_mermaid_string(arrow.missing_end)}])"


def dot_lines(labels: Mapping[str, str], arrows: Sequence[Arrow]) -> Iterator[Line]:
    """Yield a DOT graph of nodes, whose labels are given by their ids. Arrows that dangle are left out."""
    names = _node_names(labels)
    yield "digraph {"
    yield "  rankdir=LR"
    for id, label in labels.items():
        yield f"  {names[id]} [label={_dot_string(label)}]"
    for arrow in arrows:
        if arrow.end:
            yield f"  {names[arrow.start]} -> {names[arrow.end]} [label={_dot_string(arrow.label)}]"
    yield "}"


def _node_names(labels: Mapping[str, str]) -> dict[str, str]:
    return {id: f"d{number}" for number, id in enumerate(labels)}


def _mermaid_string(text: str) -> str:
    """Return text as a Mermaid string, escaped so that nothing in it can be Mermaid's syntax, or HTML."""
    escaped = "".join(char if char.isalnum() or char in " .,-_/" else f"#{ord(char)};" for char in text)
    return f'"{escaped}"' if escaped else '" "'


def _dot_string(text: str) -> str:
    """Return text as a DOT string, in which Graphviz would otherwise expand backslashes and HTML's entities."""
    # Escapes of the terminal go first. Dropped on printing, one could take a backslash or the closing quote with it.
    escaped = printable(text).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
    return f'"{escaped}"'
