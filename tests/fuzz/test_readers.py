"""Damaged input is at worst a counted skip: it never ends a run, and never hides a sound file."""

import json
import random
import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import httpx
import pytest

from support import documents
from support.git import Repo
from support.more_transcripts import CursorDatabase
from support.mutation import ROUNDS, mutants, mutated, mutated_value, overwritten, stuttered
from support.opencode import DATABASE, store, use_program

SOURCES = Path(__file__).parents[2] / "sources"
# The folder to damage, and how many copies of it one run can be given.
FIXTURES = {
    "claude": ("sessions/.claude/projects", 60),
    "codex": ("sessions/.codex", 60),
    "pi": ("sessions/.pi/agent/sessions", 60),
    "opencode": ("exported", 60),
    "chatgpt": ("sharded/export", 60),
    "claude-ai": ("export/export", 60),
    "cline": ("tasks/.cline/data/sessions", 60),
    "copilot": ("editor/.config/Code/User/workspaceStorage/a1/chatSessions", 60),
    "markdown": ("memories/.commonplace/memory", 60),
    "codex-notes": ("events/.codex/memories/extensions/learnings/notes", 60),
    "cel": ("chunks/store", 60),
    "directory": ("project/files", 30),
    "slack": ("workspace/export", 1),
}
SLOW_FIXTURES = [
    ("aider", "history/rocket", 30),
    ("cline", "tasks/.config/Code/User/globalStorage/rooveterinaryinc.roo-cline/tasks", 30),
    ("copilot", "cli/.copilot/session-state", 30),
    ("cursor", "transcripts/.cursor/projects", 30),
    ("gemini", "sessions/.gemini/tmp", 30),
]

AIDER = SOURCES / "aider/fixtures/history/rocket/.aider.chat.history.md"
NOTE = b"---\ntags: [a]\naliases:\n- b\n---\n# Pump #tag\n[[a#b|c]] ![[d]] [e](f.md) %%g%% `h`\n```\ni\n```\n"
MAILMAP = b"# Who is who.\nProper Name <proper@example.com> Test Author <author@example.com>\n"
POST = b"""Mend the pump (#3)

<!-- Describe it. --> Fixes #1, acme/kiln#2 and https://github.com/acme/rocket/pull/4#issuecomment-5, but not `#6`.
<details><summary>Log</summary>![a](b)</details>
```
#7
```
Co-authored-by: Test Author <test@example.com>
"""
NOTEBOOK = json.dumps({"cells": [{"cell_type": "code", "source": ["a\n"], "outputs": [{"text": ["b"]}]}]}).encode()
WORD_BODY = (documents.paragraph("Pump", "Heading1") + documents.paragraph("It is new.")).encode()


def with_tags_stuttered(xml, rng):
    """With one element nested in itself or repeated, or one attribute changed, so that it stays well-formed."""
    element = rng.choice([*re.finditer(rb"(?=((<(w:\w+)>).*?</\3>))", xml)])
    whole, start_tag, name = element.groups()
    times = rng.choice([1, 2, 40, 2_000])
    nested = start_tag * times + whole + b"</%s>" % name * times
    changed = rng.choice([nested, whole * min(times, 40), whole.replace(b"Heading1", b"Heading" + b"9" * times)])
    return xml.replace(whole, changed, 1)


def assert_nothing_crashed(job):
    assert job.status == "completed"
    crashes = ("crashed the source", "out of memory", "took too long")
    assert [skip for skip in job.result["skips"] if skip["reason"] in crashes] == []


@pytest.mark.parametrize(
    ("source", "fixture", "copies"),
    [
        *((source, *fixture) for source, fixture in FIXTURES.items()),
        *(pytest.param(*fixture, marks=pytest.mark.slow) for fixture in SLOW_FIXTURES),
    ],
)
def test_damaged_files(home, source, fixture, copies):
    (castle := home.castle).sources.enable(source)
    for seed in range(ROUNDS * (8 if copies == 1 else 1)):
        rng, root = random.Random(seed), home.path / str(seed)
        for number in range(copies):
            folder = root / (str(number) if copies > 1 else "")
            shutil.copytree(SOURCES / source / "fixtures" / fixture, folder, ignore=shutil.ignore_patterns("case.json"))
            for path in sorted(folder.rglob("*")):
                if path.is_file() and rng.random() < 0.7:
                    path.write_bytes(mutated(path.read_bytes(), rng))
        assert_nothing_crashed(castle.mine(source, root))
        shutil.rmtree(root)
    assert home.texts()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("source", "name", "whole", "mutate"),
    [
        ("aider", ".aider.chat.history.md", AIDER.read_bytes(), stuttered),
        ("markdown", "note.md", NOTE, stuttered),
        ("directory", "analysis.ipynb", NOTEBOOK, mutated),
        ("documents", "guide.html", (SOURCES / "documents/fixtures/folder/files/guide.html").read_bytes(), stuttered),
        ("documents", "guide.pdf", documents.pdf("The pump is new."), overwritten),
        ("documents", "guide.docx", WORD_BODY, with_tags_stuttered),
    ],
    ids=["aider", "markdown", "notebook", "html", "pdf", "docx"],
)
def test_damaged_documents(home, source, name, whole, mutate):
    contents = [whole, *mutants([whole], 15, mutate)]
    if name.endswith(".docx"):
        contents = [documents.docx(body.decode(errors="replace")) for body in contents]
    home.castle.sources.enable(source)
    folder = home.write({f"{number}/{name}": content for number, content in enumerate(contents)})
    assert_nothing_crashed(home.castle.mine(source, folder))
    assert home.texts()


@pytest.mark.slow
def test_damaged_rows_of_cursor(home):
    path = home.path / ".config/Cursor/User/globalStorage/state.vscdb"
    rng = random.Random(0)
    call = {"toolFormerData": {"name": "run_terminal_cmd", "params": '{"command": "ls"}', "result": '{"output": "a"}'}}
    with CursorDatabase.opened(path) as database:
        for number in range(40 * ROUNDS):
            database.chat(
                f"chat-{number}", f"Why {number}?", call, name="A", workspaceIdentifier={"uri": {"path": "/a"}}
            )
        for key, value in database.connection.execute("SELECT * FROM cursorDiskKV").fetchall():
            if rng.random() < 0.5:
                database.put(key, mutated(value.encode(), rng))
    home.castle.sources.enable("cursor")
    assert_nothing_crashed(home.castle.mine("cursor"))
    assert home.texts()


@pytest.mark.slow
def test_damaged_rows_of_opencode(home):
    exported = (SOURCES / "opencode/fixtures/exported/session.json").read_text()
    sessions = [re.sub(r'"(ses|msg)_', rf'"\1_{number}_', exported) for number in range(20 * ROUNDS)]
    rng = random.Random(0)
    with closing(sqlite3.connect(store(home.path / DATABASE, *sessions))) as connection, connection:
        connection.create_function("mutated", 1, lambda text: mutated(text.encode(), rng).decode(errors="replace"))
        for table in ("message", "part", "session_message"):
            connection.execute(f"UPDATE {table} SET data = mutated(data) WHERE rowid % 3 = 0")
    home.castle.sources.enable("opencode")
    assert_nothing_crashed(home.castle.mine("opencode"))
    assert home.texts()


@pytest.mark.slow
def test_damaged_commit_messages_and_mailmaps(home):
    repo = Repo(home.path / "repo")
    repo.commit("Name the authors", {".mailmap": b"".join(mutants([MAILMAP], 10, stuttered)).decode(errors="replace")})
    tree = repo.git("rev-parse", "HEAD^{tree}")
    for message in mutants([POST], 10, stuttered):
        repo.write_commit(tree, message)
    home.castle.sources.enable("git")
    assert_nothing_crashed(home.castle.mine("git", repo.path))
    assert len(home.texts()) > 1


@pytest.mark.slow
def test_damaged_markdown_from_github(home, github):
    repository = github.repository()
    for body in mutants([POST], 10, stuttered):
        repository.issue("A leak", body.decode(errors="replace"))
    assert_nothing_crashed(home.castle.mine("github", "acme/rocket"))
    assert home.texts()


def test_damaged_items_from_github(home, github, serve):
    repository = github.repository()
    for number in range(12):
        repository.comment(repository.issue(f"Issue {number}", "text", labels=["bug"]), "reply")

    def damage(request):
        reply = httpx.get(github.url + request.target, trust_env=False)
        if isinstance(items := reply.json(), list):
            items = [mutated_value(each, rng) if rng.random() < 0.7 else each for each in items]
        return reply.status_code, json.dumps(items).encode()

    for seed in range(4 * ROUNDS):
        rng = random.Random(seed)
        home.environ["MEMCASTLE_ENDPOINTS_GITHUB"] = serve(damage).url
        home.mine("github", "acme/rocket", full=True)
    assert home.texts()


@pytest.mark.parametrize(("source", "name"), [("claude", "a.jsonl"), ("cel", "a.json"), ("codex-notes", "a.md")])
@pytest.mark.parametrize("depth", [1_900, 100_000])
def test_deep_nesting_costs_only_its_own_file(home, source, name, depth):
    folder = shutil.copytree(SOURCES / source / "fixtures" / FIXTURES[source][0], home.path / "project")
    deep = '{"a": ' + "[" * depth + "]" * depth + "}\n"
    home.write({name: deep})
    home.castle.sources.enable(source)
    assert home.mine(source, folder)["documents"]


def test_deep_nesting_from_a_program_costs_only_its_own_session(home):
    use_program(home)
    home.write({"ses_a.json": "[" * 100_000 + "]" * 100_000}, "store")
    result = home.mine("opencode")
    assert result["documents"] and result["skipped"] == 1


def test_deep_nesting_in_a_refusal_from_github_hides_no_status(home, github, serve):
    home.environ["MEMCASTLE_ENDPOINTS_GITHUB"] = serve(lambda request: (404, b"[" * 100_000)).url
    assert "404" in home.error("mine", "github", "acme/rocket")["error"]
