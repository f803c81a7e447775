"""Asking by time, file, command and branch."""

import pytest

from support.backends import use_shelf
from support.home import fails
from support.transcripts import Claude, mine


@pytest.fixture
def checkout(home):
    """A repository with a worktree, and one conversation about it and one about another project."""
    top = home.write({".git/worktrees/fix/HEAD": "", "src/engine.py": "valve = 1", "engine.py": "valve = 2"}, "rocket")
    home.write({".git": f"gitdir: {top}/.git/worktrees/fix"}, "elsewhere")
    ours = Claude("ours", cwd=str(top), gitBranch="fix-valve").user("mend the valve")
    ours.call("Edit", file_path=f"{top}/src/engine.py").call("Bash", command="pytest -k valve").assistant("Mended.")
    theirs = Claude("theirs", cwd="/gone/kiln").user("which valve?")
    theirs.call("Read", file_path="/gone/kiln/src/engine.py").assistant("That one.")
    mine(home, "claude", {"ours.jsonl": ours, "theirs.jsonl": theirs})
    home.mine(top)
    return top


def found(castle, **filters):
    return {hit.drawer.name or hit.drawer.source.origin.thread for hit in castle.search("valve", **filters)}


def test_a_file_is_found_however_it_is_typed(home, either_backend, checkout, monkeypatch):
    castle = home.castle
    for typed in ("src/engine.py", "SRC\\Engine.py", "src/engine.py:12", "./src/engine.py"):
        monkeypatch.chdir(home.path)
        assert found(castle, file=typed) == {"ours", "theirs", "src/engine.py"}
    assert found(castle, file="engine.py") == {"ours", "theirs", "src/engine.py", "engine.py"}
    monkeypatch.chdir(checkout / "src")
    worktrees = ["~/elsewhere/src/engine.py", "/gone/rocket/.claude/worktrees/old/src/engine.py"]
    for typed in ("./engine.py", "../src/engine.py", f"{checkout}/src/engine.py", *worktrees):
        assert found(castle, file=typed) == {"ours", "src/engine.py"}, typed
    assert found(castle, file="/gone/kiln/src/engine.py") == {"theirs"}
    assert "no file or folder 'gine.py'" in castle.search("valve", file="gine.py").notices[0]
    with fails("input::invalid", "empty"):
        castle.search("valve", file=" ")

    assert found(castle, command="pytest -k") == found(castle, branch="fix-valve") == {"ours"}
    assert "no conversation ran" in castle.search("valve", command="cargo").notices[0]


def test_a_folder_stands_for_its_files(home, either_backend, checkout, monkeypatch):
    castle = home.castle
    monkeypatch.chdir(checkout)
    for typed in ("src/", "src"):
        assert found(castle, file=typed) == {"ours", "theirs", "src/engine.py"}
    for typed in ("./src/", f"{checkout}/src", "~/elsewhere/src/"):
        assert found(castle, file=typed) == {"ours", "src/engine.py"}, typed
    assert len(castle.threads.timeline(file="src/")) == 3
    assert not found(castle, file="sr/") and not found(castle, file="/a" * 1000)


def test_since_and_before_are_in_the_users_zone(home):
    mine(home, "claude", {"a.jsonl": Claude().user("the valve").assistant("Yes.")})  # On 1 March, at 09:00 in UTC.
    for zone, day in (("Pacific/Honolulu", "2026-02-28"), ("Europe/Berlin", "2026-03-01")):
        home.environ["TZ"] = zone
        hits = home.json("search", "valve", "--since", day, "--before", f"{day} 23:59", start_new_session=True)
        assert len(hits) == 1
    castle = home.castle
    assert not castle.search("valve", happened_since="2026-04")
    assert not castle.search("valve", happened_before="february 2026")
    with fails("input::invalid", "not earlier"):
        castle.search("valve", happened_since="today", happened_before="today")


def test_a_backend_of_version_1_refuses_what_it_would_pass_over(home, monkeypatch):
    use_shelf(home, monkeypatch)
    castle = home.castle
    note = castle.note("the valve", wing="notes").drawer
    assert castle.search("valve")[0].drawer.short_id == note.id[-7:]
    for name in ("happened_since", "happened_before", "file", "command", "branch"):
        with fails("store::unsupported", name):
            castle.search("valve", **{name: "2026"})
    with fails("store::unsupported", "short id"):
        castle.drawers.get(note.short_id)
