"""The threads and projects of files, exports and memory stores."""

import json

from support.recordings import ROOT


def documents(home, source, place):
    if source != "directory":
        home.castle.sources.enable(source)
    home.mine(source, place)
    return {line["id"]: line for line in home.castle.export(include_historical=True) if line["type"] == "document"}


def test_a_chatgpt_conversation_is_a_thread_with_its_title(home):
    for id, document in documents(home, "chatgpt", ROOT / "sources/chatgpt/fixtures/sharded/export").items():
        assert document["thread"] == id
        assert document["thread_title"] in (document["title"], None)


def test_a_slack_reply_whose_first_message_is_missing_is_still_in_its_thread(home):
    day = [{"ts": "1772355601.1", "thread_ts": "1772355600.1", "text": "reply"}]
    export = home.write({"channels.json": '[{"id": "C1", "name": "c"}]', "c/2026-03-01.json": json.dumps(day)})
    assert documents(home, "slack", export)["C1/1772355600.1/1772355601.1"]["thread"] == "C1/1772355600.1"


def test_a_note_is_its_own_thread_even_as_the_child_of_another(home):
    vault = home.write({"a.md": "parent", "b.md": "---\nrelations: [{to: a, type: child-of}]\n---\nchild"})
    assert [id for id, document in documents(home, "markdown", vault).items() if document["thread"] != id] == []


def test_the_chunks_of_a_session_are_a_thread_in_the_project_of_their_repository(home):
    repository = home.write({".git/HEAD": "ref: refs/heads/main", "core/a.txt": ""}, "rocket")
    chunk = {"content": "text", "caller_id": "a", "shareable": True}
    chunks = [
        chunk | {"id": "1", "session_id": "s", "project_root": str(repository / "core")},
        chunk | {"id": "2", "project_root": str(home.path)},
    ]
    filed = documents(home, "cel", home.write({"chunks.json": json.dumps(chunks)}))
    assert [(document["thread"], document["project"]) for document in filed.values()] == [("s", "rocket"), ("2", None)]


def test_a_statement_is_a_thread_with_the_events_that_act_on_it(home):
    repository = home.write({".git/HEAD": "ref: refs/heads/main", "core/a.txt": ""}, "rocket")
    events = {
        "1": {"scope": {"repo": str(repository / "core")}},
        "2": {"operation": "supersede", "supersedes_id": "1", "scope": {"repo": "https://git.example/a/probe.git/"}},
        "3": {"operation": "confirm", "related_ids": ["2"]},
        "4": {"related_ids": ["1"]},
    }
    note = {"schema": "memory-source-note/v1", "summary": "text"}
    notes = home.write({f"{id}.md": json.dumps(note | {"id": id} | event) for id, event in events.items()})
    filed = documents(home, "codex-notes", notes)
    assert [document["thread"] for document in filed.values()] == ["1", "1", "1", "4"]
    assert [document["project"] for document in filed.values()] == ["rocket", "probe", None, None]


def test_files_in_the_home_folder_have_no_project(home):
    home.write({"todo.md": "text"}, ".")
    for source in ("directory", "markdown"):
        assert {document["project"] for document in documents(home, source, home.path).values()} == {None}
