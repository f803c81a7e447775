"""The layouts of an entity's neighbourhood."""

from itertools import combinations

from hypothesis import given, settings
from hypothesis import strategies as st

from memcastle.model.entities import EntityRef
from memcastle.web.graph_layout import as_outline, in_columns
from memcastle.web.graph_tree import Tie, tree_of
from memcastle.web.label_widths import fitted, width_of

WORDS = st.sampled_from(["a", "uses", "W" * 120, "東京" * 40, "🚀" * 30, "a rather long name with spaces"])


@st.composite
def neighbourhoods(draw):
    """Draw ties that hang together within three hops, with circles, twins and loops among them."""
    hops = {EntityRef("0", draw(WORDS), "other"): 0}
    ties = []
    for _ in range(draw(st.integers(1, 20))):
        near = draw(st.sampled_from([entity for entity in hops if hops[entity] < 3]))
        far = draw(st.sampled_from([*hops, *[EntityRef(str(len(hops)), draw(WORDS), "other")] * len(hops)]))
        hops.setdefault(far, hops[near] + 1)
        start, end = draw(st.permutations([near, far]))
        ties.append(Tie(start, draw(WORDS), end, draw(st.sampled_from(["fact", "conflict"]))))
    return list(hops), ties


def overlap(one, other):
    across = one.x < other.x + other.width and other.x < one.x + one.width
    return across and one.y < other.y + other.height and other.y < one.y + one.height


@settings(max_examples=40)
@given(neighbourhoods())
def test_every_tie_is_drawn_and_no_label_overlaps_another(neighbourhood):
    entities, ties = neighbourhood
    tree = tree_of(entities[0], ties)
    columns, outline = in_columns(tree), as_outline(tree)
    for picture in (columns, outline):
        assert sorted(id(arrow.tie) for arrow in picture.arrows) == sorted(map(id, ties))
        assert {node.entity for node in picture.nodes} == set(entities)
        boxes = [drawn.box for drawn in (*picture.nodes, *picture.arrows)]
        assert not any(overlap(*pair) for pair in combinations(boxes, 2))
    assert len(columns.nodes) == len(entities)
    assert outline.bounds.width <= 358  # What a phone's page has between its margins.


def test_an_arrow_points_at_the_object_whichever_end_is_the_centre():
    ada, rust = EntityRef("1", "Ada", "person"), EntityRef("2", "Rust", "tool")
    for layout in (in_columns, as_outline):
        (outwards,) = layout(tree_of(ada, [Tie(ada, "uses", rust, "fact")])).arrows
        (inwards,) = layout(tree_of(rust, [Tie(ada, "uses", rust, "fact")])).arrows
        assert "l-9 " in outwards.head  # From its tip, the head runs back to the left.
        assert "l9 " in inwards.head


def test_a_long_name_keeps_both_its_ends():
    assert fitted("Ada", 13, 100) == "Ada"
    for name in ("mesos-magellan/a-long-repository-one", "東京大学大学院情報理工学系研究科"):
        shown = fitted(name, 13, 120)
        start, end = shown.split("…")
        assert end and name.startswith(start) and name.endswith(end)
        assert width_of(shown, 13) <= 120
