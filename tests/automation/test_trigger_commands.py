import re
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from support.home import fails


def test_a_trigger_fires_only_once_it_is_enabled_and_twice_is_one_run(home, notes):
    words = ("--miner", "notes", "--type", "poll", "--setting", "every=1h")
    assert home.json("trigger", "set", "t", *words)["trigger"]["status"] == "disabled"
    triggers = home.castle.triggers
    with fails("trigger::disabled"):
        triggers.fire("t")
    triggers.enable("t")
    first, second = triggers.fire("t"), triggers.fire("t")
    assert (first.outcome, second.outcome, second.job) == ("queued", "coalesced", first.job)
    home.json("trigger", "remove", "t", "--yes")
    assert triggers.set("t", miner="notes", type="watch").trigger.fired == 0


@pytest.mark.parametrize(
    ("type", "good", "bad", "said"),
    [
        ("schedule", {"cron": "30 7 * * mon-fri"}, {"cron": "61 7 * * *"}, "out of range"),
        ("schedule", {"cron": "@daily"}, {"cron": "* * * * * *"}, "five fields"),
        ("schedule", {"cron": "0 0 29 2 *"}, {"cron": "0 0 30 2 *"}, "never comes"),
        ("schedule", {"cron": "@daily", "timezone": "asia/tokyo"}, {"timezone": "Tokyo"}, "zone"),
        ("schedule", {"cron": "@daily"}, {"every": "1h"}, "exactly one"),
        ("schedule", {"every": "2d", "at": "7:30"}, {"at": "25:00"}, "time of day"),
        ("schedule", {"every": "1d", "at": "07:30"}, {"every": "6h"}, "whole days"),
        ("poll", {"every": "1s"}, {"every": "500ms"}, "from 1s"),
        ("poll", {"every": "5m"}, {"every": "5"}, "a unit"),
        ("poll", {"every": "5m"}, {"evry": "5m"}, "the keys are"),
        ("poll", {"every": "5m"}, {"miner": "other"}, "not a setting"),
        ("watch", {"debounce": "1h"}, {"debounce": "2h"}, "to 1h"),
        ("watch", {"path": "~/notes"}, {"path": ""}, "absolute"),
        ("watch", {"recursive": False}, {"recursive": [1]}, "true or false"),
        ("webhook", {"header": "X-Proof"}, {"header": "a b"}, "HTTP header"),
    ],
)
def test_a_bad_setting_is_refused_and_the_good_one_stays(home, config, notes, type, good, bad, said):
    home.castle.triggers.set("t", miner="notes", type=type, settings=good)
    before = config.read_text()
    with fails("trigger::invalid", said):
        home.castle.triggers.set("t", settings=bad)
    assert config.read_text() == before


def test_another_type_starts_without_the_old_settings(home, notes):
    home.castle.triggers.set("t", miner="notes", type="poll", settings={"every": "1h"}, enabled=True)
    changed = home.castle.triggers.set("t", type="watch").trigger
    assert (changed.settings, changed.status) == ({}, "active")


def test_a_trigger_is_enabled_only_if_it_could_fire_and_can_always_be_disabled(home, notes):
    triggers = home.castle.triggers
    with fails("miner::not_found"):
        triggers.set("t", miner="nobody", type="watch")
    with fails("trigger::not_activatable", "needs a secret"):
        triggers.set("t", miner="notes", type="webhook", enabled=True)
    triggers.set("t", miner="notes", type="watch", settings={"path": "~/later"})
    with fails("trigger::not_activatable", "does not exist"):
        triggers.enable("t")
    folder = home.write({}, "later")
    assert triggers.enable("t").status == "active"
    folder.rmdir()
    assert triggers.get("t").status == "unavailable"
    assert triggers.disable("t").status == "disabled"


def test_the_list_shows_what_fires_next_and_what_last_failed(home, config):
    home.add_source("def acquire(self, run):\n    raise Failed('the boiler burst')")
    castle, settings = home.castle, {"cron": "30 7 * * *", "timezone": "Asia/Tokyo"}
    castle.miners.set("m", source="tested")
    castle.triggers.set("daily", miner="m", type="schedule", settings=settings, enabled=True)
    with fails("source::failed"):
        castle.miners.run("m")
    [listed] = home.json("trigger", "list")["triggers"]
    due = datetime.fromisoformat(listed["next_due"])
    assert due.astimezone(ZoneInfo("Asia/Tokyo")).strftime("%H:%M") == "07:30"
    assert due > datetime.now(UTC)
    assert (listed["status"], listed["consecutive_failures"]) == ("failing", 1)
    home.environ["NO_COLOR"] = "1"
    shown = home.terminal("trigger", "list")[1]
    assert re.search(r"daily +m +schedule +failing +in \d+ ", shown)
    assert re.search(r"daily failed .* ago: .*the boiler burst", shown)
    shown = home.terminal("trigger", "get", "daily")[1]
    assert shown.startswith("Trigger daily")
    assert "cron='30 7 * * *'" in shown
