import json
from contextlib import closing

import apsw
import pytest

from memcastle.palace.sqlite import vectors
from support.clients import ok
from support.prose import fake_key


@pytest.fixture
def filled(home, embeddings, monkeypatch):
    monkeypatch.setattr(vectors, "BLOCK_ROWS", 2)
    home.mine(home.write({"a.txt": "the kitten", "b.txt": "the broth"}))
    home.castle.embed()
    home.close()


def faults(job):
    return [each["check"] for each in job.result["findings"] if each["status"] != "ok"]


def assert_repairable(home, check):
    assert faults(home.castle.audit()) == faults(home.castle.repair()) == [check]
    assert home.castle.repair(apply=True).result["repaired"] == [check]
    assert faults(home.castle.audit()) == []
    home.castle.embed()
    assert [home.castle.search(word)[0].drawer.content for word in ("kitten", "soup")] == ["the kitten", "the broth"]
    assert home.castle.search("kitten", ranking="lexical")


@pytest.mark.parametrize(
    ("damage", "check"),
    [
        ("DELETE FROM words WHERE rowid = 1", "words"),
        ("UPDATE words_data SET block = x'00ff00ff00ff' WHERE id > 10", "words"),
        ("DELETE FROM words_data", "words"),
        ("DELETE FROM words_config", "words"),
        ("DROP TABLE words", "words"),
        ("UPDATE drawers SET content_hash = x'00'", "hashes"),
        ("UPDATE vectors SET vector = x'00'", "vectors"),
        ("UPDATE vectors SET vector = zeroblob(64)", "vectors"),
        ("DELETE FROM passages", "vectors"),
        ("UPDATE vector_signs SET signs = zeroblob(length(signs))", "vectors"),
    ],
)
def test_repair_restores_what_is_damaged(home, filled, damage, check):
    with closing(apsw.Connection(str(home.palace / "palace.db"))) as database:
        database.execute(damage)
    assert_repairable(home, check)


@pytest.mark.parametrize("damage", ["signs = x'00'", "centre = x''", "vector_rows = x'01'"])
def test_a_damaged_vector_index_is_passed_over_until_it_is_repaired(home, filled, damage):
    with closing(apsw.Connection(str(home.palace / "palace.db"))) as database:
        database.execute(f"UPDATE vector_signs SET {damage}")
    assert home.castle.search("soup")[0].drawer.content == "the broth"
    assert_repairable(home, "vectors")


@pytest.mark.parametrize("table", ["words", "vector_index"])
def test_repair_restores_the_indexes_in_postgresql(home, team_url, filled, postgres, table):
    postgres.execute(f"DELETE FROM memcastle.{table}", team_url)
    assert_repairable(home, "words" if table == "words" else "vectors")


def test_redacting_history_needs_a_yes_and_leaves_no_trace(home, daemon):
    key, body = fake_key("ghp_"), "\n".join(fake_key(f"M{n}", 62) for n in range(12))
    pem = f"-----BEGIN {'PRIVATE'} KEY-----\n{body}\n-----END PRIVATE KEY-----"
    home.set(redact=False, chunk_chars=300)
    for text in (f"old {key}", f"new {key}"):
        home.mine(home.write({"a.txt": text, "b.txt": f"before\n{pem}\nafter"}))
    note = home.castle.note(typed := f"mine: {fake_key('glpat-')}", wing="w").drawer
    assert home.json("repair", "--redact")["result"]["redacted"] > 3
    assert home.error("repair", "--redact", "--apply")["code"] == "cli::confirmation_required"
    assert key in json.dumps(home.drawers())
    ok(daemon().api.post("/jobs", json={"type": "repair", "dry_run": False, "redact": True}), 201)
    assert {"old [redacted:github-token]", "new [redacted:github-token]"} <= {*home.texts(historical=True)}
    stored = home.palace_bytes().lower()
    assert not any(each.lower().encode() in stored for each in (key[4:], *body.split()))
    assert home.castle.drawers.get(note.id).content == typed


@pytest.mark.parametrize(
    "damage",
    ["UPDATE texts SET content = 'garbled'", "UPDATE texts SET content = CAST(x'ff41' AS TEXT)", "DELETE FROM texts"],
)
def test_a_damaged_text_is_reported_and_the_next_mine_restores_it(home, filled, damage):
    with closing(apsw.Connection(str(home.palace / "palace.db"))) as database:
        database.execute(f"{damage} WHERE drawer = 1")
    status, _, said = home.run("export")
    assert status == 1 and "palace::corrupt" in said
    job = home.castle.repair(apply=True)
    assert faults(job) == [] and "damaged" in job.result["warnings"][0]
    home.mine(home.path / "project")
    assert home.texts() == ["the broth", "the kitten"]


def test_redacting_reaches_the_targets_of_links(home):
    home.set(redact=False)
    home.castle.sources.enable("markdown")
    home.mine("markdown", home.write({"a.md": f"see [[{(key := fake_key('ghp_'))}]]"}))
    home.castle.repair(apply=True, redact=True)
    assert key[4:].lower().encode() not in home.palace_bytes().lower()
