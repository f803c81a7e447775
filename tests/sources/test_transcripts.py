"""What all transcript sources share, through `claude` and `codex`."""

import json
import uuid

import pytest

from support.home import fails, skips
from support.prose import fake_key
from support.zstd import zstd


def said(number, role, text, session="s1", cwd="/work/rocket", **more):
    record = {"type": role, "uuid": str(uuid.UUID(int=number)), "sessionId": session, "cwd": cwd}
    record |= {"timestamp": f"2026-03-{number // 1440 + 1:02}T{number // 60 % 24:02}:{number % 60:02}:00Z"}
    return json.dumps(record | {"message": {"role": role, "content": text}} | more, ensure_ascii=False) + "\n"


def talk(first, exchanges, padding="", **more):
    pairs = ((2 * each, f"question {each}", f"answer {each}{padding}") for each in range(first, first + exchanges))
    return "".join(
        said(at, "user", asked, **more) + said(at + 1, "assistant", answer, **more) for at, asked, answer in pairs
    )


@pytest.fixture
def mine(home):
    home.castle.sources.enable("claude")
    return lambda files, **options: home.mine("claude", home.write(files, "sessions"), options)


def test_an_exchange_is_filed_with_roles_times_and_its_project(home, mine):
    mine({"a.jsonl": talk(1, 1)})
    (drawer,) = home.drawers()
    assert (
        drawer["content"]
        == "### user · 2026-03-01T00:02:00Z\nquestion 1\n\n### assistant · 2026-03-01T00:03:00Z\nanswer 1\n\n"
    )
    assert (drawer["wing_name"], drawer["room_name"], drawer["project"]) == ("claude", "rocket", "rocket")
    assert (drawer["valid_from"], drawer["source"]["kind"]) == ("2026-03-01T00:02:00Z", "transcript")


def test_a_growing_transcript_is_read_on_and_a_rewritten_one_again(home, mine):
    text = "{malformed\n" + talk(0, 400, " pad" * 1500)
    assert skips(mine({"a.jsonl": text})) == {"malformed line": 1}
    result = mine({"a.jsonl": (text := text + said(800, "assistant", "one more thing"))})
    assert (result["documents"], result["unchanged"], result["skipped"]) == (1, 399, 0)
    result = mine({"a.jsonl": text.replace("answer 0", "changed 0") + talk(401, 1)})
    assert (result["documents"], result["skipped"]) == (2, 1)


def test_a_move_a_fork_a_shorter_copy_and_a_deletion_add_only_what_is_new(home, mine):
    mine({"a.jsonl": talk(0, 3)})
    before = {each["id"] for each in home.drawers()}
    (home.path / "sessions/a.jsonl").unlink()
    result = mine({"moved/b.jsonl": talk(0, 3), "z-fork.jsonl": talk(0, 2, session="s2") + talk(9, 1, session="s2")})
    assert (result["created"], result["superseded"]) == (1, 0)
    assert {each["source"]["uri"] for each in home.drawers() if each["id"] in before} == {
        str(home.path / "sessions/moved/b.jsonl")
    }
    mine({"old-copy.jsonl": said(0, "user", "question 0")})
    assert len(home.drawers(historical=True)) == 4


def test_since_and_dir_narrow_a_run_and_hide_nothing_from_a_wider_one(home, mine):
    files = {"a.jsonl": talk(0, 1) + talk(1000, 1), "b.jsonl": talk(5, 1, cwd="/work/other/sub", session="s2")}
    assert mine(files, since="2026-03-02")["documents"] == 1
    assert mine({}, dir="/work/oth*")["documents"] == 1
    assert mine({}, exclude_dir="/work/rocket")["documents"] == 0
    assert mine({})["documents"] == 1


def test_tool_output_is_kept_only_on_request_capped_and_labelled(home, mine):
    output = [{"type": "tool_result", "content": [{"type": "text", "text": "line of output\n" * 500}]}]
    mine({"a.jsonl": talk(0, 1) + said(2, "user", output)})
    assert "output" not in home.texts()[0]
    mine({}, tools="true")
    (text,) = home.texts()
    assert "### tool output\nline of output" in text
    assert len(text) < 1200


def test_each_kind_of_bad_record_costs_only_itself(home, mine):
    image = [{"type": "image", "source": {"data": "A" * 30_000_000}}, {"type": "text", "text": "beside a huge image"}]
    lines = [
        said(0, "user", "raw \u2028 separator"),
        said(1, "user", "lone SURROGATE").replace("SURROGATE", "\\ud83d"),
        said(2, "user", None, cwd=None, timestamp=None),
        said(3, "user", image),
        said(4, "user", "too long " * 2_500_000),
        said(5, "user", "see data:image/png;base64,AAAA here"),
        '[1]\n{"type": "novel", "text": "hi"}\n{"type": ["list"]}\n\n',
        said(6, "user", "the last whole line"),
        said(7, "user", "torn")[:40],
    ]
    result = mine({"a.jsonl": b"\xef\xbb\xbf" + "".join(lines).replace("\n", "\r\n").encode()})
    reasons = [
        "line too long",
        "malformed line",
        "unknown record type novel",
        "malformed record",
        "unfinished last line",
    ]
    assert skips(result) == dict.fromkeys(reasons, 1)
    texts = [each.split("\n")[1] for each in home.texts()]
    assert texts == [
        "raw \u2028 separator",
        "lone \ufffd",
        "beside a huge image",
        "see [binary data] here",
        "the last whole line",
    ]


def test_a_key_is_not_left_half_redacted_in_a_title(home, mine):
    key = fake_key("ghp_")
    mine({"a.jsonl": said(0, "user", "x" * 60 + f" {key} is mine")})
    assert key[:14].encode() not in home.palace_bytes()


def test_a_prompt_typed_mid_turn_is_kept_once(home, mine):
    queued = {
        "type": "queue-operation",
        "reason": "absorbed_mid_turn",
        "content": "also this",
        "timestamp": "2026-03-01T01:00:00Z",
    }
    attached = said(70, "attachment", None, attachment={"type": "queued_command", "prompt": "also this"})
    notice = said(
        71,
        "attachment",
        None,
        attachment={"type": "queued_command", "prompt": "<task-notification>x</task-notification>"},
    )
    mine({"a.jsonl": talk(0, 1) + json.dumps(queued) + "\n" + attached + notice})
    assert [text.count("also this") for text in home.texts()] == [0, 1]


@pytest.mark.parametrize(
    "source", ["claude", "codex", "pi", "opencode", "chatgpt", "slack", "markdown", "codex-notes", "cel"]
)
def test_the_wrong_kind_of_file_is_named_and_a_folder_of_it_says_why_nothing_was_filed(home, source):
    home.castle.sources.enable(source)
    root = home.write({"a.json": '{"some": "settings"}\n', "b.zip": b"PK\x03\x04 cut short"})
    for name in ("a.json", "b.zip"):
        with fails("input::invalid", name):
            home.mine(source, root / name)
    if source not in ("chatgpt", "slack"):
        result = home.mine(source, root)
        assert (result["skipped"], len(result["warnings"])) == (2, 1)


def test_a_rollout_that_is_compressed_and_archived_is_the_same_session(home):
    def item(role, text):
        return {
            "type": "response_item",
            "payload": {"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]},
        }

    records = [{"type": "session_meta", "payload": {"id": "a"}}, item("user", "asked"), item("assistant", "answered")]
    rollout = "".join(json.dumps(each) + "\n" for each in records).encode()
    home.environ["CODEX_HOME"] = str(home.write({"sessions/a.jsonl": rollout, "auth.json": "{}"}, "elsewhere"))
    home.castle.sources.enable("codex")
    assert home.mine("codex")["created"] == 1
    (home.path / "elsewhere/sessions/a.jsonl").unlink()
    home.write({"archived_sessions/a.jsonl.zst": zstd.compress(rollout)}, "elsewhere")
    assert (home.mine("codex")["created"], len(home.texts(historical=True))) == (0, 1)


@pytest.mark.parametrize("names", [("a.jsonl", "b.jsonl"), ("b.jsonl", "a.jsonl")])
def test_sessions_that_part_ways_inside_an_exchange_each_keep_their_ending(home, mine, names):
    parent = talk(0, 1) + said(2, "assistant", "parent only")
    fork = talk(0, 1, session="s2") + said(3, "assistant", "fork only", session="s2")
    root = home.write(dict(zip(names, (parent, fork), strict=True)), "sessions")
    for full in (False, True):
        home.mine("claude", root, full=full)
        assert ["".join(home.texts()).count(words) for words in ("question 0", "parent only", "fork only")] == [1, 1, 1]
    assert set(home.castle.reconcile("claude", root).places().values()) == {"filed"}


def test_text_that_is_taken_out_of_a_transcript_is_stale_or_gone(home, mine):
    mine({"a.jsonl": talk(0, 2) + '{"type": "novel", "text": "hi"}\n'})
    root = home.write({"a.jsonl": said(0, "user", "question 0") + '{"type": "novel", "text": "hi"}\n'}, "sessions")
    assert [each.status for each in home.castle.reconcile("claude", root).documents] == ["stale", "gone"]
    mine({})
    assert "answer 0" not in "".join(home.texts())


def test_several_folders_can_be_left_out(home, mine):
    files = {f"{n}.jsonl": talk(n, 1, cwd=f"{home.path}/{n}", session=str(n)) for n in range(3)}
    assert mine(files, exclude_dir="~/0, ~/1")["filtered"] == 2
