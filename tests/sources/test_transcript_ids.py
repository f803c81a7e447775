"""Tombstones go by id, so exchanges keep the ids that version 0.1 gave them, whatever more is kept of them now."""

import pytest

from support.transcripts import Claude, Codex, documents, mine


def ids(home):
    return [document["id"] for document in documents(home)]


def test_plans_answers_and_commands_move_no_cut(home):
    session = Claude().user("Go")
    session.call("ExitPlanMode", plan="a long plan " * 2_500).assistant("cut short " * 2_500, model="<synthetic>")
    for number in range(200):
        session.call("Bash", "failed " * 40, True, command=f"make {number} " + "target " * 25)
    mine(home, "claude", {"a.jsonl": session})
    # The prompt, the plan's call and 198 commands fill the first exchange. Each command has two records.
    assert ids(home) == [session.records[0]["uuid"], session.records[-4]["uuid"]]


def test_a_typed_prompt_takes_no_number_and_what_was_filed_of_an_envelope_is_retired(home):
    session = Codex().user("PLUGINS").user("Go").assistant("Gone").user("# AGENTS.md is long").assistant("Cut")
    session.user("Thanks")
    review = Codex("session-2", source="REVIEWER").user("Go, quoted")
    mine(home, "codex", {"a.jsonl": session, "b.jsonl": review})  # These stand for what 0.1 filed.
    envelope = str(session).replace("PLUGINS", "<recommended_plugins>x</recommended_plugins>")
    guardian = str(review).replace('"REVIEWER"', '{"subagent": {"other": "guardian"}}')
    assert mine(home, "codex", {"a.jsonl": envelope, "b.jsonl": guardian})["removed"] == 2
    assert [id.partition("+")[0] for id in ids(home)] == ["session-1/2", "session-1/3", "session-1/5"]


@pytest.mark.parametrize("forgotten", [None, "parent only", "fork only"])
def test_a_fork_that_is_read_before_its_parent_keeps_its_ending_when_all_is_filed_again(home, forgotten):
    parent = Claude().user("question")
    fork = parent.fork("s2").assistant("fork only")
    mine(home, "claude", {"b.jsonl": parent.assistant("parent only")})
    mine(home, "claude", {"a.jsonl": fork})
    if forgotten:
        home.json("forget", next(drawer["id"] for drawer in home.drawers() if forgotten in drawer["content"]), "--yes")
    before = home.texts()
    home.set(chunk_chars=2_000)  # Like an upgrade, this makes every document stale.
    mine(home, "claude", {})
    assert home.texts() == before


def test_a_shorter_fork_takes_nothing_from_its_parent_when_all_is_filed_again(home):
    parent = Claude().user("first").user("question")
    fork = parent.fork("s2").user("its own")
    mine(home, "claude", {"b.jsonl": parent.assistant("parent only")})
    mine(home, "claude", {"a.jsonl": fork})
    before = home.texts()
    home.set(chunk_chars=2_000)
    mine(home, "claude", {})
    assert home.texts() == before
    assert sorted(document["thread"] for document in documents(home)) == ["s1", "s1", "s2"]
