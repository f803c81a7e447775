"""The `gemini` source."""

import hashlib
import json
import random

import pytest

from support.home import fails, skips
from support.more_transcripts import FOLDER, Gemini, said

CHATS = ".gemini/tmp/rocket/chats"
MEMORY = (
    "<hook_context>&lt;memcastle-memory&gt;\nQuoted from memory. INJECTED\n&lt;/memcastle-memory&gt;</hook_context>"
)
SNAPSHOT = "<scratchpad>Thinking.</scratchpad>\n\n<state_snapshot>SNAPSHOT</state_snapshot>"
SHELL = "I ran the following shell command:\n```sh\nls\n```\n\nThis produced the following result:\n```\nOUTPUT\n```"
THANKS = "Got it. Thanks for the additional context!"


@pytest.fixture(autouse=True)
def _enabled(home):
    home.castle.sources.enable("gemini")


def mine(home, options=None, **logs):
    home.write({f"{name}.jsonl": str(log) for name, log in logs.items()}, CHATS)
    return home.mine("gemini", None, options)


def call(name, status="success", output="", **args):
    result = [{"functionResponse": {"response": {"error" if status == "error" else "output": output}}}]
    return {"id": name, "name": name, "args": args, "status": status, "result": result}


def test_only_what_was_said_and_done_is_filed(home):
    log = Gemini().user("c", f"<session_context>\n- **Workspace Directories:**\n  - {FOLDER}\n</session_context>")
    log.user("h", MEMORY)
    log.user("1", f"{MEMORY}\n\nWhy @valve.py?", "\n--- Content from referenced files ---", "ATTACHED", MEMORY)
    log.reply("2", "A draft", thoughts=[{"description": "THOUGHT"}])
    calls = [
        call("read_file", output="OUTPUT", absolute_path="valve.py"),
        call("replace", "error", "No match.", file_path="valve.py", new_string="CONTENT"),
        call("run_shell_command", output="Output: no seal\nExit Code: 2", command="make"),
        call("ask_user", output='{"answers": {"0": "Rubber"}}', questions=[{"question": "Which seal?"}]),
    ]
    log.reply("2", [{"text": "THOUGHT", "thought": True}, "The ", "seal."], toolCalls=calls)
    log.user("3", {"functionResponse": {"response": {"output": "OUTPUT"}}}, "OUTPUT")
    log.raw(log.message("4", "error", "NOTICE")).user("5", "Please continue.")
    log.user("6", "EXPANDED", displayContent=[{"text": f"{MEMORY}\n\n/review the pump"}])
    log.user("7", SHELL)
    log.raw({"$set": {"summary": "The valve"}}).raw({"type": "novel", "text": "New words"})

    assert skips(mine(home, s1=log)) == {"unknown record type novel": 1}
    assert said(home) == [
        "/review the pump | [tool: shell] ls",
        "Why @valve.py? | The seal. | [tool: read_file] valve.py | [tool: replace] valve.py | [failed] No match."
        " | [tool: run_shell_command] make | [failed] Exit code 2 \\n no seal"
        " | [tool: ask_user] | Which seal? | Rubber",
    ]
    stored = json.dumps(home.drawers())
    assert not [word for word in ("INJECTED", "memcastle-memory", "ATTACHED", "CONTENT", "OUTPUT") if word in stored]
    (entry,) = home.json("timeline", "--file", "valve.py")
    assert (entry["subject"], entry["project"]) == ("The valve", "rocket")
    mine(home, {"tools": "true"})
    assert all("OUTPUT" in text for text in said(home))


def compress(log, kept, removed_ids, name, by_patch):
    """Repeat the messages in `kept` under new ids, as either version of Gemini CLI does. Returns their ids."""
    repeats = [log.message(f"{name}s", "user", [SNAPSHOT]), log.message(f"{name}t", "gemini", [THANKS])]
    repeats += [log.message(f"{name}{number}", kind, [text]) for number, (kind, text) in enumerate(kept)]
    if by_patch:
        log.records += [*repeats, {"$patch": {"removeIds": removed_ids}}]
    else:
        log.raw({"$set": {"messages": repeats}})
    return [repeat["id"] for repeat in repeats]


def test_whatever_is_compressed_and_rewound_each_exchange_is_filed_once(home):
    logs = {}
    live = []
    rewound = []
    for seed in range(40):
        chance = random.Random(seed)
        log = logs[f"s{seed}"] = Gemini(f"s{seed}")
        exchanges = []
        context = []  # The id of the prompt, and the texts, of the exchanges that the model still has.
        ids = []
        for step in range(12):
            action = chance.choice(["say", "say", "say", "compress", "rewind"]) if context else "say"
            start = chance.randrange(len(context)) if context else 0
            if action == "say":
                prompt, reply = chance.choice(["Yes", f"Ask {step}"]), f"Reply {seed}.{step}"
                log.user(f"u{step}", prompt).reply(f"g{step}", reply)
                ids += [f"u{step}", f"g{step}"]
                exchanges.append(f"{prompt} | {reply}")
                context.append((f"u{step}", prompt, reply))
            elif action == "compress":
                kept = [turn for _, *texts in context[start:] for turn in zip(("user", "gemini"), texts, strict=True)]
                ids = compress(log, kept, ids, f"c{step}.", by_patch=seed % 2)
                context = [(id, *texts) for id, (_, *texts) in zip(ids[2::2], context[start:], strict=True)]
            else:
                log.raw({"$rewindTo": context[start][0]})
                ids = ids[: ids.index(context[start][0])]
                rewound += [exchanges.pop() for _ in context[start:]]
                del context[start:]
        live += exchanges
    mine(home, **logs)
    assert said(home) == sorted(live)
    assert said(home, historical=True) == sorted(live + rewound)


def test_a_resumed_session_adds_only_what_is_new_and_outlives_its_files(home):
    log = Gemini().user("1", "Why?").reply("2", "The seal.").user("3", "Glue?").reply("4", "No.")
    folder = home.write({"s1.json": "\ufeff" + log.as_one_object().replace("\n", "\r\n")}, CHATS)
    assert mine(home)["created"] == 2
    result = mine(home, s1=log.raw({"$rewindTo": "3"}).user("5", "Tape?").reply("6", "Yes."))
    assert (result["created"], said(home)) == (1, ["Tape? | Yes.", "Why? | The seal."])
    assert home.mine("gemini", full=True)["documents"] == 0
    (folder / "s1.jsonl").unlink()
    assert mine(home)["documents"] == 0 and len(said(home)) == 2


def test_the_folder_is_found_wherever_it_is_noted_and_a_subagent_joins_its_parent(home):
    def session(name, **header):
        return str(Gemini(name, **header).user("1", f"Task of {name}").reply("2", "Done."))

    hashed = hashlib.sha256(b"/work/old").hexdigest()
    subagent = Gemini("sub", kind="subagent").user("1", "Find it")
    subagent.reply("2", "", toolCalls=[call("complete_task", result="Found.")])
    files = {
        "tmp/rocket/.project_root": FOLDER,
        "tmp/rocket/chats/session-a.jsonl": session("a"),
        "tmp/rocket/chats/a/sub.jsonl": str(subagent),
        "tmp/rocket/shell_history": "HISTORY",
    }
    home.write(files, ".gemini")
    first = home.mine("gemini")
    files = {
        "projects.json": json.dumps({"projects": {"/work/pump": "pump-1", "/work/old": "old"}}),
        "tmp/pump-1/chats/session-b.jsonl": session("b"),
        f"tmp/{hashed}/chats/session-c.jsonl": session("c"),
    }
    home.write(files, ".gemini")
    second = home.mine("gemini")
    assert (second["source_id"], second["documents"], second["access"]["refused"]) == (first["source_id"], 2, [])
    assert second["skips"] == []
    assert sorted(entry["project"] for entry in home.json("timeline")) == ["old", "pump", "rocket"]
    assert [text for text in home.texts() if "### agent" in text and "### subagent" in text and "Found." in text]


def test_a_damaged_file_costs_only_what_is_damaged(home):
    log = Gemini().user("1", "Why?").reply("2", "The seal.")
    odd = Gemini("odd").raw({"$set": 7}).raw({"$patch": {"removeIds": [[]]}}).raw({"$rewindTo": None})
    odd.raw({"id": [], "type": "gemini", "content": 7, "toolCalls": [{"args": 1, "result": 2}]}).user("1", "Odd")
    files = {
        "torn.jsonl": f"{log}not JSON\n" + '{"id": "3", "ty',
        "odd.jsonl": str(odd),
        "cut.json": Gemini("cut").user("1", "Early").reply("2", "Late").as_one_object()[:-30],
        "other.json": '{"name": "rocket"}',
    }
    result = home.mine("gemini", home.write(files))
    assert said(home) == ["Early", "Odd", "Why? | The seal.", "[tool: unknown]"]
    assert skips(result).keys() >= {"malformed line", "unfinished last line", "not a Gemini CLI session"}
    with fails("input::invalid", "is not a Gemini CLI session"):
        home.mine("gemini", home.path / "project/other.json")


def test_a_log_without_line_feeds_is_not_taken_for_an_empty_session(home):
    log = str(Gemini().user("1", "Why?")).replace("\n", "\r")
    assert "unfinished last line" in skips(home.mine("gemini", home.write({"s.jsonl": log})))
