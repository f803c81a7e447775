"""A run that undoes what another run's option has added says so."""

import json

PROMPT = {"type": "user", "sessionId": "s", "uuid": "1" * 36, "message": {"content": "List the files."}}
OUTPUT = {"type": "user", "sessionId": "s", "message": {"content": [{"type": "tool_result", "content": "valve.txt"}]}}


def test_an_option_that_the_saved_miner_lacks_is_warned_of_before_and_after(home):
    home.write({"s.jsonl": f"{json.dumps(PROMPT)}\n{json.dumps(OUTPUT)}\n"}, ".claude/projects/kiln")
    castle = home.castle
    castle.sources.enable("claude")
    castle.miners.set("talk", source="claude")
    assert castle.miners.run("talk").result["warnings"] == []
    command = "`memcastle miner set talk --option tools=true --allow-broaden`"

    (before,) = home.mine("claude", None, {"tools": "true"})["warnings"]
    (after,) = castle.miners.run("talk", full=True).result["warnings"]
    assert command in before
    assert command in after

    home.json(*command.strip("`").split()[1:])
    assert castle.miners.run("talk", full=True).result["warnings"] == []
    assert home.mine("claude", None, {"tools": "true"})["warnings"] == []
    assert "valve.txt" in home.texts()[0]
