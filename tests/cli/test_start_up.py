"""A command imports only what it uses, since importing is most of a short command's time."""

import json
import subprocess

import pytest

HEAVY = {"fastapi", "httpx", "http.client", "mcp", "numpy", "onnxruntime", "psycopg", "cryptography", "wasmtime"}


@pytest.mark.parametrize(
    ("words", "unused"),
    [
        (["search", "valve"], {"memcastle.mining", "memcastle.catalog", "memcastle_sdk"}),
        (["note", "The valve sticks."], {"memcastle.mining", "memcastle.catalog", "memcastle_sdk"}),
        (["mine", "project"], {"memcastle.automation.triggers", "memcastle.daemon"}),
    ],
    ids=["search", "note", "mine"],
)
def test_the_everyday_commands_leave_the_rest_unimported(home, words, unused):
    home.mine(home.write({"a.md": "The valve sticks."}))
    status, _, said = home.run(*words, env=home.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in said.splitlines()}
    assert status == 0 and "memcastle.palace.sqlite" in imported
    assert imported & (HEAVY | unused) == set()


@pytest.mark.parametrize(
    ("words", "runs_a_source"),
    [
        (["search", "test"], False),
        (["note", "run", "mine"], False),
        (["--palace", "mine", "wing", "list"], False),
        (["mine", "project"], False),  # It may find that nothing has changed.
        (["reconcile", "project"], True),
        (["--json", "--palace", "elsewhere", "-v", "reconcile", "project"], True),
    ],
    ids=str,
)
def test_a_sandbox_is_started_early_only_by_a_command_that_is_sure_to_run_a_source(home, words, runs_a_source):
    home.write({"a.md": "The valve sticks."})
    status, _, said = home.run(*words, env=home.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    imported = [line.rpartition("|")[2].strip() for line in said.splitlines()]
    before_the_command = imported[: imported.index("memcastle.cli.terminal")]
    assert status == 0
    assert ("memcastle.sandbox.spawn" in before_the_command) == runs_a_source


CONFIG = """
[mining]
allowed_roots = ["~/project"]
registries = ["~/site"]
trusted_keys = ["ERERERERERERERERERERERERERERERERERERERERERE="]
[preferences.sources]
github = "high"
[[miners]]
name = "code"
source = "directory"
locator = "~/project"
"""
SLOW = {"typer", "pydantic", "logging", "tempfile", "shutil", "difflib", "rapidfuzz", "memcastle.model.job_kinds"}
SLOW_UNLESS_NUMPY_NEEDS_THEM = {"numpy", "dataclasses", "inspect"}
MOST_MODULES = 150  # Of our own. Each costs about a third of a millisecond.
START = {"hook_event_name": "SessionStart", "session_id": "a"}
PROMPT = {"hook_event_name": "UserPromptSubmit", "session_id": "a", "prompt": "Why does the Acme valve stick in frost?"}


@pytest.mark.parametrize(
    ("words", "event", "may_use_numpy"),
    [
        (["search", "valve", "--ranking", "lexical", "--limit=3"], None, False),
        (["search", "valve", "--ranking", "static"], None, True),
        (["hook", "codex"], START, False),
        (["hook", "codex", "--recall"], PROMPT, False),
    ],
    ids=["lexical", "static", "start", "prompt"],
)
def test_a_search_or_a_hook_imports_nothing_slow_with_a_config_file_in_a_project(home, words, event, may_use_numpy):
    home.write({"config.toml": CONFIG}, ".config/memcastle")
    project = home.write({".git/config": "", ".config/memcastle.toml": '[project]\nname = "pumps"'})
    home.castle.note("The Acme valve sticks in frost.", folder=project)
    stdin = json.dumps({**event, "cwd": str(project)}).encode() if event else b""
    _, answer, said = home.run(*words, stdin=stdin, env=home.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in said.splitlines()}
    assert "valve sticks" in answer and "apsw" in imported
    assert imported & SLOW == set()
    assert may_use_numpy or imported & SLOW_UNLESS_NUMPY_NEEDS_THEM == set()
    assert len([name for name in imported if name.startswith("memcastle")]) <= MOST_MODULES


def test_a_command_works_with_its_outputs_closed(home):
    done = subprocess.run(["sh", "-c", '"$@" >&- 2>&-', "sh", *home.program, "note", "Shut."], env=home.environ)
    assert done.returncode == 0 and home.texts() == ["Shut."]
