import json

import pytest

from support.daemon import eventually
from support.home import fails


def test_mine_watch_mines_now_and_a_daemon_mines_what_is_saved_later(home, daemon):
    home.write({"a.md": "first", "b.txt": "left out"}, "My Notes")
    status, out, said = home.run("mine", "My Notes", "include=*.md", "--watch")
    [trigger] = json.loads(out)["triggers"]
    assert (status, trigger["name"], trigger["status"]) == (0, "my-notes-watch", "active")
    assert "memcastle daemon start" in said
    assert home.texts() == ["first"]
    home.castle.triggers.set("my-notes-watch", settings={"debounce": "100ms"})
    daemon()
    home.write({"c.md": "second"}, "My Notes")
    assert eventually(lambda: home.texts()[1:]) == ["second"]


def test_mine_every_changes_the_miner_and_the_trigger_that_are_there(home, config):
    folder = home.write({"a.md": "text"})
    config.write_text('[[miners]]\nname = "old"\nsource = "directory"\nlocator = "~/project/"\n')
    home.castle.keep_fresh("directory", folder, every="1h")
    job = home.json("mine", folder, "--every", "5m", "--detach")
    assert (job["status"], job["kind"]["miner"], home.texts()) == ("queued", "old", [])
    assert [(each.name, each.settings) for each in home.castle.triggers.list()] == [("old-poll", {"every": "5m"})]


def test_folders_of_one_name_get_a_miner_each(home):
    folders = [home.write({}, under) for under in ("a/notes", "b/notes", "日本")]
    saved = [home.castle.keep_fresh("directory", each, watch=True)[0] for each in folders]
    assert [each.miner for each in saved] == ["notes", "notes-2", "directory"]


@pytest.mark.parametrize(
    ("words", "when", "code"),
    [
        (("directory", "~/notes", {"exclude": "x"}), {"watch": True, "every": "5"}, "trigger::invalid"),
        (("directory", "~/notes", {"include": "*"}), {"watch": True}, "miner::scope_broadened"),
        (("directory", "~/missing"), {"watch": True}, "input::invalid"),
        (("directory", "~/notes"), {}, "input::invalid"),
        (("github", "acme/rocket"), {"watch": True, "every": "1h"}, "trigger::not_activatable"),
        (("slack", "~/notes"), {"every": "1h"}, "source::not_enabled"),
    ],
)
def test_all_is_saved_or_nothing(home, config, notes, words, when, code):
    home.castle.sources.enable("github")
    home.castle.miners.set("notes", options={"include": "*.md"})
    before = config.read_text()
    with fails(code):
        home.castle.keep_fresh(*words, **when)
    assert config.read_text() == before


@pytest.mark.parametrize(("flag", "code"), [("--dry-run", "cli::usage"), ("--mode=read_only", "mode::forbidden")])
def test_a_run_that_may_not_write_saves_no_miner(home, config, flag, code):
    assert home.error("mine", home.write({}), "--watch", flag)["code"] == code
    assert config.read_text() == ""
