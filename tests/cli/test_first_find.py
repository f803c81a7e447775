"""`init` ends by showing something from the user's own history."""

import json
import re
import shlex

import pytest

LONG_ANSWER = "The seal leaks at the flange, so the gasket has to be replaced. " * 60


def write_sessions(home, *exchanges):
    """Write a Claude Code session for each prompt and answer, a day apart, oldest first."""
    for day, (prompt, answer) in enumerate(exchanges, 1):
        common = {"sessionId": f"session-{day}", "timestamp": f"2026-03-{day:02}T10:00:00Z", "cwd": "/work/rocket"}
        reply = {"role": "assistant", "content": [{"type": "text", "text": answer}]}
        records = [
            common | {"type": "user", "uuid": f"q{day}", "message": {"role": "user", "content": prompt}},
            common | {"type": "assistant", "uuid": f"a{day}", "parentUuid": f"q{day}", "message": reply},
        ]
        lines = "".join(json.dumps(record) + "\n" for record in records)
        home.write({f"session-{day}.jsonl": lines}, ".claude/projects/rocket")


def test_init_shows_the_latest_substantial_conversation_and_its_commands_work(home):
    write_sessions(
        home,
        ("Design the turbopump bearings", LONG_ANSWER),
        ('Why does the "oxidizer" manifold leak $(again)?', LONG_ANSWER),
        ("Reply with exactly the word: pong", "pong"),
        ("/compact everything before continuing", LONG_ANSWER),
        ("ok, please continue", LONG_ANSWER),
    )
    status, shown = home.terminal("init", "--yes")
    assert status == 0 and 'Why does the "oxidizer" manifold leak' in shown
    search = re.search(r'memcastle (search "[^"]+")', shown)[1]
    assert search == 'search "oxidizer manifold leak"'
    best = home.json(*shlex.split(search))[0]
    short_id = re.search(r"memcastle show (\w+)", shown)[1]
    assert "oxidizer" in best["content"] and best["id"].endswith(short_id)
    assert home.json("init", "--yes")["first_find"]["hit"]["id"] == best["id"]
    assert "The seal leaks at the flange" in shown and "###" not in shown
    assert "oxidizer" in home.run("show", short_id)[1]
    assert "memcastle timeline" in shown and home.json("timeline")


def test_the_answer_shown_is_the_agents_closing_message(home):
    closing = "The bearings are ceramic now, since steel ones would not last a single burn in liquid oxygen."
    write_sessions(home, ("Design the turbopump bearings", f"{LONG_ANSWER}\n[tool: Bash] make\n{closing}"))
    home.castle.setup.mine("claude")
    assert home.castle.setup.first_find().answer == closing


@pytest.mark.parametrize("prompt", ["酸化剤のバルブが漏れる原因を調べてください", "वाल्व में रिसाव क्यों हो रहा है"])
def test_a_conversation_in_any_script_is_found(home, prompt):
    write_sessions(home, (prompt, LONG_ANSWER))
    castle = home.castle
    castle.setup.mine("claude")
    find = castle.setup.first_find()
    assert find.subject == prompt and castle.search(find.query)[0].drawer == find.hit.drawer


def test_only_what_was_just_mined_is_shown(home):
    write_sessions(home, ("Design the turbopump bearings", "Done."))
    home.mine(home.write({"a-much-longer-document.md": LONG_ANSWER}))
    assert home.json("init", "--yes")["first_find"]["subject"] == "Design the turbopump bearings"


@pytest.mark.parametrize(("text", "says"), [("ok", "Ask it something"), ("", "still empty")])
def test_init_ends_gracefully_with_nothing_to_show(home, text, says):
    write_sessions(home, (text, text))
    assert home.json("init", "--yes")["first_find"] is None
    status, shown = home.terminal("init", "--yes")
    assert status == 0 and says in shown and "memcastle show" not in shown
