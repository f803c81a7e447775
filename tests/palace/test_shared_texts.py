"""Equal text is stored once, and no drawer can tell."""

import io
import json
from contextlib import closing

import pytest

from memcastle.model.forgetting import Target
from memcastle_conformance.backends.clerk import HISTORY, Clerk
from support.home import Home, drawers_in
from support.prose import fake_key

BRANCHES = [{"a.txt": f"the {part} sticks", "b.txt": f"order a {part}"} for part in ("valve", "piston")]


@pytest.fixture
def clerk(home, either_backend):
    with closing(Clerk(home.castle._context.palace)) as made:
        yield made


def stored(home):
    """Return the sorted texts that the palace stores, and how many entries its word index has."""
    with home.castle._context.palace._database.reading() as db:
        return sorted(db.column("SELECT content FROM texts")), db.value("SELECT count(*) FROM indexed_drawers")


def switch(clerk, times):
    for turn in range(times):
        clerk.commit(*(clerk.document(id, text) for id, text in BRANCHES[turn % 2].items()))


def test_switching_branches_stores_and_indexes_each_text_once(home, either_backend, tmp_path, cache):
    for turn in range(4):
        home.mine(home.write(BRANCHES[turn % 2]))
    texts = sorted(text for branch in BRANCHES for text in branch.values())
    assert stored(home) == (texts, 4)

    castle = home.castle
    (current,) = castle.search("sticks")
    versions = castle.drawers.history(current.drawer.id).versions
    assert [version.content for version in versions] == ["the valve sticks", "the piston sticks"] * 2
    for version in versions:
        assert [hit.drawer for hit in castle.search("sticks", as_of=version.valid_from.isoformat())] == [version]
    assert castle.search("valve") == []

    export = list(castle.export(include_historical=True))
    with closing(Home(tmp_path / "other", cache)) as other:
        other.castle.import_(io.BytesIO("".join(json.dumps(line) + "\n" for line in export).encode()))
        assert other.drawers(historical=True) == drawers_in(export)
        assert stored(other) == (texts, 4)


def test_forty_switches_survive_an_audit_and_a_rebuild(home, clerk):
    switch(clerk, 40)
    before = stored(home)
    assert (len(before[0]), before[1], len(clerk.texts(HISTORY))) == (4, 4, 80)
    assert clerk.faults() == []
    clerk.palace.upkeep.rebuild()
    assert stored(home) == before
    assert clerk.found("piston") == ["order a piston", "the piston sticks"]


def test_copies_share_their_text_and_keep_their_own_titles(home, clerk):
    clerk.commit(clerk.document("a", "same", title="first"), clerk.document("b", "same", title="second"))
    clerk.note("same")
    assert stored(home) == (["same"], 3)
    clerk.file("b", "other", title="second")
    clerk.file("b", "same", title="third")
    assert [clerk.found(title) for title in ("first", "second", "third")] == [["same"], [], ["same"]]
    assert clerk.faults() == []


def test_a_text_is_erased_with_the_last_drawer_that_has_it(home, clerk):
    clerk.commit(*(clerk.document(id, "the zanzibar valve") for id in "abc"))
    for left, id in ((2, "a"), (1, "c"), (0, "b")):
        assert stored(home)[0] == ["the zanzibar valve"]
        clerk.palace.erasure.forget(Target(id, uris=[f"/files/{id}"]))
        assert clerk.texts() == ["the zanzibar valve"] * left
        assert clerk.faults() == []
    assert stored(home) == ([], 0)
    assert b"zanzibar" not in home.palace_bytes()


def test_redacting_reaches_every_drawer_that_shares_a_text_and_spares_a_note(home, clerk):
    secret, typed = (f"the key {fake_key(prefix)}" for prefix in ("ghp_", "gho_"))
    for text in (secret, "between", secret):
        clerk.commit(clerk.document("a", text), clerk.document("b", text), clerk.document("c", typed))
    clerk.note(typed)
    home.castle.repair(apply=True, redact=True)
    redacted = "the key [redacted:github-token]"
    assert clerk.texts(HISTORY) == sorted(["between"] * 2 + [redacted] * 5 + [typed])
    assert stored(home) == (sorted(["between", redacted, typed]), 6)
    assert clerk.found(secret.rpartition("_")[2], where=HISTORY) == clerk.faults() == []


@pytest.mark.parametrize("damage", ["UPDATE texts SET content = 'garbled'", "DELETE FROM texts"])
def test_damage_to_a_shared_text_does_not_spread_and_is_repaired(clerk, damage):
    switch(clerk, 3)
    with clerk.palace._database.writing() as db:
        db.run(f"{damage} WHERE content = 'the valve sticks'")
    clerk.file("c.txt", "the valve sticks")
    assert clerk.texts().count("the valve sticks") == 1
    assert ["2 drawers" in fault for fault in clerk.faults()] == [True]
    clerk.palace.upkeep.rebuild()
    switch(clerk, 1)
    assert clerk.faults() == []
    assert clerk.texts() == ["order a valve", "the valve sticks", "the valve sticks"]
