"""`forget` erases a vector and its trace in the index, and the index stays whole."""

import random
from contextlib import closing

import apsw
import pytest

from memcastle.model.vectors import quantized
from memcastle.palace.sqlite import vectors
from support.embeddings import reply_with

NOTES = 30


def numbers_of(text):
    rng = random.Random(text)
    return [rng.gauss(0, 1) for _ in range(64)]


def is_stored(home, text):
    return quantized(numbers_of(text)) in home.palace_bytes()


def blocks(home):
    """The signs in the index, by the first row of their block."""
    with closing(apsw.Connection(str(home.palace / "palace.db"))) as database:
        return dict(database.execute("SELECT first_row, signs FROM vector_signs"))


def assert_sound(home, texts):
    castle = home.castle
    assert {finding["status"] for finding in castle.audit().result["findings"]} == {"ok"}
    assert [castle.search(text, ranking="semantic")[0].drawer.content for text in texts] == list(texts)


@pytest.fixture
def notes(home, embeddings, monkeypatch):
    """The ids of notes by their texts. Each has a vector of its own."""
    monkeypatch.setattr(vectors, "BLOCK_ROWS", 10)
    embeddings.answer = lambda texts: reply_with([numbers_of(text) for text in texts])
    castle = home.castle
    return {f"note{number}": castle.note(f"note{number}", wing="w").drawer.id for number in range(NOTES)}


def test_the_vector_and_its_signs_go_and_the_other_blocks_stay(home, notes):
    castle = home.castle
    castle.embed()
    before = blocks(home)
    assert is_stored(home, "note3")
    castle.forgetting.forget(notes.pop("note3"))
    after = blocks(home)
    assert after.keys() == {1, 11, 21}
    (changed,) = [first_row for first_row in after if after[first_row] != before[first_row]]
    assert len(after[changed]) == 9 * 8
    assert before[changed] not in home.palace_bytes()
    assert not is_stored(home, "note3")
    assert_sound(home, notes)

    later = [castle.note(f"later{number}", wing="w").drawer.content for number in range(4)]
    castle.embed()
    assert_sound(home, [*notes, *later])


def test_a_vector_that_another_drawer_shares_stays(home, notes):
    home.castle.note("note3", wing="other")
    home.castle.embed()
    home.castle.forgetting.forget(notes["note3"])
    assert is_stored(home, "note3")
    assert_sound(home, notes)


def test_nothing_of_the_index_outlives_the_last_vector(home, notes):
    castle = home.castle
    castle.embed()
    for id in notes.values():
        castle.forgetting.forget(id)
    assert blocks(home) == {}


def test_the_index_files_of_version_0_1_are_deleted(home, notes):
    (home.palace / "vectors").mkdir()
    (home.palace / "vectors" / "1.first.30.0badc0de.usearch").write_bytes(quantized(numbers_of("note3")))
    home.castle.forgetting.forget(notes["note3"])
    assert not is_stored(home, "note3")
