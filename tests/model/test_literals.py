from hypothesis import given
from hypothesis import strategies as st

from memcastle.model.redaction.literals import Literals


@given(st.lists(st.text("ab", min_size=3, max_size=5), min_size=1, unique=True), st.text("abABé", max_size=60))
def test_literals_are_found_alike_before_in_and_after_a_long_text(words, text):
    literals = Literals(words)
    before = literals.find(text)
    assert literals.find(text + " " * 30_000) == before
    assert literals.find(text) == before


def test_overlapping_literals_are_all_found_in_any_letter_case():
    assert Literals(["pass", "ssword"]).find("é PASSWORD") == [(0, 2, 6), (1, 4, 10)]
