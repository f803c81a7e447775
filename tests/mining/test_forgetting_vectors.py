"""`forget` erases a vector from the index's file, and keeps the index."""

import mmap
import os
import random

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


def graphs(home):
    return list((home.palace / "vectors").glob("*.usearch"))


def assert_sound(home, texts):
    castle = home.castle
    assert {finding["status"] for finding in castle.audit().result["findings"]} == {"ok"}
    assert [castle.search(text, ranking="semantic")[0].drawer.content for text in texts] == list(texts)


@pytest.fixture
def notes(home, embeddings, monkeypatch):
    """The ids of notes by their texts. Each has a vector of its own."""
    monkeypatch.setattr(vectors, "MIN_VECTORS_TO_INDEX", 3)
    embeddings.answer = lambda texts: reply_with([numbers_of(text) for text in texts])
    castle = home.castle
    return {f"note{number}": castle.note(f"note{number}", wing="w").drawer.id for number in range(NOTES)}


def test_the_index_stays_and_the_vector_goes_even_from_a_process_that_has_it_mapped(home, notes):
    home.castle.embed()
    searching = home.castle
    assert searching.search("note3", ranking="semantic")[0].drawer.content == "note3"
    (graph,) = graphs(home)
    with graph.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as mapped:
        assert mapped.find(quantized(numbers_of("note3"))) > 0
        home.json("forget", notes.pop("note3"), "--yes")
        assert mapped.find(quantized(numbers_of("note3"))) == -1
    assert not is_stored(home, "note3")
    assert len(graphs(home)) == 1
    assert "note3" not in [hit.drawer.content for hit in searching.search("note3", ranking="semantic")]
    assert_sound(home, notes)

    later = [searching.note(f"later{number}", wing="w").drawer.content for number in range(4)]
    searching.embed()
    assert not is_stored(home, "note3")
    assert_sound(home, [*notes, *later])


def test_a_vector_that_another_drawer_shares_stays(home, notes):
    home.castle.note("note3", wing="other")
    home.castle.embed()
    home.castle.forgetting.forget(notes["note3"])
    (graph,) = graphs(home)
    assert quantized(numbers_of("note3")) in graph.read_bytes()


def test_an_index_of_which_much_is_forgotten_is_built_anew(home, notes):
    castle = home.castle
    castle.embed()
    for number in range(7):
        assert graphs(home)
        castle.forgetting.forget(notes.pop(f"note{number}"))
    assert not graphs(home)
    castle.embed()
    assert graphs(home)
    assert_sound(home, notes)


def test_a_damaged_index_is_deleted_and_not_given_a_new_checksum(home, notes):
    home.castle.embed()
    (graph,) = graphs(home)
    graph.write_bytes(graph.read_bytes()[:-40] + b"\xff" * 40)
    (graph.parent / "next.usearch").write_bytes(graph.read_bytes())  # As a killed build leaves it.
    home.castle.forgetting.forget(notes.pop("note3"))
    assert not graphs(home)
    assert_sound(home, notes)


def test_a_vector_that_is_forgotten_during_a_build_is_not_saved_with_it(home, notes, monkeypatch):
    build = vectors.UsearchIndex._build

    def build_and_forget(*args, **kwargs):
        built = build(*args, **kwargs)
        home.json("forget", notes.pop("note3"), "--yes")
        return built

    monkeypatch.setattr(vectors.UsearchIndex, "_build", build_and_forget)
    home.castle.embed()
    assert len(graphs(home)) == 1
    assert not is_stored(home, "note3")
    assert_sound(home, notes)


@pytest.mark.parametrize("call", ["fsync", "replace"])
def test_erasing_that_is_cut_short_in_the_index_is_finished_without_losing_it(home, notes, monkeypatch, call):
    def interrupt(*args):
        raise KeyboardInterrupt

    home.castle.embed()
    with monkeypatch.context() as patched:
        patched.setattr(os, call, interrupt)
        with pytest.raises(KeyboardInterrupt):
            home.castle.forgetting.forget(notes.pop("note3"))
    assert_sound(home, notes)
    home.castle.forgetting.forget(notes.pop("note4"))
    assert not is_stored(home, "note3")
    assert not is_stored(home, "note4")
    assert [graph.name[0] for graph in graphs(home)] == ["1"]
    assert_sound(home, notes)
