"""Transcripts and documents that are read in tasks give the palace that one sandbox gives."""

import random

import pytest

from memcastle import Castle
from memcastle.mining import tasks
from support.home import drawers_in, essence
from support.transcripts import Claude

COUNTS = ("documents", "unchanged", "filtered", "removed", "created", "superseded", "retired", "skipped")


def grow(rng, sessions):
    """Add turns to some sessions, and forks, copies and new sessions under names that sort anywhere among them."""
    for _ in range(12):
        name = f"{rng.randrange(10**6)}.jsonl"
        choice = rng.choice(["new", "fork", "fork", "copy", "resume"]) if sessions else "new"
        if choice == "new":
            sessions[name] = Claude(name).user(f"start of {name}")
        elif choice == "resume":
            name = rng.choice(list(sessions))
        else:
            original = rng.choice(list(sessions.values()))
            sessions[name] = original.fork(name if choice == "fork" else original.fields["sessionId"])
        for _ in range(0 if choice == "copy" else rng.randrange(1, 4)):
            say = rng.choice([sessions[name].user, sessions[name].assistant])
            say(f"words {rng.random()}")


def without_ids(drawers):
    return [drawer | {key: bool(drawer[key]) for key in ("supersedes", "superseded_by")} for drawer in essence(drawers)]


def mine_elsewhere(home, source, folder, setting, value):
    """Mine with another setting into a palace of its own, and return the result, all its drawers and its texts."""
    with Castle(home.path / setting, environ=home.environ | {f"MEMCASTLE_MINING_{setting}": value}) as castle:
        result = castle.mine(source, folder).result
        drawers = drawers_in(castle.export(include_historical=True))
        return result, drawers, sorted(drawer["content"] for drawer in drawers_in(castle.export()))


def mine_every_way(home, source, folder):
    """Mine in several sandboxes, in one, and without tasks. Compare them, and return the first result."""
    result = home.mine(source, folder)
    in_one, drawers, _ = mine_elsewhere(home, source, folder, "SOURCE_PROCESSES", "1")
    assert without_ids(home.drawers(historical=True)) == without_ids(drawers)
    assert [result[name] for name in COUNTS] == [in_one[name] for name in COUNTS]
    # Without tasks the pages end elsewhere, and of two revisions in one page the first leaves no history.
    _, _, texts = mine_elsewhere(home, source, folder, "MAX_DOCUMENTS", "1000000")
    assert sorted(home.texts()) == texts
    return result


@pytest.fixture(autouse=True)
def a_task_for_each_file(home, monkeypatch):
    home.set(source_processes=3)
    monkeypatch.setattr(tasks, "TASK_BYTES", 1)


@pytest.mark.parametrize("seed", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_forks_copies_and_resumed_sessions(home, seed):
    home.castle.sources.enable("claude")
    rng = random.Random(seed)
    sessions = {}
    written = {}
    for _ in range(2):
        grow(rng, sessions)
        changed = {name: str(session) for name, session in sessions.items() if str(session) != written.get(name)}
        written |= changed
        result = mine_every_way(home, "claude", home.write(changed, "sessions"))
        assert result["documents"] and result["unchanged"]


@pytest.mark.slow
def test_documents(home):
    home.castle.sources.enable("documents")
    pages = {f"{number}.html": f"<html><body><p>Page {number}</p></body></html>" for number in range(8)}
    result = mine_every_way(home, "documents", home.write(pages | {"4.pdf": "%PDF-1.7 damaged", "5.txt": "other"}))
    assert (result["documents"], result["skipped"]) == (8, 2)
