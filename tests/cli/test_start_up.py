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
