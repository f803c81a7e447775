import json
import shutil

import pytest

from support.home import fails
from support.registry import agree


def test_a_miner_is_saved_with_whole_paths_and_runs_with_its_options(home, config):
    folder = home.write({"a.md": "the valve", "b.txt": "the pump"}, "notes")
    words = ("--source", "directory", "--locator", "notes", "--option", 'include=["*.md"]')
    saved = home.json("miner", "set", "notes", *words, "--wing", "work")
    assert (saved["created"], saved["miner"]["locator"]) == (True, str(folder))
    assert home.json("miner", "run", "notes", cwd="/")["status"] == "completed"
    assert [hit.drawer.content for hit in home.castle.search("the", wing="work")] == ["the valve"]
    shown = home.terminal("miner", "get", "notes")[1]
    assert shown.startswith("Miner ")
    assert "it holds 1 document" in shown
    assert not home.castle.miners.set("notes", wing="work").changed


def test_each_folder_of_a_selecting_path_option_is_made_whole(home):
    saved = home.json("miner", "set", "c", "--source", "claude", "--disabled", "--option", "dir=a, ~/b")
    assert saved["miner"]["options"] == {"dir": f"{home.path}/a,{home.path}/b"}


@pytest.mark.parametrize(
    ("name", "given", "code", "said"),
    [
        ("new", {}, "miner::invalid", "needs --source"),
        ("New", {"source": "github"}, "miner::invalid", "a-z"),
        ("reload", {"source": "github"}, "miner::invalid", "reload"),
        ("new", {"source": "gihub"}, "source::not_found", "gihub"),
        ("new", {"source": "directory"}, "miner::invalid", "absolute path"),
        ("notes", {"locator": "~/missing"}, "input::invalid", "does not exist"),
        ("notes", {"locator": "~/.config/memcastle"}, "source::permission_denied", "own files"),
        ("notes", {"wing": "a/b"}, "palace::path_invalid", "/"),
        ("notes", {"wing": "\udcff"}, "miner::invalid", "wing"),
        ("notes", {"options": {"inclde": "x"}}, "input::invalid", "no option"),
        ("notes", {"options": {"since": "soon"}}, "input::invalid", "not a date"),
        ("notes", {"options": {"token": "x"}}, "miner::invalid", "secret"),
        ("notes", {"options": {"include": "ghp_" + "aB3d" * 9}}, "miner::invalid", "secret"),
        ("notes", {"unset": ["source"]}, "miner::invalid", "cannot be unset"),
        ("notes", {"credential": {"type": "env", "name": "A"}}, "credential::unsupported", "takes no"),
    ],
)
def test_a_refused_miner_leaves_the_config_as_it_was(home, config, notes, name, given, code, said):
    before = config.read_text()
    with fails(code, said):
        home.castle.miners.set(name, **given)
    assert config.read_text() == before


def test_a_disabled_miner_may_name_a_missing_source_and_cannot_be_enabled(home, config):
    assert home.castle.miners.set("m", source="later", enabled=False).miner.state == "disabled"
    with fails("source::not_found"):
        home.castle.miners.enable("m")


def test_a_miner_runs_only_while_it_is_enabled(home, notes):
    home.castle.miners.disable("notes")
    with fails("miner::disabled"):
        home.castle.miners.run("notes")
    home.castle.miners.enable("notes")
    assert home.castle.miners.run("notes").result["documents"] == 2


def test_enabling_a_miner_that_could_send_its_folder_away_needs_a_yes(home, publisher):
    manifest = '[permissions]\nprocess = ["true"]\n[permissions.filesystem]\nread = ["locator"]'
    home.castle.packages.install(str(publisher.project("1.0.0", manifest)), consent=agree, enable=True)
    home.castle.miners.set("m", source="demo", locator=str(home.write({})), enabled=False)
    with fails("source::consent_required"):
        home.castle.miners.enable("m")
    assert home.json("miner", "enable", "m", "--yes")["state"] == "ready"


def test_removing_a_miner_takes_its_triggers_and_leaves_what_it_filed(home, notes):
    castle = home.castle
    castle.miners.set("other", source="github")
    for name in ("notes", "other"):
        castle.triggers.set(name, miner=name, type="poll", settings={"every": "1h"})
    castle.miners.run("notes")
    assert home.error("miner", "remove", "notes")["code"] == "cli::confirmation_required"
    assert home.json("miner", "remove", "notes", "--yes")["triggers"] == ["notes"]
    assert [each.name for each in (*castle.miners.list(), *castle.triggers.list())] == ["other"] * 2
    assert len(home.texts()) == 2
    with fails("miner::not_found"):
        castle.miners.remove("notes")


def test_running_all_passes_over_the_disabled_and_goes_on_after_a_failure(home, notes):
    for name, enabled in (("off", False), ("last", True)):
        folder = home.write({"a.md": name}, name)
        home.castle.miners.set(name, source="directory", locator=str(folder), enabled=enabled)
    shutil.rmtree(notes)
    status, out, _ = home.run("miner", "run", "--all")
    assert [(each["miner"], each.get("code")) for each in json.loads(out)] == [
        ("notes", "memcastle::miner::not_runnable"),
        ("last", None),
    ]
    assert (status, home.texts()) == (1, ["last"])
    home.castle.miners.disable("notes")
    assert [each["job"]["status"] for each in home.json("miner", "run", "--all", "--detach")] == ["queued"]
    assert home.error("miner", "run", "last", "--all")["code"] == "cli::usage"
