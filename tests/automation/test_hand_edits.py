import json

from support.daemon import eventually
from support.home import fails

SCHEDULE = '[[triggers]]\nname = "{}"\nminer = "notes"\ntype = "schedule"\nenabled = true\ncron = "{}"\n'
POLL = '[[triggers]]\nname = "often"\nminer = "notes"\ntype = "poll"\nenabled = true\nevery = "1s"\n'


def save(config, text):
    """As editors do."""
    config.with_suffix(".new").write_text(text)
    config.with_suffix(".new").replace(config)


def test_a_daemon_takes_up_a_good_edit_and_works_on_through_a_bad_one(home, config, notes, daemon):
    running = daemon()
    save(config, good := config.read_text() + POLL)
    assert eventually(home.texts) == ["the pump", "the valve"]
    assert home.json("trigger", "reload")["added"] == ["often"]
    save(config, good + "[[miners\n")
    status, out, _ = home.run("status")
    [problem] = json.loads(out)["problems"]
    assert status == 1
    assert f"{config}:{good.count(chr(10)) + 1}:" in problem["summary"]
    assert "last good config" in problem["summary"]
    home.write({"c.md": "the boiler"}, "notes")
    eventually(lambda: running.api.get("/status").json()["drawer_count"] == 3)
    save(config, good)
    assert home.json("status")["problems"] == []


def test_a_bad_schedule_at_the_start_stops_only_its_own_trigger(home, config, notes):
    save(config, config.read_text() + SCHEDULE.format("bad", "61 * * * *") + POLL)
    castle = home.castle
    assert [each.status for each in castle.triggers.list()] == ["unavailable", "active"]
    assert f"{config}:5: the trigger bad" in home.error("trigger", "reload")["error"]
    assert castle.miners.set("notes", wing="work").changed
    assert castle.triggers.set("bad", settings={"cron": "1 * * * *"}).trigger.status == "active"


def test_a_new_bad_schedule_keeps_the_last_good_config_and_blocks_other_edits(home, config, notes):
    castle = home.castle
    save(config, edited := config.read_text() + POLL + SCHEDULE.format("bad", "61 * * * *"))
    overview = castle.triggers.overview()
    assert overview["triggers"] == []
    assert "the trigger bad" in overview["error"]
    with fails("miner::config_file", "the trigger bad"):
        castle.miners.set("hub", source="github")
    assert config.read_text() == edited
    castle.triggers.set("bad", settings={"cron": "1 * * * *"})
    assert (castle.config_error, len(castle.triggers.list())) == (None, 2)


def test_a_reload_says_once_what_the_last_edit_changed_and_broadened(home, config, notes):
    castle = home.castle
    save(config, config.read_text().replace(str(notes), "~") + "enabled = false\n" + POLL)
    miners = castle.miners.reload()
    assert miners.changed == miners.broadened == miners.disabled == ["notes"]
    assert castle.triggers.reload().added == ["often"]
    assert castle.miners.reload().changed == []
