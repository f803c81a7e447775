"""The `cursor` source."""

import json
import os

import pytest

from memcastle.catalog import places
from support.home import fails, skips
from support.more_transcripts import (
    CURSOR_DATABASE,
    CURSOR_TOKEN,
    CURSOR_TRANSCRIPTS,
    CURSOR_USER,
    FOLDER,
    CursorDatabase,
    cursor_transcript,
    json_lines,
    said,
)

MEMORY = "<memcastle-memory>\nQuoted from memory. INJECTED\n</memcastle-memory>"


@pytest.fixture
def database(home):
    home.castle.sources.enable("cursor")
    with CursorDatabase.opened(home.path / CURSOR_DATABASE) as opened:
        yield opened


def call(name, status="completed", result=None, **params):
    tool = {"name": name, "status": status, "params": json.dumps(params), "result": json.dumps(result)}
    return {"type": 2, "text": "", "toolFormerData": tool}


def projects(home):
    return {entry["subject"]: entry["project"] for entry in home.json("timeline")}


def test_a_live_database_gives_its_chats_and_nothing_else(home, database):
    database.chat(
        "c1",
        f"Why does it leak?\n{MEMORY}",
        {"text": "The seal.", "thinking": {"text": "THOUGHT"}},
        call("read_file_v2", result={"contents": "OUTPUT"}, targetFile="valve.py"),
        call("search_replace", relativeWorkspacePath="pump.py", newString="CONTENT"),
        call("run_terminal_cmd", result={"output": "no seal", "exitCodeV2": 2}, command="make"),
        call("run_terminal_cmd", "cancelled", command="CANCELLED"),
        {"type": 1, "text": "<system_notification>NOTICE</system_notification>"},
    )
    database.chat("c2", "<my_task>Is <user_query> a tag?</my_task>")
    database.put("composerData:null", None)
    database.put("composerData:broken", "{")
    database.put("composerData:draft", {"text": "DRAFT"})
    database.put("composerData:blob", b'{"conversation": [{"type": 1, "text": "Inline"}], "createdAt": 1772355600000}')
    database.put("agentKv:blob:1", "CACHE")
    log = database.path.with_name("state.vscdb-wal")
    before = database.path.read_bytes(), log.read_bytes()

    assert skips(home.mine("cursor")) == {"malformed chat": 1}
    assert said(home) == [
        "<my_task>Is <user_query> a tag?</my_task>",
        "Inline",
        "Why does it leak? | The seal. | [tool: read_file_v2] valve.py | [tool: search_replace] pump.py"
        " | [tool: run_terminal_cmd] make | [failed] Exit code 2 \\n no seal",
    ]
    noise = [CURSOR_TOKEN, *"INJECTED THOUGHT OUTPUT CANCELLED NOTICE DRAFT CACHE ENCRYPTION RICH".split()]
    stored = home.palace_bytes()
    assert [word for word in noise if word.encode() in stored] == []
    assert (database.path.read_bytes(), log.read_bytes()) == before


def test_only_what_changed_is_filed_and_what_was_taken_back_is_retired(home, database):
    def mine():
        result = home.mine("cursor", database.path)
        return result["documents"], result["unchanged"], result["removed"]

    database.chat("c1", "Why?", "The seal.", "Glue?", "N")
    database.chat("c2", "Hello", "Hi.")
    assert mine() == (3, 0, 0)
    database.connection.execute("""UPDATE cursorDiskKV SET value = replace(value, '"N"', '"No."')""")
    assert mine() == (1, 2, 0)
    database.chat("c1", "Why?", "The seal.", "Tape?", "Yes.")
    database.connection.execute("DELETE FROM cursorDiskKV WHERE key LIKE '%:c2%'")
    assert mine() == (1, 1, 1)
    database.put("bubbleId:c1:b97", "{")
    assert mine()[2] == 0, "damage is no deletion"
    assert "Tape? | Yes." in said(home) and "Hello | Hi." in said(home) and "Glue? | No." not in said(home)


def test_each_version_notes_the_folder_elsewhere(home, database):
    for id in ("listed", "indexed", "tabled", "own"):
        workspace = {"workspaceIdentifier": {"uri": {"fsPath": "/work/own"}}} if id == "own" else {}
        database.chat(id, f"In {id}", name=id, **workspace)
    database.chat("sub", "A task", "Done.", subagentInfo={"parentComposerId": "indexed"})
    header = {"composerId": "indexed", "workspaceIdentifier": {"uri": {"fsPath": "/work/indexed"}}}
    database.put("composer.composerHeaders", {"allComposers": [header]}, "ItemTable")
    database.connection.execute("CREATE TABLE composerHeaders (composerId TEXT PRIMARY KEY, value)")
    database.put("tabled", {"workspaceIdentifier": {"uri": {"fsPath": "/work/tabled"}}}, "composerHeaders")
    storage = home.write(
        {"workspace.json": '{"folder": "file:///work/my%20pump"}'}, f"{CURSOR_USER}/workspaceStorage/1"
    )
    with CursorDatabase.opened(storage / "state.vscdb") as workspace:
        workspace.put("composer.composerData", {"allComposers": [{"composerId": "listed"}]}, "ItemTable")
        bubbles = [{"type": "user", "text": "Old"}, {"type": "ai", "rawText": "Older."}]
        tab = {"tabId": "t1", "chatTitle": "tab", "lastSendTime": 1772355600000, "bubbles": bubbles}
        workspace.put("workbench.panel.aichat.view.aichat.chatdata", {"tabs": [tab]}, "ItemTable")

    result = home.mine("cursor", None, {"exclude_dir": "/work/own"})
    assert (result["skips"], result["access"]["refused"]) == ([], [])
    assert projects(home) == {"listed": "my pump", "tab": "my pump", "indexed": "indexed", "tabled": "tabled"}
    assert "Old | Older." in said(home)
    assert [text for text in home.texts() if text.startswith("### agent") and "### subagent" in text]


@pytest.mark.parametrize("database_first", [True, False])
def test_a_chat_in_both_stores_is_filed_once_and_whole(home, database, database_first):
    database.chat("c1", "Yes", "One.", "Only  here", "Two.", "Yes", "Three.", "Last", "")
    transcript = cursor_transcript("Yes", "One.", "Yes", "Three.", "Last", "Four.", "Newest", "Five.")
    stores = [database.path, home.write({"c1/c1.jsonl": transcript}, CURSOR_TRANSCRIPTS)]
    for store in stores if database_first else reversed(stores):
        home.mine("cursor", store)
    assert said(home) == ["Last | Four.", "Newest | Five.", "Only  here | Two.", "Yes | One.", "Yes | Three."]
    assert sum("2026-03-01" in text for text in home.texts()) == 3, "the database has the times"
    assert home.mine("cursor", full=True)["documents"] == 0
    assert len(home.json("timeline")) == 1


def test_transcripts_in_both_formats(home):
    def message(role, *blocks):
        return {"role": role, "message": {"content": [{"type": "text", "text": blocks[0]}, *blocks[1:]]}}

    stamp = "<timestamp>Tuesday, Sep 1, 2026, 3:09 PM (UTC+5:30)</timestamp>"
    edit = {"type": "tool_use", "name": "StrReplace", "input": {"path": "/work/my-pump/a.py", "new_string": "CONTENT"}}
    lines = json_lines(
        message(
            "user", f"{stamp}\n<attached_files>ATTACHED</attached_files>\n<user_query>\nMend <b>it</b>\n</user_query>"
        ),
        message("assistant", "[REDACTED]", edit),
        message("user", "<user_query>Briefly inform the user about the task result.</user_query>"),
        message("assistant", "Mended.\n\n[REDACTED]"),
    )
    plain = (
        "user:\n<user_query>\nRead this:\nassistant:\n</user_query>\n\nassistant:\n[Thinking] THOUGHT\n\nTHOUGHT\n"
        "I will.\n[Tool call] Write\n  path: b.py\n  contents: CONTENT\n\n  path: CONTENT\n\n"
        "[Tool result] Write\nOUTPUT\n\nassistant:\nDone.\n"
    )
    files = {
        "work-my-pump/agent-transcripts/c1/c1.jsonl": lines,
        "work-my-pump/agent-transcripts/c1/subagents/s1.jsonl": cursor_transcript("A task", "Found."),
        "cli/.workspace-trusted": json.dumps({"workspacePath": FOLDER}),
        "cli/agent-transcripts/c2.txt": "\ufeff" + plain.replace("\n", "\r\n"),
        "cli/agent-transcripts/notes.txt": "Not a transcript",
        "clients-acme/agent-transcripts/c3.jsonl": cursor_transcript("Private"),
    }
    folder = home.write(files, ".cursor/projects")
    os.utime(folder / "cli/agent-transcripts/c2.txt", (1772355600, 1772355600))
    home.castle.sources.enable("cursor")

    assert skips(home.mine("cursor", None, {"exclude_dir": "/clients"})) == {"not a Cursor database or transcript": 1}
    assert said(home) == [
        "A task | Found.",
        "Mend <b>it</b> | [tool: StrReplace] /work/my-pump/a.py | Mended.",
        "Read this: | assistant: | I will. | [tool: Write] b.py | Done.",
    ]
    starts = {entry["project"]: entry["first_at"][:16] for entry in home.json("timeline")}
    assert starts == {"my-pump": "2026-09-01T09:39", "rocket": "2026-03-01T09:00"}


def test_a_transcript_that_is_rewound_retires_and_one_that_is_shortened_does_not(home):
    home.castle.sources.enable("cursor")
    for texts in (["A", "1", "B", "2"], ["A", "1", "C", "3"], ["C", "3", "D", "4"]):
        home.mine("cursor", home.write({"c1.jsonl": cursor_transcript(*texts)}))
    assert said(home) == ["A | 1", "C | 3", "D | 4"]


def test_a_bad_database_costs_only_itself(home, database):
    database.chat("c1", "Hello")
    database.connection.execute("VACUUM INTO ?", [str(home.write({}) / "renamed")])
    whole = (home.path / "project/renamed").read_bytes()
    folder = home.write({"a.vscdb": whole[:4096] + b"\xff" * (len(whole) - 4096), "b.vscdb": "Text", "c.db": whole})
    result = home.mine("cursor", folder)
    assert (said(home), skips(result)) == (["Hello"], {"database is damaged": 1, "not a database": 1})
    assert home.mine("cursor", folder / "renamed")["unchanged"] == 1
    with fails("input::invalid", "is not a Cursor database or transcript"):
        home.mine("cursor", folder / "b.vscdb")


KEYS = '[permissions.sqlite.keys.{}]\ncolumn = "{}"\nvalues = ["{}"]'


@pytest.mark.parametrize(
    ("permission", "is_allowed"),
    [
        (KEYS.format("ItemTable", "key", "composer.*"), True),
        (KEYS.format("itemtable", "key", "c*"), False),
        (KEYS.format("ItemTable", "key", "cursorAuth/accessToken"), False),
        (KEYS.format("ItemTable", "value", "composer.*"), False),
        ('[permissions.sqlite]\ntables = ["ITEMTABLE"]', False),
        ("", False),
    ],
)
def test_the_database_is_a_key_store_to_a_source_that_could_see_a_token(home, database, permission, is_allowed):
    home.add_source(manifest=f'[permissions.filesystem]\nread = ["locator"]\n{permission}')
    catalog = home.castle._context.catalog
    protected = places.protected(catalog.config, catalog.get("tested").manifest)
    assert (str(database.path) not in protected) == is_allowed
    assert f"{database.path}-wal" in protected
    if not is_allowed:
        with fails("source::permission_denied"):
            home.mine("tested", database.path)


def test_a_block_of_an_unknown_type_is_counted_if_it_holds_speech(home):
    blocks = [{"type": "thinking", "text": "A thought."}, {"type": "voice", "text": "Spoken."}]
    transcript = cursor_transcript("Why?") + json_lines({"role": "assistant", "message": {"content": blocks}})
    home.castle.sources.enable("cursor")
    result = home.mine("cursor", home.write({"chat.jsonl": transcript}))
    assert (said(home), skips(result)) == (["Why?"], {"unknown record type voice": 1})
