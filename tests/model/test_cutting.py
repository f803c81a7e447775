import random
import re
import sys
import tracemalloc
from collections import Counter
from itertools import pairwise
from zlib import crc32

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memcastle_sdk.cutting import choose_cuts
from memcastle_sdk.offsets import to_bytes, to_chars
from support.prose import paragraphs, words


def pieces(text, limit, preferred=()):
    return [text[a:b] for a, b in pairwise([0, *choose_cuts(text, limit, preferred), len(text)])]


@given(st.text("ab .\n語", max_size=2000), st.integers(1, 300), st.data())
def test_pieces_fit_and_join_up_to_the_text(text, limit, data):
    preferred = sorted(data.draw(st.lists(st.integers(0, len(text)), max_size=10)))
    cut = pieces(text, limit, preferred)
    assert "".join(cut) == text
    assert all(0 < len(piece) <= limit for piece in cut) or not text


@pytest.mark.parametrize("breaks", ["\n\n", "\n", " "])
@given(seed=st.integers(0, 10**6), length=st.integers(1, 40), limit=st.sampled_from([600, 2000, 6000]))
def test_a_line_at_the_top_replaces_at_most_three_pieces(breaks, seed, length, limit):
    text = paragraphs(seed, 120).replace("\n\n", breaks)
    edited = words(random.Random(seed), length) + "\n" + text
    assert (Counter(pieces(text, limit)) - Counter(pieces(edited, limit))).total() <= 3


def plain_cuts(text, limit, places):
    """Cut at the best place that outranks its neighbours, and then do the same on each side."""
    reach = max(1, limit // 8)
    rank = {place: (crc32(text[place : place + 64].encode()), -place) for place in places}
    peaks = [
        place
        for place in places
        if reach <= place <= len(text) - reach
        and all(rank[other] <= rank[place] for other in places if abs(other - place) < reach)
    ]

    def between(start, end):
        best = max((peak for peak in peaks if start < peak < end), key=rank.get, default=None)
        return [] if best is None or end - start <= limit else [*between(start, best), best, *between(best, end)]

    return between(0, len(text))


@pytest.mark.parametrize("seed", range(40))
def test_the_one_pass_makes_the_cuts_that_the_plain_rule_does(seed):
    choice = random.Random(seed)
    lines = [words(choice, 12) + "\n" for _ in range(choice.choice([2, 5, 200]))]  # With few, many places tie.
    text = "".join(choice.choices(lines, k=100))
    places = [line.end() for line in re.finditer("\n", text[:-1])]
    expected = [0, *plain_cuts(text, 1_200, places), len(text)]
    cuts = choose_cuts(text, 1_200, places)
    # What that rule leaves too long is cut further.
    too_long = [range(start + 1, end) for start, end in pairwise(expected) if end - start > 1_200]
    assert [cut for cut in cuts if not any(cut in piece for piece in too_long)] == expected[1:-1]


def test_text_that_only_repeats_itself_is_still_cut_between_lines():
    assert {piece[-1] for piece in pieces("the same line\n" * 5000, 1000)} == {"\n"}


def test_cuts_fall_on_preferred_offsets_when_those_suffice():
    sections = [paragraphs(seed, 4) for seed in range(40)]
    starts = [sum(map(len, sections[:at])) for at in range(1, 40)]
    cuts = choose_cuts("".join(sections), 3000, starts)
    assert cuts
    assert set(cuts) <= set(starts)


@given(st.text(), st.data())
def test_offsets_survive_the_trip_through_bytes(text, data):
    offsets = sorted(data.draw(st.lists(st.integers(0, len(text)), max_size=5)))
    assert to_chars(text, to_bytes(text, offsets)) == offsets


@pytest.mark.parametrize("offsets", [[1], [9], [4, 2]])
def test_offsets_inside_a_character_out_of_range_or_out_of_order_are_refused(offsets):
    with pytest.raises(ValueError, match="offset"):
        to_chars("éé", offsets)


@pytest.mark.parametrize("unit", ["a\n", "the same line\n", "a ", "one\ntwo\nthree\n\n"], ids=repr)
def test_a_text_that_repeats_itself_is_cut_without_a_record_of_each_break(unit):
    text = unit * (100_000 // len(unit))
    tracemalloc.start()
    try:
        cuts = choose_cuts(text, 6_000)
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert len(cuts) >= len(text) // 6_000
    assert peak_bytes < len(text) / 2


def test_cutting_leaves_no_cycle_that_would_keep_the_text_alive():
    text = paragraphs(1, 40)
    holders = sys.getrefcount(text)
    assert choose_cuts(text, 500)
    assert sys.getrefcount(text) == holders
