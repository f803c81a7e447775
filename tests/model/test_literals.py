from hypothesis import given
from hypothesis import strategies as st

from memcastle.model.redaction.literals import Literals


@given(st.lists(st.text("ab", min_size=3, max_size=5), min_size=1, unique=True), st.text("abABé", max_size=60))
def test_literals_are_found_alike_in_a_short_text_and_in_a_long_one(words, text):
    literals = Literals(words)
    assert literals.find(text) == literals.find(text + " " * 1000)


def test_overlapping_literals_are_all_found_in_any_letter_case():
    assert Literals(["pass", "ssword"]).find("é PASSWORD") == [(0, 2, 6), (1, 4, 10)]
