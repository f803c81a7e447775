"""What `prune` takes, what it protects, and what it warns of."""

import json
import os
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memcastle.model.prune_rules import judge
from memcastle.model.pruning import HeldDocument, HeldDrawer, HeldThread, PruneCriteria
from support import transcripts
from support.home import fails
from support.pruning import old_files, prune
from support.transcripts import Claude


def threads_by_reason(groups):
    return {reason: group.threads for reason, group in groups.items()}


def id_of(home, text):
    (id,) = (drawer["id"] for drawer in home.drawers() if text in drawer["content"])
    return id


def test_a_thread_is_as_old_as_its_last_change_and_every_criterion_must_hold(home):
    folder = old_files(home, {"old.txt": "old", "edited.txt": "first draft"})
    home.write({"edited.txt": "second draft"})
    home.mine(folder)
    going_on = Claude("s1").user("begun long ago").assistant("yes")
    going_on.user("asked today", timestamp=datetime.now(UTC).isoformat())
    sessions = {"s1.jsonl": going_on, "s2.jsonl": Claude("s2").user("ended"), "s3.jsonl": Claude("s3", cwd="/kiln")}
    sessions["s3.jsonl"].user("fired")
    transcripts.mine(home, "claude", sessions)

    def would_take(**criteria):
        report = home.castle.pruning.preview(**criteria).report
        return sorted(example.title for group in report.sources.values() for example in group.examples)

    assert would_take(older_than="2026-03-02") == ["ended", "fired", "old.txt"]
    assert would_take(older_than="2026-03-01") == ["old.txt"]
    assert would_take(older_than="2026-03-02", sources=" Claude") == ["ended", "fired"]
    assert would_take(older_than="2026-03-02", project="ROCKET") == ["ended"]
    assert would_take(history=True) == ["edited.txt"]
    assert would_take(history=True, older_than="1d") == []
    assert prune(home, history=True).drawers == 1
    assert {"second draft", "old"} <= set(home.texts()) == set(home.texts(historical=True))


def test_pins_corrections_and_current_notes_survive_a_prune_of_everything(home, either_backend):
    names = "plain pinned typed linked retracted superseded deleted rated".split()
    old_files(home, {f"{name}.txt": f"{name} file" for name in names})
    castle = home.castle
    memories = castle.memories
    memories.set(id_of(home, "pinned"), pinned=True)
    memories.set(id_of(home, "typed"), type="decision")
    memories.set(id_of(home, "rated"), importance=0.9)
    memories.retract(id_of(home, "retracted"), reason="untrue")
    memories.supersede(id_of(home, "superseded"), "first mending")
    memories.supersede(id_of(home, "first mending"), "second mending")
    castle.drawers.delete(id_of(home, "deleted"))
    note = castle.note("a note").drawer
    memories.link(note.id, id_of(home, "linked"), "builds-on")
    castle.diary.write("agent", "work", "an entry")
    memories.remember("a trifle", importance=0.1)
    memories.remember("use tabs", type="correction")
    memories.retract(id_of(home, "use tabs"))
    castle.drawers.delete(castle.note("a mistake").drawer.id)
    before = set(home.texts(historical=True))

    result = prune(home, older_than="now")
    assert before - set(home.texts(historical=True)) == {"plain file", "a mistake"}
    assert threads_by_reason(result.protected) == {"pinned": 1, "correction": 5, "note": 5, "importance": 1}
    assert prune(home, history=True).drawers == prune(home, importance_below=0.9).drawers == 0
    assert prune(home, importance_below=1).drawers == 1

    castle.pruning.undo()
    home.mine(home.path / "project", full=True)
    assert {"plain file", "rated file", "second mending"} <= set(home.texts())
    assert {"retracted file", "superseded file"}.isdisjoint(home.texts())


def test_what_other_memory_stores_say_of_their_memories_is_obeyed(home):
    chunks = {
        "low": {"importance": 0.1},
        "high": {"importance": 0.9},
        "pinned": {"importance": 0.1, "pinned": True},
        "correction": {"importance": 0.1, "kind": "correction"},
    }
    shared = {"caller_id": "me", "shareable": True, "pinned": False, "created_at": "2020-01-01T00:00:00Z"}

    def mine_chunks():
        lines = [json.dumps(shared | {"id": name, "content": name} | facts) for name, facts in chunks.items()]
        home.mine("cel", home.write({"chunks.jsonl": "\n".join(lines)}, "cel"))

    notes = {
        "feedback.md": "type: Feedback",
        "nested.md": "metadata:\n  type: feedback",
        "pin.md": "Pinned: yes",
        "worded.md": "importance: high",
        "unrated.md": "pinned: false",
    }
    for source in ("cel", "markdown"):
        home.castle.sources.enable(source)
    mine_chunks()
    home.mine("markdown", home.write({name: f"---\n{head}\n---\n{name}" for name, head in notes.items()}, "vault"))

    by_age = home.castle.pruning.preview(older_than="now").report
    assert (by_age.drawers, threads_by_reason(by_age.protected)) == (1, {"pinned": 2, "correction": 3, "importance": 3})
    assert threads_by_reason(prune(home, importance_below=0.5).sources) == {"cel": 1}
    assert threads_by_reason(prune(home, importance_below=1).sources) == {"cel": 1, "markdown": 1}

    chunks["low"]["pinned"] = True
    chunks["high"]["tier"] = "long_term"
    mine_chunks()
    assert {"low", "high"} & set(home.texts()) == {"low"}


def test_only_what_was_shown_is_taken(home, either_backend):
    folder = old_files(home, {f"{name}.txt": name for name in ("shown", "edited", "pinned", "unpinned")})
    castle = home.castle
    castle.memories.set(id_of(home, "unpinned"), pinned=True)
    plan = castle.pruning.preview(sources="directory")
    home.write({"new.txt": "new", "edited.txt": "edited again"})
    home.mine(folder)
    for drawer in home.drawers():
        if "pinned" in drawer["content"]:
            castle.memories.set(drawer["id"], pinned=drawer["content"] == "pinned")
    result = castle.pruning.prune(plan)
    assert (plan.report.threads, result.threads, result.spared) == (3, 1, 2)
    assert home.texts(historical=True) == ["edited", "edited again", "new", "pinned", "unpinned"]


def test_only_an_untouched_file_on_this_machine_counts_as_another_copy(home, github):
    folder = old_files(home, {f"{name}.txt": name for name in ("safe", "gone", "changed", "removed")})
    (folder / "removed.txt").unlink()
    home.mine(folder)
    (folder / "gone.txt").unlink()
    home.write({"changed.txt": "the time is set back"})
    os.utime(folder / "changed.txt", (0, 0))
    github.repository().issue("An issue", "at a service")
    home.mine("github", "acme/rocket")
    home.castle.drawers.delete(home.castle.drawers.create("work/log/note", "deleted").drawer.id)
    report = home.castle.pruning.preview(older_than="now").report
    named = {risk: {example.title for example in group.examples} for risk, group in report.only_copies.items()}
    at_github = {example.title for example in report.sources["github"].examples}
    assert named == {
        "gone": {"gone.txt"},
        "history": {"removed.txt"},
        "written": {"note"},
        "unknown": {"changed.txt", *at_github},
    }


@pytest.mark.parametrize(
    ("criteria", "code"),
    [
        ({}, "prune::no_criterion"),
        ({"sources": []}, "prune::no_criterion"),
        ({"sources": ""}, "prune::source_not_found"),
        ({"sources": "codex"}, "prune::source_not_found"),
        *(({"project": text}, "input::invalid") for text in ("", " ", "/", "\0")),
        *(({"older_than": text}, "input::invalid") for text in ("", "soon", "180", "3/4/2026", "2999", "-5d")),
        *(({"importance_below": number}, "input::invalid") for number in (0, -1, 50, float("nan"))),
    ],
    ids=repr,
)
def test_a_criterion_that_could_mean_everything_is_refused(home, criteria, code):
    with fails(code):
        home.castle.pruning.preview(**criteria)


TIMES = st.integers(1, 9)
RARELY = st.sampled_from([False] * 5 + [True])
IMPORTANCES = st.sampled_from([None, None, 0.2, 0.5, 1.0])
DRAWERS = st.builds(
    HeldDrawer,
    st.uuids().map(str),
    st.just(1),
    st.just(0),
    st.none() | TIMES,
    RARELY,
    RARELY,
    st.none(),
    IMPORTANCES,
    RARELY,
)
DOCUMENTS = st.builds(
    HeldDocument,
    st.lists(DRAWERS, min_size=1, max_size=2),
    st.none(),
    st.none(),
    metadata=st.just({}),
    changed_at=TIMES,
)
THREADS = st.builds(HeldThread, st.sampled_from([None, "codex"]), st.lists(DOCUMENTS, min_size=1, max_size=2))
CRITERIA = st.builds(PruneCriteria, before=st.none() | TIMES, importance_below=IMPORTANCES, history=st.booleans())


@given(THREADS, CRITERIA)
def test_whatever_goes_is_unprotected_old_enough_and_no_half_of_a_thread(thread, criteria):
    verdict = judge(thread, criteria)
    if verdict is None or verdict.protection:
        return
    assert not any(drawer.is_pinned or drawer.is_correction for drawer in thread.drawers)
    current = [drawer for drawer in verdict.drawers if drawer.valid_to is None]
    if current:
        assert thread.source and not criteria.history and verdict.drawers == thread.drawers
    for drawer in verdict.drawers:
        assert (drawer.valid_to or 0) < (criteria.before or 10)
        assert drawer.importance is None or drawer.importance < criteria.importance_below
