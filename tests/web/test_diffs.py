"""Comparing texts for a thread's history."""

from hypothesis import given
from hypothesis import strategies as st

from memcastle.model import limits
from memcastle.model.revisions import ChangedText
from memcastle.web.diffs import diff_of

LINES = st.lists(st.text("ab 東é.", max_size=8), min_size=1, max_size=25)


def diff(before, after):
    return diff_of([ChangedText(before, after)])


def lines_of(found, *kinds):
    lines = [line for run in found.runs for line in run.lines if line.kind in kinds]
    return ["".join(span.text for span in line.spans) for line in lines]


def marked(found):
    return [(line.kind, span.text) for run in found.runs for line in run.lines for span in line.spans if span.is_marked]


def numbered(name, count):
    return "".join(f"{name} {number}\n" for number in range(count))


@given(LINES, LINES)
def test_a_diff_holds_both_texts(old, new):
    found = diff("\n".join(old) + "\n", "\n".join(new) + "\n")
    assert lines_of(found, "same", "removed") == old
    assert lines_of(found, "same", "added") == new
    assert (found.removed, found.added) == (len(lines_of(found, "removed")), len(lines_of(found, "added")))


def test_changed_words_are_marked_as_phrases_unless_the_line_was_rewritten():
    assert marked(diff("Ada now lives in Paris today", "Ada has always lived in Paris today")) == [
        ("removed", "now lives"),
        ("added", "has always lived"),
    ]
    assert marked(diff("我住在東京的中心", "我住在北京的中心")) == [("removed", "東"), ("added", "北")]
    assert marked(diff("the valve leaks badly", "the pump was replaced")) == []


def test_line_endings_alone_are_no_difference():
    found = diff("one\r\ntwo\r\n", "one\ntwo")
    assert (found.added, found.removed) == (0, 0)


def test_unchanged_lines_are_folded_or_left_out_but_for_those_beside_a_change():
    before = numbered("top", 10) + "old\n" + numbered("middle", 500) + "gone\n"
    found = diff(before, before.replace("old", "new").replace("gone\n", ""))
    assert [(run.kind, len(run.lines)) for run in found.runs] == [
        ("folded", 7), ("shown", 3), ("shown", 2), ("shown", 3), ("gap", 0), ("shown", 3), ("shown", 1),
    ]  # fmt: skip


def test_a_huge_text_with_one_change_is_exact_and_a_huge_change_is_rough_and_cut():
    size = limits.WEB_DIFF_ITEMS + 1
    text = numbered("line", 2 * size)
    small = diff(text, text.replace("line 777\n", "line seven\n"))
    assert (small.added, small.removed, small.is_rough, small.is_cut) == (1, 1, False, False)

    large = diff(numbered("old", size), numbered("new", size))
    assert (large.added, large.removed, large.is_rough, large.is_cut) == (size, size, True, True)
    assert len(lines_of(large, "removed", "added")) == limits.WEB_DIFF_LINES


def test_a_very_long_line_keeps_its_change_and_loses_what_is_far_from_it():
    padding = "word " * 10_000
    found = diff(f"{padding}old {padding}", f"{padding}new {padding}")
    assert marked(found) == [("removed", "old"), ("added", "new")]
    assert max(map(len, lines_of(found, "removed", "added"))) < 5_000
