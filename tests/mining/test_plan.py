from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from memcastle.model.filing import Filer, Incoming, Known, KnownDrawer, Piece, Placement, Tally, plan

FILER = Filer("me", "source", "collection", "recipe", "wing", False, "here")
PLACE = Placement("me", "wing", "room", None, None, None)
LETTERS = st.text("abcdef", max_size=8)


def planned(before, after, read_at=2):
    drawers = [KnownDrawer(f"{at}{letter}", letter, at, True) for at, letter in enumerate(before)]
    known = Known("filed", "old", "recipe", None, 1, 1, PLACE, drawers, frozenset())
    pieces = [Piece(letter, letter) for letter in after]
    document = Incoming("id", "new", "", None, PLACE, "file", None, [], {}, None, [], False, pieces)
    return plan(FILER, known, document, read_at, 3, tally := Tally()), tally


@given(LETTERS, LETTERS)
def test_a_plan_yields_exactly_the_new_text_and_keeps_all_it_can(before, after):
    made, tally = planned(before, after)
    current = {chunk: id[-1] for id, chunk in made.kept} | {each.chunk: each.piece.text for each in made.added}
    assert "".join(current[chunk] for chunk in range(len(current))) == after
    assert len(made.kept) == (Counter(before) & Counter(after)).total()
    assert len({*made.closed, *dict(made.kept)}) == len(made.closed) + len(made.kept) == len(before)
    replaced = [each.replaces for each in made.added if each.replaces]
    assert len(set(replaced) & set(made.closed)) == len(replaced) == tally["superseded"]
    assert len(before) + tally["created"] - tally["retired"] == len(after)


def test_a_changed_piece_replaces_the_drawer_that_stood_in_its_place():
    assert [(each.piece.text, each.replaces) for each in planned("abc", "xaYc")[0].added] == [("x", None), ("Y", "1b")]


def test_what_was_read_earlier_does_not_replace_what_another_run_read_later():
    assert planned("a", "b", read_at=0) == (None, {"outdated": 1})


def test_a_newer_source_that_makes_more_of_the_same_original_keeps_its_dates():
    def dated(recipe):
        known = Known("filed", "old", recipe, 1, 1, 1, PLACE, [KnownDrawer("0", "a", 0, True)], frozenset())
        document = Incoming("id", "new", "", 1, PLACE, "transcript", None, [], {}, 1, [], False, [Piece("b", "b")])
        return plan(FILER, known, document, 2, 3, Tally()).at

    assert (dated("older recipe"), dated("recipe")) == (1, 3)
