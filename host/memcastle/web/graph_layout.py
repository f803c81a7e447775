"""Lay out a neighbourhood in two ways: in columns for a wide window, and as an outline for a phone.

In both, each tie has a row to itself for its label, and lines bend only in lanes that hold no text. So no label
overlaps another, or is crossed by a line. All measures are in pixels.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

from memcastle.model.entities import EntityRef
from memcastle.web.graph_tree import Branch, Tie
from memcastle.web.label_widths import fitted, width_of

# The stylesheet has these two sizes too.
_NAME_SIZE = 13
_LABEL_SIZE = 12

_MARGIN = 6
_NODE_HEIGHT = 30
_NODE_PADDING = 38  # For its dot, and at both ends.
_LABEL_HEIGHT = 16
_HEAD_LENGTH = 9
_HEAD_WIDTH = 4.5
_CONFLICT_SIGN = "≠ "

_ROW = 42
_MOST_NODE_WIDTH = 200
_MOST_LABEL_WIDTH = 110
_INNER_LANE = 50
_OUTER_LANE = 30
_TURN = 10  # How far below its label a line comes back to the column from which it started.
_MOST_WIDTH = 1_100
_MOST_ON_ONE_SIDE = 3

_OUTLINE_WIDTH = 330
_OUTLINE_ROW = 56
_TRUNK = 15  # From the left edge of a node.
_TWIG = 30


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float

    @property
    def middle(self) -> float:
        return self.y + self.height / 2


class Node(NamedTuple):
    entity: EntityRef
    text: str
    box: Box
    is_repeat: bool = False


class Arrow(NamedTuple):
    """A tie as it is drawn. `line` and `head` are SVG paths, and `box` holds the label."""

    tie: Tie
    text: str
    box: Box
    line: str
    head: str


@dataclass
class Picture:
    """Nodes, of which the first is the centre, and the arrows between them."""

    nodes: list[Node] = field(default_factory=list)
    arrows: list[Arrow] = field(default_factory=list)
    trunks: list[str] = field(default_factory=list)
    """In an outline, the SVG paths that lead down from a parent, and from which its arrows branch off."""

    @property
    def bounds(self) -> Box:
        """The part of the plane that holds it all."""
        boxes = [node.box for node in self.nodes] + [arrow.box for arrow in self.arrows]
        left = min(box.x for box in boxes) - _TURN
        top = min(box.y for box in boxes) - _MARGIN
        right = max(box.x + box.width for box in boxes) + _TURN
        bottom = max(box.y + box.height for box in boxes) + _TURN + _MARGIN
        return Box(left, top, right - left, bottom - top)


def in_columns(root: Branch) -> Picture:
    """Draw each hop as a column, on both sides of the centre if there is room for that."""
    if len(root.children) > _MOST_ON_ONE_SIDE:
        picture = _columns(root, *_halves(root))
        if picture.bounds.width <= _MOST_WIDTH:
            return picture
    return _columns(root, root.children, [])


def _halves(root: Branch) -> tuple[list[Branch], list[Branch]]:
    """Share the centre's branches between right and left, so that no tie runs from one side to the other."""
    groups: list[set[str]] = []
    for child in root.children:
        ids = {branch.entity.id for branch in child.walk()}
        touching = [group for group in groups if group & ids]
        groups = [group for group in groups if not group & ids] + [ids.union(*touching)]
    right: list[Branch] = []
    left: list[Branch] = []
    for group in groups:
        shorter = min(right, left, key=_rows)
        shorter += [child for child in root.children if child.entity.id in group]
    return right, left


def _rows(branches: Sequence[Branch]) -> int:
    return sum(_rows(branch.children) or 1 for branch in branches)


def _columns(root: Branch, right: Sequence[Branch], left: Sequence[Branch]) -> Picture:
    text, width = _name(root.entity, _MOST_NODE_WIDTH)
    centre = Node(root.entity, text, Box(-width / 2, -_NODE_HEIGHT / 2, width, _NODE_HEIGHT))
    picture = Picture([centre])
    _Side(centre, right, direction=1).draw(picture)
    _Side(centre, left, direction=-1).draw(picture)
    return picture


class _Column(NamedTuple):
    """Where the labels and the nodes of one hop start and end, as distances from the middle of the picture."""

    label_start: float
    label_end: float
    node_start: float
    node_end: float


class _Side:
    """The branches on one side of the centre. `direction` is 1 for the right, and -1 for the left."""

    def __init__(self, centre: Node, branches: Sequence[Branch], direction: int) -> None:
        self._root = Branch(centre.entity, hops=0, children=list(branches))
        self._direction = direction
        self._columns = _measure_columns(self._root, centre.box.width / 2)
        self._heights: dict[int, float] = {id(self._root): 0}
        self._next_row = count(-(_rows(branches) - 1) * _ROW / 2, _ROW)
        for branch in branches:
            self._place(branch)
        self._homes = {branch.entity.id: branch for branch in self._root.walk() if not branch.is_repeat}

    def _place(self, branch: Branch) -> float:
        """Give a leaf the next row, and any other branch the height between its first child and its last."""
        heights = [self._place(child) for child in branch.children] or [next(self._next_row)]
        self._heights[id(branch)] = (heights[0] + heights[-1]) / 2
        return self._heights[id(branch)]

    def draw(self, picture: Picture) -> None:
        for branch in self._root.walk():
            if branch is not self._root and not branch.is_repeat:
                picture.nodes.append(self._node(branch))
            picture.arrows += [self._arrow(branch, child) for child in branch.children]

    def _node(self, branch: Branch) -> Node:
        column = self._columns[branch.hops]
        text, _ = _name(branch.entity, _MOST_NODE_WIDTH)
        top = self._heights[id(branch)] - _NODE_HEIGHT / 2
        return Node(branch.entity, text, self._box(column.node_start, self._far_end(branch), top, _NODE_HEIGHT))

    def _far_end(self, branch: Branch) -> float:
        """Return how far from the middle a node ends. It may be narrower than its column."""
        _, width = _name(branch.entity, _MOST_NODE_WIDTH)
        return self._columns[branch.hops].node_start + width

    def _arrow(self, parent: Branch, child: Branch) -> Arrow:
        """Draw a tie: a bend to its row, a level stretch under its label, and a bend to its other end."""
        assert child.tie
        sign = self._direction
        column = self._columns[child.hops]
        y = self._heights[id(child)]
        origin = sign * self._columns[parent.hops].node_end
        start = sign * column.label_start
        end = sign * column.label_end
        parent_y = self._heights[id(parent)]
        line = f"M{sign * self._far_end(parent):g} {parent_y:g}H{origin:g}{_bend(origin, parent_y, start, y)}H{end:g}"

        home = self._homes[child.entity.id]
        home_y = self._heights[id(home)]
        if home.hops > parent.hops:
            line += _bend(end, y, sign * column.node_start, home_y)
        else:
            turn = end + sign * _TURN
            line += f"C{turn:g} {y:g} {turn:g} {y + _TURN:g} {end:g} {y + _TURN:g}H{start:g}"
            line += f"{_bend(start, y + _TURN, origin, home_y)}H{sign * self._far_end(home):g}"

        if child.tie.start.id != parent.entity.id:
            head = _head(start, y, -sign)
        else:
            head = _head(end if child.is_repeat else sign * column.node_start, y, sign)
        box = self._box(column.label_start, column.label_end, y - _LABEL_HEIGHT - _HEAD_WIDTH, _LABEL_HEIGHT)
        return Arrow(child.tie, _label(child.tie, _MOST_LABEL_WIDTH), box, line, head if _has_head(child.tie) else "")

    def _box(self, near: float, far: float, top: float, height: float) -> Box:
        return Box(near if self._direction > 0 else -far, top, far - near, height)


def _measure_columns(root: Branch, centre_end: float) -> list[_Column]:
    """Return a column for each hop, as wide as its longest label and its longest name."""
    columns = [_Column(0, 0, -centre_end, centre_end)]
    branches = root.children
    while branches:
        labels = [_label(branch.tie, _MOST_LABEL_WIDTH) for branch in branches if branch.tie]
        label_start = columns[-1].node_end + _INNER_LANE
        label_end = label_start + round(max(width_of(label, _LABEL_SIZE) for label in labels)) + _MARGIN
        node_start = label_end + _OUTER_LANE
        node_width = max(_name(branch.entity, _MOST_NODE_WIDTH)[1] for branch in branches)
        columns.append(_Column(label_start, label_end, node_start, node_start + node_width))
        branches = [child for branch in branches for child in branch.children]
    return columns


def as_outline(root: Branch) -> Picture:
    """Draw each entity under its parent and indented. One that several ties lead to is drawn again for each."""
    picture = Picture()

    def draw(branch: Branch, parent: Node | None) -> Box:
        x = parent.box.x + _TRUNK + _TWIG if parent else 0
        text, width = _name(branch.entity, _OUTLINE_WIDTH - x)
        box = Box(x, len(picture.nodes) * _OUTLINE_ROW, width, _NODE_HEIGHT)
        node = Node(branch.entity, text, box, branch.is_repeat)
        picture.nodes.append(node)
        if parent and branch.tie:
            picture.arrows.append(_twig(parent, branch.tie, box))
        children = [draw(child, node) for child in branch.children]
        if children:
            picture.trunks.append(f"M{x + _TRUNK:g} {box.y + _NODE_HEIGHT:g}V{children[-1].middle:g}")
        return box

    draw(root, None)
    return picture


def _twig(parent: Node, tie: Tie, child: Box) -> Arrow:
    """Draw a tie of an outline: from the parent's trunk across to the child, above which its label stands."""
    trunk = parent.box.x + _TRUNK
    line = f"M{trunk:g} {child.middle:g}H{child.x:g}"
    is_outgoing = tie.start.id == parent.entity.id
    head = _head(child.x, child.middle, 1) if is_outgoing else _head(trunk + 2, child.middle, -1)
    left = child.x + _MARGIN
    text = _label(tie, _OUTLINE_WIDTH - left - _MARGIN)
    box = Box(left, child.y - _LABEL_HEIGHT - 1, round(width_of(text, _LABEL_SIZE)) + _MARGIN, _LABEL_HEIGHT)
    return Arrow(tie, text, box, line, head if _has_head(tie) else "")


def _name(entity: EntityRef, most_width: float) -> tuple[str, int]:
    """Return the text of an entity's node, and the node's width."""
    text = fitted(entity.name, _NAME_SIZE, most_width - _NODE_PADDING)
    return text, round(width_of(text, _NAME_SIZE)) + _NODE_PADDING


def _label(tie: Tie, most_width: float) -> str:
    sign = _CONFLICT_SIGN if tie.kind == "conflict" else ""
    return fitted(sign + tie.label, _LABEL_SIZE, most_width)


def _has_head(tie: Tie) -> bool:
    return tie.kind != "together"


def _bend(from_x: float, from_y: float, to_x: float, to_y: float) -> str:
    """Return a curve that starts and ends level."""
    middle = (from_x + to_x) / 2
    return f"C{middle:g} {from_y:g} {middle:g} {to_y:g} {to_x:g} {to_y:g}"


def _head(x: float, y: float, direction: int) -> str:
    """Return an arrowhead with its tip at a point."""
    return f"M{x:g} {y:g}l{-direction * _HEAD_LENGTH:g} {-_HEAD_WIDTH:g}v{2 * _HEAD_WIDTH:g}z"
