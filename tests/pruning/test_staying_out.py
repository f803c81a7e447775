"""What was pruned is not mined again until it changes or is let back in, wherever the palace goes."""

from contextlib import closing

import pytest

from support import transcripts
from support.backends import use_shelf
from support.home import Home, essence, fails
from support.pruning import old_files, prune
from support.transcripts import Claude, Codex


def last_line(text):
    return text.strip().splitlines()[-1]


def counts(reconciliation):
    return {status: number for status, number in reconciliation.counts().items() if number}


def test_a_pruned_file_stays_out_until_it_is_edited_or_undone(home, either_backend):
    folder = old_files(home, {"a.txt": "one line\n" * 400, "b.txt": "edited later", "c.txt": "deleted later"})
    before = [drawer for drawer in essence(home.drawers()) if drawer["source"]["uri"].endswith("a.txt")]
    prune(home, older_than="180d")
    assert (home.castle.sources.mined()[0].documents, home.castle.forgetting.tombstones()) == (0, [])
    (folder / "b.txt").touch()
    assert home.mine(folder, full=True)["unchanged"] == 3
    home.set(chunk_chars=1000)
    assert home.mine(folder, wing="elsewhere")["created"] == 0
    del home.environ["MEMCASTLE_MINING_CHUNK_CHARS"]

    (folder / "c.txt").unlink()
    home.write({"b.txt": "edited now"})
    assert counts(home.castle.reconcile("directory", folder)) == {"pruned": 1, "stale": 1}
    home.mine(folder, wing="project")
    assert home.texts(historical=True) == ["edited now"]

    assert home.castle.pruning.undo(dry_run=True) == home.castle.pruning.undo()
    assert counts(home.castle.reconcile("directory", folder)) == {"filed": 1, "missing": 1}
    home.mine(folder)
    assert [drawer for drawer in essence(home.drawers()) if drawer["content"] != "edited now"] == before


def test_a_pruned_session_goes_on_with_its_new_turns_alone(home):
    session = Claude().user("first").assistant("one").call("Bash", command="ls").user("second").assistant("two")
    files = {"s1.jsonl": session, "s2.jsonl": session.fork("s2").user("aside")}
    transcripts.mine(home, "claude", files)
    transcripts.mine(home, "codex", {"rollout-1.jsonl": Codex().user("elsewhere")})
    before = home.texts()
    prune(home, older_than="2026-04")

    session.user("third").assistant("three")
    transcripts.mine(home, "claude", files)
    home.mine("claude", home.path / "claude/s1.jsonl")  # As a hook does.
    home.mine("claude", home.path / "claude", full=True)
    transcripts.mine(home, "claude", files, tools="true")
    (new,) = home.texts(historical=True)
    assert "third" in new
    assert counts(home.castle.reconcile("claude", home.path / "claude")) == {"filed": 1, "pruned": 3}
    assert home.castle.threads.read("s1").thread.documents == 1

    assert home.castle.pruning.undo(sources="claude").sources == {"claude": 3}
    home.mine("claude", home.path / "claude")
    home.mine("codex", home.path / "codex", full=True)
    assert home.texts() == sorted([new, *(text for text in before if "elsewhere" not in text)])


@pytest.mark.slow
def test_a_pruned_issue_gets_only_its_new_comments_until_the_undo(home, github):
    rocket = github.repository()
    issue = rocket.issue("The valve leaks", "opening")
    rocket.comment(issue, "old comment")
    home.mine("github", "acme/rocket")
    prune(home, sources="github")
    rocket.comment(issue, "new comment")
    home.mine("github", "acme/rocket")
    home.mine("github", "acme/rocket", full=True)
    assert [last_line(text) for text in home.texts(historical=True)] == ["new comment"]
    home.castle.pruning.undo()
    home.mine("github", "acme/rocket")
    assert {last_line(text) for text in home.texts()} > {"opening", "old comment", "new comment"}


def test_pruning_and_forgetting_are_undone_apart(home):
    secret = Claude("s1").user("harmless").user("the code of the vault is nine nine one")
    files = {"s1.jsonl": secret, "s2.jsonl": Claude("s2").user("pruned, and then forgotten")}
    transcripts.mine(home, "claude", files)
    castle = home.castle
    castle.forgetting.forget(castle.search("vault")[0].drawer.id)
    prune(home, sources="claude")
    with fails("forget::not_found"):
        castle.forgetting.undo("s2")
    assert castle.forgetting.forget("s2").documents == 1
    assert len(castle.forgetting.tombstones()) == 2

    assert castle.pruning.undo().documents == 1
    home.mine("claude", home.path / "claude")
    assert [last_line(text) for text in home.texts(historical=True)] == ["harmless"]
    prune(home, sources="claude")
    castle.forgetting.undo("s2")
    home.mine("claude", home.path / "claude")
    assert [last_line(text) for text in home.texts(historical=True)] == ["pruned, and then forgotten"]


def test_an_export_and_a_move_carry_what_is_pruned(home, tmp_path, cache):
    folder = old_files(home, {"a.txt": "pruned"})
    prune(home, older_than="1y")
    moved = folder.rename(home.path / "moved")
    with closing(Home(tmp_path / "other", cache)) as other:
        other.castle.import_(list(home.castle.export()))
        other.castle.move(str(folder), str(moved))
        assert other.mine(moved, full=True)["created"] == 0
        assert other.castle.pruning.undo().documents == 1
        assert other.mine(moved)["created"] == 1


@pytest.mark.slow
def test_a_backup_restores_mined_text_after_an_undo_and_never_a_replaced_note(home):
    old_files(home, {"a.txt": "the only copy"})
    note = home.castle.note("wrong").drawer
    backup = list(home.castle.export(include_historical=True))
    home.castle.drawers.supersede(note.id, "right")
    prune(home, sources="directory")
    prune(home, history=True)
    assert home.castle.import_(backup).warnings == ["2 of its drawers were left out, since they have been pruned here"]
    home.castle.pruning.undo()
    home.castle.import_(backup)
    assert home.texts(historical=True) == ["right", "the only copy"]


@pytest.mark.slow
def test_a_backend_without_the_part_refuses_to_prune_and_mines_what_was(home, monkeypatch):
    folder = old_files(home, {"a.txt": "pruned"})
    prune(home, older_than="1y")
    export = list(home.castle.export(include_historical=True))
    use_shelf(home, monkeypatch)
    with fails("store::unsupported"):
        prune(home, older_than="1y")
    assert "pruned" in home.castle.import_(export).warnings[0]
    assert home.mine(folder, full=True)["created"] == 1
