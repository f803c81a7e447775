"""Checkpoints, the diary and waking up."""

import json
import uuid

import pytest

from memcastle import Castle
from support.home import fails
from support.prose import fake_key


def item(content, destination="project", **more):
    return {"destination": destination, "content": content, **more}


def save(castle, *items):
    return castle.checkpoint({"items": items and [*items]})


def contents(drawers):
    return [each.content for each in drawers]


@pytest.fixture
def rocket(home):
    with Castle(environ=home.environ, project=home.write({}, "rocket")) as castle:
        yield castle


def test_each_destination_has_its_room_and_a_repeated_item_is_saved_once(home, rocket):
    items = [item(each, each) for each in ("preference", "project", "diary", "general")]
    assert save(rocket, *items).result["duplicates"] == 0
    assert save(rocket, *items, item("new", wing="mine", name="n")).result["duplicates"] == 4
    assert {d["content"]: (d["wing_name"], d["room_name"], d["project"]) for d in home.drawers()} == {
        "preference": ("preferences", "entries", None),
        "project": ("projects", "entries", "rocket"),
        "diary": ("diary", "diary", "rocket"),
        "general": ("general", "entries", "rocket"),
        "new": ("mine", "entries", "rocket"),
    }


@pytest.mark.parametrize(
    ("bad", "code", "says"),
    [
        (item("b", name="taken"), "palace::drawer_name_taken", "taken"),
        (item("b", fact={"op": "add"}), "input::invalid", "items.1.fact: add needs `subject`"),
        (item(" "), "input::invalid", "items.1: the text is blank"),
        (item("\x1b[0m"), "input::invalid", "items.1: the text is blank"),
        (item("b", "elsewhere"), "input::invalid", "items.1.destination"),
        (item("b", wing="a/b"), "palace::path_invalid", "items.1"),
        (item("b", project=""), "palace::path_invalid", "items.1"),
        (item("b", tag=["a"]), "input::invalid", "items.1.tag"),
        ("text", "input::invalid", "must be an object"),
    ],
)
def test_one_bad_item_saves_none(home, bad, code, says):
    with fails(code, says):
        save(home.castle, item("good", name="taken"), bad)
    assert home.texts() == []


@pytest.mark.parametrize("payload", ["", "{", "[" * 100_000, "[]", "{}", '{"items": []}'], ids=len)
def test_a_payload_of_another_shape_is_shown_the_right_one(home, payload):
    with fails("input::invalid") as caught:
        home.castle.checkpoint(payload)
    assert '{"items": [' in caught.value.help


def test_secrets_are_redacted_and_a_forgotten_checkpoint_leaves_no_text_behind(home):
    key, castle = fake_key("ghp_"), home.castle
    job = save(castle, item(f"xylophone {key}", tags=[key], source={"uri": key}))
    castle.diary.write("claude", "work", f"I saw {key}")
    assert key.encode() not in home.palace_bytes() and b"xylophone" in home.palace_bytes()
    castle.forgetting.forget(job.result["drawers"][0])
    assert b"xylophone" not in home.palace_bytes()


def test_a_diary_holds_one_agents_entries_in_one_wing_newest_first(home):
    diary = home.castle.diary
    for agent, wing, text in ("aw1", "aw2", "bw3", "av4", "bw1"):
        assert diary.write(agent, wing, text).created
    assert contents(diary.read("a", "w")) == ["2", "1"]
    assert contents(diary.read("b", "w", limit=1)) == ["1"]
    with fails("input::invalid", "agent identity is empty"):
        diary.write("", "w", "text")


def test_one_wake_up_gives_the_diary_and_the_projects_checkpoints_and_notes(home, rocket):
    rocket.diary.write("claude", "work", "older")
    rocket.diary.write("claude", "work", "newer")
    save(rocket, item("ours"), item("tabs", "preference"), item("unsigned", "diary"))
    save(rocket, item("private", "diary", source={"agent": "codex"}), item("afar", wing="far"))
    save(home.castle, item("theirs", project="acme/boat"), item("named", project="acme/rocket"))
    rocket.note("our note", folder=home.path / "rocket")
    rocket.note("their note", folder=home.write({}, "boat"))
    woken = rocket.wake_up("claude", wing="work")
    assert (woken.diary.content, contents(woken.recent_notes)) == ("newer", ["our note"])
    assert {*contents(woken.recent_highlights)} == {"ours", "tabs", "unsigned", "named"}
    assert woken.recent_highlights[0].content == "named"
    assert "afar" in contents(rocket.wake_up().recent_highlights)


def test_a_busy_project_does_not_hide_a_quiet_ones_checkpoints(home, rocket):
    save(rocket, item("ours"), item("tabs", "preference"))
    save(home.castle, *(item(f"theirs {each}", project="boat") for each in range(250)))
    assert {*contents(rocket.wake_up().recent_highlights)} == {"ours", "tabs"}


def test_a_text_that_would_pass_the_byte_limit_is_left_out_whole(rocket):
    save(rocket, item("short"))
    save(rocket, item("é" * 60))
    woken = rocket.wake_up(max_bytes=100)
    assert (contents(woken.recent_highlights), woken.omitted) == (["short"], 1)


def conversation(name, day, exchanges, cwd="/work/rocket"):
    records = (
        {
            "type": (role := ("user", "assistant")[at % 2]),
            "uuid": str(uuid.uuid5(uuid.NAMESPACE_OID, f"{name}{at}")),
            "sessionId": name,
            "cwd": cwd,
            "timestamp": f"2026-03-{day:02}T{at // 60:02}:{at % 60:02}:00Z",
            "message": {"role": role, "content": f"{name} {at} " + "words " * 200},
        }
        for at in range(2 * exchanges)
    )
    return {f"{name}.jsonl": "".join(json.dumps(each) + "\n" for each in records)}


def test_a_long_conversation_does_not_hide_the_one_before_it(home, rocket):
    files = conversation("short", 1, 1) | conversation("long", 2, 220)
    rocket.sources.enable("claude")
    home.mine("claude", home.write(files | conversation("other", 3, 1, "/work/boat"), "talks"))
    talks = rocket.wake_up().recent_conversations
    assert [each.uri.rpartition("/")[2] for each in talks] == ["long.jsonl", "short.jsonl"]
    assert "long 439" in rocket.drawers.get(talks[0].drawer).content
    assert talks[1].preview.startswith("user: short 0 words")
    assert "short 0" in home.terminal("wake-up", "--project", "rocket")[1]


def test_the_commands_work_in_the_project_of_the_working_directory(home):
    here, diary = {"cwd": home.write({}, "rocket")}, ["--agent-identity", "me", "--wing", "work"]
    payload = json.dumps({"items": [item("We use SQLite.")]}).encode()
    assert home.json("checkpoint", "--emergency", stdin=payload, **here)["priority"] == 100
    assert home.json("diary", "write", *diary, stdin=b"Piped in.", **here)["project"] == "rocket"
    assert home.json("diary", "read", *diary)[0]["content"] == "Piped in."
    assert home.json("recall", "sqlite", "--project", "rocket")[0]["content"] == "We use SQLite."
    shown = home.terminal("wake-up", *diary)[1]
    assert shown.index("Diary") < shown.index("Piped in.") < shown.index("We use SQLite.")
    assert home.error("checkpoint", "--payload", "missing.json")["code"] == "input::invalid"
    assert "--payload" in home.terminal("checkpoint")[1]
