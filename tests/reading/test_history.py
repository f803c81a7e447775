"""`castle.threads.history`: what has changed in a thread."""

import random

import pytest

from memcastle.model import limits
from support.backends import use_shelf


def paragraphs(*names):
    """Return a text of which each paragraph fills one small drawer."""
    return "".join(f"{name} {'word ' * 30}{name}\n\n" for name in names)


def mine_file(home, text):
    home.set(chunk_chars=200)
    folder = home.write({"plan.txt": text})
    home.mine(folder)
    return str(folder / "plan.txt")


def undone(text, revision):
    """Return a text as it was before a revision."""
    position = 0
    for change in revision.texts:
        start = text.index(change.after, position)
        text = text[:start] + change.before + text[start + len(change.after) :]
        position = start + len(change.before)
    return text


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_undoing_each_revision_gives_every_earlier_text_from_any_drawer(home, either_backend, seed):
    rng = random.Random(seed)
    fresh = (f"p{number}" for number in range(1000))
    names = [next(fresh) for _ in range(12)]
    texts = []
    # Each edit removes so many paragraphs at one place, and adds so many.
    for edits in ([], [(0, 2)], [(2, 0)], [(1, 1), (0, 1), (1, 0)], [(3, 1), (1, 2)]):
        for removed, added in edits:
            place = rng.randrange(len(names) - removed + 1)
            names[place : place + removed] = [next(fresh) for _ in range(added)]
        texts.append(paragraphs(*names))
        path = mine_file(home, texts[-1])

    threads = home.castle.threads
    revisions = threads.history(path)
    text = texts.pop()
    for revision in revisions:
        text = undone(text, revision)
        assert (revision.kind, text) == ("edited", texts.pop())
    assert not texts
    for drawer in home.drawers(historical=True):
        assert threads.history(drawer["id"]) == revisions
    first = threads.history(path, limit=3)
    assert [*first, *threads.history(path, cursor=first.next_cursor)] == revisions


def test_only_the_drawers_around_a_change_are_read_and_a_huge_change_is_not(home, monkeypatch):
    mine_file(home, paragraphs(*"abcdefg"))
    path = mine_file(home, paragraphs(*"abcXefg"))
    (revision,) = home.castle.threads.history(path)
    assert [(text.before, text.after) for text in revision.texts] == [(paragraphs(*"cde"), paragraphs(*"cXe"))]
    assert not revision.is_too_large

    monkeypatch.setattr(limits, "REVISION_BYTES", 300)
    (revision,) = home.castle.threads.history(path)
    assert (revision.is_too_large, revision.texts, revision.after.content) == (True, [], paragraphs("X"))


@pytest.mark.slow
def test_a_file_is_corrected_removed_and_comes_back_but_a_new_cut_is_no_change(home):
    home.mine(home.write({"plan.txt": paragraphs("a", "b", "c")}))
    path = mine_file(home, paragraphs("a", "b", "c"))
    castle = home.castle
    assert len(home.drawers()) == 3
    assert castle.threads.history(path) == []

    (last,) = [drawer["id"] for drawer in home.drawers() if drawer["content"].startswith("c ")]
    castle.memories.supersede(last, "c is wrong", reason="checked")
    home.write({"other.txt": "stays"})
    (home.path / "project/plan.txt").unlink()
    home.mine(home.path / "project")
    mine_file(home, "anew")
    came_back, removed, corrected = castle.threads.history(last)
    assert (came_back.kind, came_back.texts[0].before, came_back.texts[0].after) == ("restored", "", "anew")
    assert (removed.kind, removed.texts[0].before, removed.texts[0].after) == ("removed", paragraphs("a", "b"), "")
    assert (corrected.kind, corrected.by, corrected.reason) == ("corrected", "the user", "checked")
    assert corrected.texts[0].after == "c is wrong"


def test_a_memory_says_who_corrected_it_and_why(home):
    castle = home.castle
    first = castle.drawers.create("work/log", "Deploy on Friday").drawer
    assert castle.threads.history(first.id) == []
    second = castle.memories.supersede(first.id, "Deploy on Monday", reason="Weekends", agent="codex")
    castle.memories.retract(second.id, reason="We no longer deploy")
    assert [(change.kind, change.by, change.reason) for change in castle.threads.history(first.id)] == [
        ("retracted", "the user", "We no longer deploy"),
        ("corrected", "the agent codex", "Weekends"),
    ]


@pytest.mark.slow
def test_a_backend_without_the_part_gives_the_versions_of_one_drawer(home, monkeypatch):
    use_shelf(home, monkeypatch)
    mine_file(home, "old")
    mine_file(home, "new")
    (drawer,) = home.drawers()
    (revision,) = home.castle.threads.history(drawer["id"])
    assert (revision.kind, revision.texts[0].before, revision.texts[0].after) == ("edited", "old", "new")
    assert home.castle.threads.activity(drawer["id"]) == []
