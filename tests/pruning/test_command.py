"""`memcastle prune` asks, shrinks the palace, and survives being held up or killed."""

import signal
import time

import pytest

from memcastle.model import limits
from support.clients import ok, refused
from support.home import fails
from support.prose import paragraphs
from support.pruning import old_files, prune
from support.snapshots import snapshot


def test_it_shows_what_would_go_and_takes_nothing_without_a_yes(home):
    folder = old_files(home, {"gone.txt": "the valve", "kept.txt": "the pump"})
    home.castle.memories.set(home.castle.search("pump")[0].drawer.id, pinned=True)
    (folder / "gone.txt").unlink()
    words = ("prune", "--older-than", "180d")
    assert home.error("prune", "--yes")["code"] == "prune::no_criterion"
    assert home.error("prune", "--undo", "--history")["code"] == "cli::usage"
    assert home.error(*words)["code"] == "cli::confirmation_required"
    report = home.json(*words, "--dry-run", "--yes")
    assert (report["drawers"], report["text_bytes"], report["bytes_after"]) == (1, 9, None)
    status, shown = home.terminal(*words, typed="n\n")
    assert status == 1
    for phrase in ("directory", "Protected", "kept.txt", "the only copy of 1 drawer whose file is gone", "[y/N]"):
        assert phrase in shown
    assert len(home.texts()) == 2

    assert "Pruned 1 drawer of 1 thread" in home.terminal(*words, typed="y\n")[1]
    assert home.json(*words)["drawers"] == 0
    assert home.json("prune", "--undo", "--dry-run") == {"documents": 1, "sources": {"directory": 1}}
    assert "only what the origin still has" in home.terminal("prune", "--undo")[1]


def test_a_note_without_a_name_is_shown_by_an_id_that_opens_it(home):
    memories = home.castle.memories
    id = memories.retract(memories.remember("Wrong.").id).short_id
    assert f"the drawer {id}" in home.terminal("prune", "--history", "--dry-run")[1]


def test_the_palace_shrinks_even_if_a_reader_held_that_up_at_first(home, either_backend, monkeypatch):
    monkeypatch.setattr(limits, "SCRUB_WAIT_SECS", 0.1)
    texts = {f"{number}.txt": paragraphs(number, 150) for number in range(30)}
    # PostgreSQL can cut free pages off the end of a table by itself, so something stays behind them.
    old_files(home, texts)
    home.castle.note("the last row")
    with snapshot(home), fails("prune::unfinished", "has not shrunk"):
        prune(home, older_than="1y")
    assert home.texts() == ["the last row"]
    result = prune(home, older_than="1y")
    assert result.bytes_before - result.bytes_after > sum(map(len, texts.values()))
    if "MEMCASTLE_STORE_URL" not in home.environ:
        assert (home.palace / "palace.db").stat().st_size <= result.bytes_after
    assert [finding for finding in home.castle.doctor() if finding.status == "error"] == []


@pytest.mark.slow
def test_over_rest_it_needs_a_criterion_and_a_dry_run_changes_nothing(home, daemon):
    old_files(home, {"a.txt": "the valve"})
    api = daemon().api
    assert refused(api.post("/prune", json={}))[0] == 400
    for dry_run, left in ((True, ["the valve"]), (False, [])):
        assert ok(api.post("/prune", json={"older_than": "1y", "dry_run": dry_run}))["drawers"] == 1
        assert home.texts() == left
    assert ok(api.post("/prune/undo", json={}))["documents"] == 1


@pytest.mark.slow
def test_a_kill_leaves_each_thread_whole_or_pruned(home, either_backend):
    home.set(chunk_chars=200)
    folder = old_files(home, {f"{number}.txt": paragraphs(number, 30) for number in range(200)})
    castle = home.castle
    all_texts = home.texts()
    seen = set()
    for delay in (0, 0.05, 0.3):
        drawers = castle.wings.get("project").drawers
        with home.start("prune", "--older-than", "1y", "--yes") as pruning:
            while pruning.poll() is None and castle.wings.get("project").drawers == drawers:
                time.sleep(0.002)
            time.sleep(delay)
            pruning.send_signal(signal.SIGKILL)
        seen.add(castle.wings.get("project").drawers)
        assert {finding["status"] for finding in castle.audit().result["findings"]} == {"ok"}
        assert home.mine(folder, full=True)["created"] == 0
        castle.pruning.undo()
        home.mine(folder)
        assert home.texts() == all_texts
    assert seen - {0}, "no kill came in the middle"
