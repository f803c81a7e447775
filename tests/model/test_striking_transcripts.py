"""What was forgotten of a transcript stays so when its tool calls gain their commands and paths."""

from memcastle.model.forgetting import marks_of, strike


def test_a_short_remark_between_two_calls_is_struck_with_their_details():
    marks = marks_of(["[tool: Bash]\nCode is swordfish.\n[tool: Read]\n"])
    kept = "These words were never forgotten.\n[tool: Edit] kept.py\nNor these.\n"
    pieces = [kept, "[tool: Bash] make one two\n[failed] no rule\nCode is swordfish.\n[tool: Read] /a/b.py\n"]
    assert strike(pieces, marks) == [kept, ""]
