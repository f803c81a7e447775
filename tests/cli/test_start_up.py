"""A command imports only what it uses, since importing is most of a short command's time."""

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
