"""A field may hold any JSON value. That costs at most its own record, which is then counted."""

import json

import pytest

from support.home import skips

DEEP = "[" * 1_500 + "]" * 1_500
ODD = ["null", "true", "-1", "1e999", '""', '"many"', "[]", "[null, 1]", "{}", '{"a": [{}]}', DEEP]


def variants(record):
    """Yield a record's JSON once for each odd value in each of its fields, at any depth."""
    if isinstance(record, dict):
        for key, child in record.items():
            for text in [*ODD, *variants(child)]:
                yield json.dumps(record | {key: "HERE"}).replace('"HERE"', text)
    elif isinstance(record, list) and record:
        for text in [*ODD, *variants(record[0])]:
            yield f"[{text}]"


def numbered(record):
    """Return the variants of a record, each with its own number for `@N`."""
    return [text.replace("@N", f"{number:04}") for number, text in enumerate(variants(record))]


def mine(home, source, files):
    home.castle.sources.enable(source)
    result = home.mine(source, home.write(files))
    assert "normalize failed" not in skips(result)
    assert home.castle.search("sound")
    return result


def test_in_codex_notes(home):
    note = {
        "schema": "memory-source-note/v1",
        "id": "N@N",
        "captured_at": "2026-03-01T09:00:00Z",
        "operation": "assert",
        "summary": "sound",
        "scope": {"repo": "acme/rocket"},
        "payload": {"why": "because"},
        "source_refs": [{"summary": "seen"}],
        "related_ids": ["N0000"],
    } | dict.fromkeys(["confirmations", "about", "state", "links", "kind", "supersedes_id", "fingerprint"])
    notes = numbered(note)
    ids = [f"N{number:04}" for number in range(len(notes))]
    confirm = note | {"id": "Z", "operation": "confirm", "captured_at": "2026-03-02T09:00:00Z", "related_ids": ids}
    files = {f"{number}.md": text for number, text in enumerate([*notes, json.dumps(confirm)])}
    result = mine(home, "codex-notes", files)
    assert result["documents"] + result["skipped"] >= len(files)
    counts = {drawer["source"]["origin"]["metadata"].get("confirmations") for drawer in home.drawers()}
    assert counts <= {1, None}


def test_in_cel(home):
    chunk = {"id": "c@N", "content": "sound", "caller_id": "a", "shareable": True}
    lines = numbered(chunk | dict.fromkeys(["session_id", "project_root", "superseded_by", "created_at", "metadata"]))
    result = mine(home, "cel", {"chunks.jsonl": "\n".join(lines)})
    assert result["documents"] + result["skipped"] == len(lines)


def test_in_slack(home):
    elements = [{"type": "link", "url": "https://a.example", "text": "label"}]
    blocks = [{"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": elements}]}]
    forward = {"is_share": True, "author_id": "U2", "fields": [{"title": "a"}], "message_blocks": [{"message": {}}]}
    table = {"blocks": [{"rows": [[{}]]}], "author_name": "Cy"}
    message = {"ts": "177235@N.1", "user": "U1", "text": "sound", "blocks": blocks, "files": [{"name": "a"}]}
    messages = numbered(message | {"attachments": [forward | table], "edited": {"ts": "1"}})
    mine(home, "slack", {"channels.json": "[]", "c/2026-03-01.json": f"[{','.join(messages)}]"})


@pytest.mark.parametrize("recipient", ["all", "canmore.create_textdoc"])
def test_in_chatgpt(home, recipient):
    content = {"content_type": "text", "parts": ["sound"]}
    metadata = {"chatgpt_sdk": {"widget_state": {"report_message": {"content": content}}}}
    message = {"author": {"role": "assistant"}, "recipient": recipient, "content": content, "metadata": metadata}
    conversations = numbered({"id": "c@N", "title": "a", "mapping": {"a": {"message": message, "parent": None}}})
    result = mine(home, "chatgpt", {"conversations.json": f"[{','.join(conversations)}]"})
    assert result["documents"] + result["skipped"] + result["unchanged"] >= len(conversations)
