"""A folder that has moved is filed once, with its ids, its history and its tombstones."""

import json
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memcastle.model.moves import Move
from support.home import Home, Listener, fails, skips

FILES = {"a.txt": "The valve sticks.", "docs/b.txt": "The pump is new.", "secret.txt": "The safe opens with a key."}


@pytest.fixture
def moved(home):
    """`project` was mined, edited and mined again, lost a file to `forget`, and is now `other`."""
    folder = home.write(FILES | {"a.txt": "The valve leaks."})
    home.mine(folder)
    home.mine(home.write(FILES))
    home.castle.forgetting.forget(str(folder / "secret.txt"))
    return folder, folder.rename(home.path / "other")


def ids(home):
    return {drawer["id"] for drawer in home.drawers(historical=True)}


def assert_sound_and_without(home, old):
    assert f"{old}" not in json.dumps(list(home.castle.export(include_historical=True)))
    assert {finding["status"] for finding in home.castle.audit().result["findings"]} == {"ok"}


def vanished(home):
    return [finding for finding in home.castle.doctor() if finding.check == "vanished_folder"]


@pytest.mark.usefixtures("either_backend")
def test_after_a_move_a_mine_creates_nothing_and_what_was_forgotten_stays_so(home, moved):
    old, new = moved
    before = ids(home)
    assert f"memcastle move {old} NEW" in vanished(home)[0].remediation
    assert home.json("move", old, new, "--dry-run")["documents"] == 3
    assert vanished(home)
    assert home.json("move", "project/", "./other")["documents"] == 3
    result = home.mine(new)
    assert (result["created"], result["warnings"], skips(result)) == (0, [], {"forgotten": 1})
    assert (ids(home), vanished(home)) == (before, [])
    assert home.castle.search("valve", project="other")[0].drawer.source.uri == f"{new}/a.txt"
    assert_sound_and_without(home, old)
    assert home.castle.forgetting.undo(f"{new}/secret.txt") == 1


@pytest.mark.usefixtures("either_backend")
def test_a_script_is_warned_and_the_command_then_mends_what_was_filed_twice(home, moved):
    old, new = moved
    before = ids(home)
    (new / "docs/b.txt").write_text("The pump is old.")
    (warning,) = home.json("mine", new, "--yes")["result"]["warnings"]
    assert f"`memcastle move {old} {new}`" in warning
    assert home.json("move", old, new)["merged"] == 3
    assert home.texts() == ["The pump is old.", "The valve sticks."]
    assert len(ids(home) - before) == 1
    assert before < ids(home)
    assert b"safe opens" not in home.palace_bytes()
    assert home.mine(new)["created"] == 0
    assert_sound_and_without(home, old)


def test_a_forgotten_part_that_was_filed_again_is_erased_by_the_move(home):
    home.set(chunk_chars=200)
    parts = [f"{word} " + " ".join(f"{word}{number}" for number in range(18)) for word in ("alpha", "bravo", "delta")]
    old = home.write({"a.txt": "\n\n".join(parts)})
    home.mine(old)
    home.castle.forgetting.forget(home.castle.search("bravo")[0].drawer.id)
    new = old.rename(home.path / "other")
    home.mine(new)
    home.castle.move(old, new)
    home.mine(new)
    assert [text[:5] for text in home.texts()] == ["alpha", "delta"]
    assert b"bravo" not in home.palace_bytes()


def test_a_person_is_offered_the_move_before_anything_is_filed_twice(home, moved):
    old, new = moved
    status, shown = home.terminal("mine", new, typed="y\n")
    assert (status, "Move them here" in shown) == (0, True)
    assert home.texts() == ["The pump is new.", "The valve sticks."]
    assert_sound_and_without(home, old)


def test_an_unrelated_folder_or_a_copy_is_not_taken_for_a_moved_one(home, moved):
    old, new = moved
    listener = Listener(answer=True)
    home.mine(home.write({"a.txt": "Only one name is the same.", "c.txt": "More."}, "unrelated"), observer=listener)
    shutil.copytree(new, old)
    home.mine(new, observer=listener)
    assert listener.questions == []


def test_miners_triggers_notes_and_links_follow(home):
    old = home.write({"a.md": "See [[b]].", "b.md": "The pump is new."})
    castle = home.castle
    castle.sources.enable("markdown")
    castle.sources.enable("claude")
    home.write({}, ".claude/projects")
    castle.miners.set("vault", source="markdown", locator="~/project")
    castle.miners.set("talk", source="claude", options={"exclude_dir": str(old)})
    castle.triggers.set("edits", miner="vault", type="watch", settings={"path": str(old)})
    castle.miners.run("vault")
    note = castle.note("A note.", folder=old).drawer
    new = old.rename(home.path / "other")
    old.symlink_to(new)
    moved = castle.move(old, new)
    assert (moved.miners, moved.triggers, moved.notes) == (["vault", "talk"], ["edits"], 1)
    config = (home.path / ".config/memcastle/config.toml").read_text()
    assert (config.count(f'"{new}"'), config.count(f'"{old},{new}"')) == (2, 1)
    assert castle.miners.run("vault").result["created"] == 0
    assert (castle.drawers.get(note.id).project, castle.drawers.get(note.id).source.uri) == ("other", str(new))
    assert_sound_and_without(home, old)


@pytest.mark.parametrize(("destination", "mined"), [("project/manual", "project"), ("manual", "manual")])
def test_a_subfolder_moves_within_its_project_or_out_of_it(home, destination, mined):
    home.mine(home.write(FILES))
    before = ids(home)
    old = home.path / "project/docs"
    home.castle.move(old, old.rename(home.path / destination))
    assert home.mine(home.path / mined)["created"] == home.mine(home.path / "project")["retired"] == 0
    drawer = home.castle.search("pump")[0].drawer
    assert (ids(home), drawer.wing_name, "docs" in drawer.name) == (before, mined, False)


@pytest.mark.parametrize("has_mined_here", [False, True])
def test_an_export_moves_to_another_home_on_another_computer(home, tmp_path, cache, has_mined_here):
    old = home.write(FILES)
    home.mine(old)
    other = Home(tmp_path.resolve() / "elsewhere", cache)
    other.environ["MEMCASTLE_STORE_MACHINE"] = "laptop"
    if has_mined_here:
        other.mine(other.write({"c.txt": "Mined before the import."}, "first"))
    other.castle.import_(home.castle.export(include_historical=True))
    new = other.write(FILES)
    shutil.rmtree(old)
    other.castle.move(home.path, other.path)
    assert other.mine(new)["created"] == 0
    assert_sound_and_without(other, home.path)
    other.close()


def test_the_folder_that_it_was_moved_into_is_not_taken_for_its_new_path(home, moved):
    old, other = moved
    work = home.write({}, "work")
    new = other.rename(work / "project")
    assert f"memcastle move {old} {new}`" in home.error("move", old, work)["help"]
    (work / "a.txt").touch()
    assert f"{work}/a.txt`" in home.error("move", old / "a.txt", work)["help"]


def test_a_move_into_a_mined_folder_is_noticed_once(home, moved):
    old, other = moved
    home.mine(work := home.write({"c.txt": "More."}, "work"))
    other.rename(work / "project")
    assert f"`memcastle move {old} {work}/project`" in home.mine(work)["warnings"][0]
    assert home.mine(work)["warnings"] == []


@pytest.mark.usefixtures("either_backend")
def test_an_export_from_before_the_move_brings_nothing_back(home):
    old = home.write(FILES)
    home.mine(old)
    backup = list(home.castle.export(include_historical=True))
    home.castle.forgetting.forget(str(old / "secret.txt"))
    home.castle.move(old, old.rename(home.path / "other"))
    imported = home.castle.import_(backup)
    assert (imported.documents, imported.drawers, imported.kept) == (0, 0, 2)
    assert home.castle.forgetting.forget("other", project=True).documents == 2


def test_a_merge_that_erases_or_joins_two_living_folders_needs_a_yes(home, moved):
    old, new = moved
    home.mine(new)
    home.write(FILES)
    assert "still there" in home.error("move", old, new)["error"]
    home.castle.forgetting.forget(str(new / "a.txt"))
    assert home.error("move", old, new)["code"] == "move::merge_refused"
    assert "The valve sticks." in home.texts()
    assert home.json("move", old, new, "--yes")["erased"] == 1
    assert home.texts(historical=True) == ["The pump is new."]


def test_a_merge_keeps_what_was_corrected_or_deleted_by_hand(home, moved):
    old, new = moved
    castle = home.castle
    castle.drawers.supersede(castle.search("valve")[0].drawer.id, "The valve is mended.")
    castle.drawers.delete(castle.search("pump")[0].drawer.id)
    home.mine(new)
    castle.move(old, new)
    assert home.texts() == ["The valve is mended."]


def test_a_move_that_makes_no_sense_changes_nothing(home, moved):
    old, new = moved
    before = home.drawers(historical=True)
    with fails("move::not_found"):
        home.castle.move(home.path / "proj", new)
    with fails("input::invalid", "does not exist"):
        home.castle.move(old, home.path / "typo")
    (old / "inner").mkdir(parents=True)
    with fails("input::invalid", "both the old and the new"):
        home.castle.move(old, old)
    with fails("input::invalid", "lies inside"):
        home.castle.move(old, old / "inner")
    assert home.drawers(historical=True) == before


@given(st.recursive(st.text("/ab"), lambda inner: st.lists(inner) | st.dictionaries(st.text("/ab"), inner)))
def test_moving_there_and_back_restores_every_path(value):
    there, back = Move("/a", "/x/y", "", ""), Move("/x/y", "/a", "", "")
    assert back.apply(there.apply(value)) == value
    assert there.apply("/ab") == "/ab"


def test_a_move_that_was_cut_short_before_the_consents_is_finished_by_the_next(home, moved):
    old, new = moved
    castle = home.castle
    castle.move(old, new)
    with castle._context.catalog.editing("markdown") as record:
        record["folders"] = [str(old)]
    assert castle.move(old, new).documents == 0
    assert castle._context.catalog.record("markdown")["folders"] == [str(new)]
    with fails("move::not_found"):
        castle.move(old, new)
